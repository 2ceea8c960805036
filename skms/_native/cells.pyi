import numpy as np

def split(
    columns: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray | None,
    tags: np.ndarray | None,
    task: tuple[int, int, int],
    max_width: float,
    max_mass: float,
    min_width: float,
    once: bool,
) -> np.ndarray: ...
def describe(
    columns: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray | None,
    bounds: np.ndarray,
    first: int,
    last: int,
    centroid: np.ndarray,
    mass: np.ndarray,
    spread: np.ndarray,
    reach: np.ndarray,
    cell_of_row: np.ndarray,
) -> None: ...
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
