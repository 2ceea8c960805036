"""Pictures of the flow and its diagnostics. Drawing them needs matplotlib: ``skms[plot]``."""

from ._curves import BandwidthDisplay, EntropyDisplay
from ._maps import FlowDisplay, TrustDisplay

__all__ = ["BandwidthDisplay", "EntropyDisplay", "FlowDisplay", "TrustDisplay"]
