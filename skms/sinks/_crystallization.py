"""The sink that needs no knowledge: stable regions freeze."""

from ._protocol import FlowState, Groups, Sink


class CrystallizationSink(Sink):
    """Propose each droplet as a cluster."""

    follows_flow = False

    def absorb(self, state: FlowState) -> Groups:
        assert state.droplets is not None
        return Groups(state.droplets)
