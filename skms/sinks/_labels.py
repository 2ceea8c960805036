"""The sink of labelled rows."""

from .._validation import check_number
from ._protocol import FlowState, Rates, Sink


class LabelSink(Sink):
    """Absorb particles at the labelled rows of `y`, into their classes.

    Parameters
    ----------
    rate : float, default=0.01
        The rate at a labelled row. A low one lets the other labels overrule a wrong one.
    """

    follows_flow = False

    def __init__(self, rate: float = 0.01) -> None:
        self.rate = rate

    def absorb(self, state: FlowState) -> Rates | None:
        """Return `rate` times each particle's labelled share, if there are labels."""
        check_number(self.rate, "rate")
        if state.labels is None or state.classes is None:
            return None
        return Rates(state.labels.multiply(self.rate / state.mass[:, None]), state.classes)
