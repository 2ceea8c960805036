import numpy as np

def undirected(
    index: np.ndarray, distance: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def hops(
    graph: tuple[np.ndarray, ...],
    points: np.ndarray,
    index: np.ndarray,
    distance: np.ndarray,
    reach: np.ndarray,
    height: np.ndarray,
) -> np.ndarray: ...
