"""
A grid search's heat map
========================

A tenth of the wines are labelled. The estimator's own ``score`` ranks the candidates, and the
accuracy on the hidden labels shows that it ranks them well.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.preprocessing import scale

from skms import PartialLabelKFold, SupervisedMeanShift

X, grower = load_wine(return_X_y=True)
X, y = scale(X), np.where(np.arange(len(X)) % 10 == 0, grower, -1)

grid = {"bandwidth": [0.25, 0.5, 1, 2, 4, 8], "supervision": [0, 0.03, 1, 10]}
search = GridSearchCV(SupervisedMeanShift(), grid, cv=PartialLabelKFold(3)).fit(X, y)
accuracy = [
    adjusted_rand_score(grower[y < 0], SupervisedMeanShift(**settings).fit_predict(X, y)[y < 0])
    for settings in ParameterGrid(grid)
]

_, axes = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
maps = {"cross-validated score": search.cv_results_["mean_test_score"], "hidden accuracy": accuracy}
for ax, (title, values) in zip(axes, maps.items(), strict=True):
    table = np.reshape(values, (6, 4)).T
    ax.imshow(table, cmap="Blues", vmin=0, vmax=1.6, origin="lower")
    for (row, column), value in np.ndenumerate(table):
        ax.text(column, row, f"{abs(value):.2f}", ha="center", va="center")
    ax.plot(*divmod(search.best_index_, 4), "s", mfc="none", mec="C3", mew=2, ms=38)
    ax.set_xticks(range(6), grid["bandwidth"])
    ax.set_yticks(range(4), grid["supervision"])
    ax.set(title=title, xlabel="bandwidth", ylabel="supervision")
plt.show()
