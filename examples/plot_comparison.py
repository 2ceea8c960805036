"""
Clusterers side by side
=======================

Every method has its default settings, except that k-means is told the number of clusters. Each
panel gives the adjusted Rand index. Real data is shown by its two principal components.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn import cluster, datasets
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from skms import SupervisedMeanShift

wine, grower = datasets.load_wine(return_X_y=True)
sets = {
    "rings": datasets.make_circles(600, factor=0.5, noise=0.05, random_state=0),
    "unequal": datasets.make_blobs(600, cluster_std=[1, 2.5, 0.5], random_state=170),
    "uniform": (np.random.default_rng(0).random((600, 2)), np.zeros(600, int)),
    "iris": datasets.load_iris(return_X_y=True),
    "wine": (scale(wine), grower),
    "digits 0-4": datasets.load_digits(n_class=5, return_X_y=True),
}

_, axes = plt.subplots(len(sets), 4, figsize=(9, 11), layout="constrained")
for row, (name, (X, truth)) in zip(axes, sets.items(), strict=True):
    methods = {
        "skms": SupervisedMeanShift(),
        "MeanShift": cluster.MeanShift(),
        "HDBSCAN": cluster.HDBSCAN(copy=True),
        "k-means, told k": cluster.KMeans(truth.max() + 1, random_state=0),
    }
    plane = PCA(2).fit_transform(X)
    for ax, top, (title, method) in zip(row, axes[0], methods.items(), strict=True):
        labels = method.fit_predict(X)
        ax.scatter(*plane.T, 5, [f"C{k % 10}" if k >= 0 else "0.8" for k in labels])
        ax.text(0.02, 0.03, f"{adjusted_rand_score(truth, labels):.2f}", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
        top.set_title(title)
    row[0].set_ylabel(name)
plt.show()
