import numpy as np

def box(points: np.ndarray, rows: np.ndarray) -> np.ndarray: ...
def tally(
    points: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray | None,
    axes: np.ndarray,
    cuts: np.ndarray,
    bins: np.ndarray,
    count: np.ndarray,
    mass: np.ndarray | None,
) -> None: ...
def deal(
    rows: np.ndarray,
    bins: np.ndarray,
    tile_of_bin: np.ndarray,
    starts: np.ndarray,
    dealt: np.ndarray,
) -> None: ...
def collect(
    rows: np.ndarray,
    values: np.ndarray,
    bounds: np.ndarray,
    offsets: np.ndarray,
    first: int,
    last: int,
    of_row: np.ndarray,
) -> None: ...
