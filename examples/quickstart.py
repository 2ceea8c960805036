"""Cluster handwritten digits, with no labels and with three each, beside MeanShift."""

from time import perf_counter

import numpy as np
from sklearn.cluster import MeanShift
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from skms import SupervisedMeanShift

X, digit = load_digits(return_X_y=True)
few = np.full(len(X), -1)  # -1 marks an unlabelled row
few[:30] = digit[:30]  # the first 30 rows hold each digit three times

print(f"{len(X)} digits of {X.shape[1]} pixels; accuracy is the adjusted Rand index\n")
print(f"{'':28}{'clusters':>9}{'accuracy':>10}{'seconds':>9}")
for name, model, y in [
    ("skms, no labels", SupervisedMeanShift(), None),
    ("skms, 3 labels per digit", SupervisedMeanShift(discover=False), few),
    ("scikit-learn's MeanShift", MeanShift(), None),
]:
    start = perf_counter()
    labels = model.fit(X, y).labels_
    seconds = perf_counter() - start
    accuracy = adjusted_rand_score(digit[30:], labels[30:])
    print(f"{name:28}{len(set(labels)):9}{accuracy:10.2f}{seconds:9.3f}", flush=True)
