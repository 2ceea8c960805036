"""Sinks absorb particles from the flow. A cluster is what one of them absorbed."""

from ._crystallization import CrystallizationSink
from ._labels import LabelSink
from ._pairs import PairSink
from ._places import FunctionSink, PointSink
from ._protocol import FlowState, Groups, Links, Merges, Rates, Sink

__all__ = [
    "CrystallizationSink",
    "FlowState",
    "FunctionSink",
    "Groups",
    "LabelSink",
    "Links",
    "Merges",
    "PairSink",
    "PointSink",
    "Rates",
    "Sink",
]
