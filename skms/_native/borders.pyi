import numpy as np

_Graph = tuple[np.ndarray, np.ndarray, np.ndarray]

def any_crossing(indptr: np.ndarray, indices: np.ndarray, cluster: np.ndarray) -> bool: ...
def tighten(
    graph: _Graph,
    volume: np.ndarray,
    cluster: np.ndarray,
    n_clusters: int,
    sealed: float,
    max_sweeps: int,
) -> None: ...
def blur(
    graph: _Graph, cluster: np.ndarray, n_clusters: int, n_steps: int, room: int, lead: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
