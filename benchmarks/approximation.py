"""The share of pixels that end where their exact path does, at each `precision`.

python approximation.py
"""

import warnings
from functools import partial

import numpy as np
from skimage import color, data

from skms import SupervisedMeanShift
from timing import best_time

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    lab = color.rgb2lab(data.coffee()[::2, ::2])
    pixels = np.c_[lab.reshape(-1, 3), np.indices(lab.shape[:2]).reshape(2, -1).T / 4]
    for X in pixels[:, :3], pixels:
        for kernel, h, blurring in ("flat", 10, False), ("gaussian", 4, False), ("flat", 10, True):
            line, ends = f"{X.shape} {kernel} {blurring=}:", None
            for precision in np.inf, 4, 2, 1:
                model = SupervisedMeanShift(
                    h, kernel=kernel, blurring=blurring, supervision=0, precision=precision
                )
                seconds = best_time(partial(model.fit, X))
                centers = model.cluster_centers_[model.labels_]
                ends = centers if ends is None else ends
                share = np.mean(np.linalg.norm(centers - ends, axis=1) <= h)
                line += f"  precision {precision}: {share:.1%} in {seconds:.2f} s"
            print(line, flush=True)
