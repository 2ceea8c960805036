"""Draw the README's picture."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import MeanShift
from sklearn.datasets import make_blobs, make_moons

from skms import SupervisedMeanShift

moons, _ = make_moons(1200, noise=0.06, random_state=0)
blobs, _ = make_blobs(
    [250, 500], centers=[[3, 1], [3.4, -0.3]], cluster_std=[0.1, 0.25], random_state=0
)
X, y = np.r_[moons, blobs], np.full(1950, None)
for place, name in ((0, 1), "moon"), ((1, -0.5), "moon"), ((3.4, -0.3), "planet"):
    y[np.linalg.norm(X - place, axis=1).argmin()] = name

figure, axes = plt.subplots(1, 3, figsize=(11, 2.4), layout="constrained")
results = {
    "scikit-learn's MeanShift()": MeanShift().fit_predict(X),
    "SupervisedMeanShift()": SupervisedMeanShift().fit_predict(X),
    "with three labels": SupervisedMeanShift().fit_predict(X, y),
}
for ax, (title, labels) in zip(axes, results.items(), strict=True):
    ax.scatter(*X.T, 3, np.unique(labels, return_inverse=True)[1], cmap="tab10", vmin=0, vmax=9)
    ax.set(title=title, xticks=[], yticks=[], aspect="equal")
for row in np.flatnonzero(y):
    axes[2].plot(*X[row], "*", color="w", mec="k", ms=13)
    axes[2].annotate(
        y[row], X[row], (10, -4), textcoords="offset points", bbox={"fc": "w", "pad": 2}
    )
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)
