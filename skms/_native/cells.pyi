import numpy as np

OFF_MIDDLE: float
WIDER_BY: float

def room(n: int, d: int) -> int: ...
def gather(
    points: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray | None,
    tags: np.ndarray | None,
    depth: int,
    after: tuple[int, int, float],
    limits: tuple[float, float, float],
    cell: np.ndarray,
    memory: np.ndarray,
) -> tuple[np.ndarray, ...]: ...
def link(depth: np.ndarray) -> tuple[int, np.ndarray]: ...
def locate(
    rows: np.ndarray,
    root: int,
    children: np.ndarray,
    axis: np.ndarray,
    cut: np.ndarray,
    centroid: np.ndarray,
    cell: np.ndarray,
    distance: np.ndarray,
) -> None: ...
