"""Fast mean-shift clustering, steered by a few labels, pairs or places."""

from . import sinks
from ._constraints import pair_constraints
from ._mean_shift import SupervisedMeanShift
from ._model_selection import PartialLabelKFold

__version__ = "0.1.0"
__all__ = ["PartialLabelKFold", "SupervisedMeanShift", "pair_constraints", "sinks"]
