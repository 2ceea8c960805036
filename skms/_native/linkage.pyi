import numpy as np

class Linkage:
    def __init__(
        self,
        edges: tuple[np.ndarray, ...],
        weights: np.ndarray,
        leaf: np.ndarray,
        points: np.ndarray,
        mass: np.ndarray,
        radius: np.ndarray,
        density: np.ndarray,
        pull: np.ndarray,
        rule: dict[str, float],
    ) -> None: ...
    def run(self) -> tuple[np.ndarray, np.ndarray]: ...
