"""
Digits from one label each, and one discovered
==============================================

Nine digits get one label each, and 6 gets none. It comes back as the largest discovered cluster.
The smaller ones are other ways to write a digit, which no label reached.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from skms import SupervisedMeanShift

X, digit = load_digits(return_X_y=True)
y = np.full(len(X), None)
for value in {*range(10)} - {6}:
    rows = np.flatnonzero(digit == value)
    typical = rows[np.linalg.norm(X[rows] - X[rows].mean(axis=0), axis=1).argmin()]
    y[typical] = str(value)

model = SupervisedMeanShift().fit(X, y)

_, axes = plt.subplots(2, 9, figsize=(10, 3.2), layout="constrained")
for ax in axes.flat:
    ax.axis("off")
for ax, name, center in zip(axes.flat, model.classes_, model.cluster_centers_, strict=False):
    ax.imshow(center.reshape(8, 8), cmap="Reds" if name in model.discovered_ else "Greys")
    ax.set_title(f"{name}\n{np.sum(model.labels_ == name)} rows", fontsize=10)
plt.show()
