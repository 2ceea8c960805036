"""The share of rows that end where their exact path does, at each `precision`.

python approximation.py
"""

import warnings

import numpy as np
from skimage import color, data
from sklearn.datasets import make_blobs

from skms import SupervisedMeanShift

N_ROWS = 60_000


def inputs():
    """Yield each set with its flat and its Gaussian bandwidth."""
    lab = color.rgb2lab(data.coffee()[::2, ::2])
    pixels = np.c_[lab.reshape(-1, 3), np.indices(lab.shape[:2]).reshape(2, -1).T / 4]
    yield "colours", pixels[:, :3], 10, 4
    yield "colours and positions", pixels, 10, 4
    yield "blobs", make_blobs(N_ROWS, 6, centers=10, center_box=(-4, 4), random_state=0)[0], 2.8, 1
    yield "uniform noise", np.random.default_rng(0).uniform(0, 12, (N_ROWS, 6)), 3.5, None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, X, flat, gaussian in inputs():
        settings = ("flat", flat, False), ("gaussian", gaussian, False), ("flat", flat, True)
        for kernel, h, blurring in settings if gaussian else settings[:1]:
            line, ends = f"{name} {X.shape} {kernel} {blurring=}:", None
            for precision in np.inf, 1, 2, 4:
                model = SupervisedMeanShift(
                    h, kernel=kernel, blurring=blurring, supervision=0, precision=precision
                ).fit(X)
                centers = model.cluster_centers_[model.labels_]
                ends = centers if ends is None else ends
                share = np.mean(np.linalg.norm(centers - ends, axis=1) <= h)
                line += f"  precision {precision}: {share:.1%}"
            print(line, flush=True)
