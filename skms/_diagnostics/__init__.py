"""`AntiDiffusionDiagnostics`, and the parts that it is made of.

_estimator    the transformer
_scales       the modes at each bandwidth, and the bandwidth to recommend
_history      the record of a blurring flow
_columns      the columns of `transform`
_trust        the column `trust`
_audit        the verdict on each cluster
_suggestions  the rows most worth labelling
_table        prints a report
"""

from ._estimator import AntiDiffusionDiagnostics
from ._table import Report

__all__ = ["AntiDiffusionDiagnostics", "Report"]
