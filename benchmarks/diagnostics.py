"""How well the diagnostics flag wrong clusters and rows, and choose rows to label; and their time.

python diagnostics.py FOLDER [clusters] [rows] [suggestions] [time]
"""

import sys
import warnings
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, roc_auc_score, silhouette_samples
from sklearn.metrics.cluster import contingency_matrix

import battery
from skms import AntiDiffusionDiagnostics, SupervisedMeanShift
from timing import best_time

RIGHT = 0.7  # the Jaccard index with a class from which a cluster is right
MIN_SIZE = 5  # rows; smaller clusters are wrong too obviously to count
MIN_ERRORS = 5  # of each kind, for a set to have an area of its own


def compare(name, cases):
    """Print the areas under the ROC curve of (right, ours, silhouette), pooled and by set."""

    def areas(right, *scores):
        return [roc_auc_score(right, score) for score in scores]

    mixed = [case for case in cases if MIN_ERRORS <= case[0].sum() <= len(case[0]) - MIN_ERRORS]
    pooled, by_set = areas(*np.hstack(cases)), np.mean([areas(*case) for case in mixed], axis=0)
    print(f"{name} (skms, silhouette): pooled {np.round(pooled, 3)}, by set {by_set.round(3)}")


def judged(X, truth, model, labels):
    report, known = model.report(labels), truth >= 0
    shared = contingency_matrix(labels, truth)[:, int(not known.all()) :]
    jaccard = shared / (shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared)
    silhouette = np.zeros(len(X))
    if 0 < labels.max() < len(X) - 1:
        silhouette = silhouette_samples(X, labels)
    mean = np.bincount(labels, silhouette) / report["size"]
    table = np.array([jaccard.max(axis=1) >= RIGHT, report["stability"], mean])
    return table[:, shared.sum(axis=1) >= MIN_SIZE]


def clusters(sets):
    """The right scale is k, or the bandwidth that does best around the global estimate."""
    cases = {"mean shift": [], "k-means": []}
    for _, X, truth in sets:
        model, k, known = AntiDiffusionDiagnostics().fit(X), truth.max() + 1, truth >= 0
        shifted = [
            SupervisedMeanShift("global", bandwidth_scale=scale, supervision=0).fit_predict(X)
            for scale in 2.0 ** np.arange(-2, 3.5, 0.5)[: 9 if X.shape[1] > 6 else 11]
        ]
        best = 2 + np.argmax([adjusted_rand_score(truth[known], s[known]) for s in shifted[2:-2]])
        means = [KMeans(m, random_state=0).fit_predict(X) for m in (2 * k, k, max(k // 2, 1))]
        for name, runs in ("mean shift", shifted[best - 2 : best + 3 : 2]), ("k-means", means):
            cases[name].append(np.hstack([judged(X, truth, model, labels) for labels in runs]))
    for name, found in cases.items():
        compare(f"clusters of {name}", found)


def rows(sets):
    """A row is right if its cluster is the one matched to its class."""
    cases = []
    for _, X, truth in sets:
        labels, known = SupervisedMeanShift().fit_predict(X), truth >= 0
        shared = contingency_matrix(labels, truth)[:, int(not known.all()) :]
        matched = np.full(len(shared), -2)
        np.put(matched, *linear_sum_assignment(-shared))
        trust = AntiDiffusionDiagnostics().fit_transform(X)[:, -1]
        silhouette = silhouette_samples(X, labels) if labels.any() else np.zeros(len(X))
        cases.append(np.array([matched[labels] == truth, trust, silhouette])[:, known])
    compare("rows", cases)


def suggestions(sets):
    """A chosen row that is noise stays unlabelled."""
    for discover in False, True:
        scores = []
        for _, X, truth in sets:
            n = 3 * (truth.max() + 1)
            choices = [AntiDiffusionDiagnostics().fit(X).suggest(n)]
            choices += [np.random.default_rng(s).choice(len(X), n, replace=False) for s in range(5)]
            scores.append([])
            for chosen in choices:
                y = np.where(np.isin(np.arange(len(X)), chosen), truth, -1)
                labels = SupervisedMeanShift(discover=discover).fit_predict(X, y)
                scores[-1].append(battery.score(truth, battery.Hints(y, None, None), labels))
        ours, *random = np.mean(scores, axis=0)
        print(f"{discover=}: suggested {ours:.3f}, random {np.mean(random):.3f}")


def time(sets):
    for n, d, spread in (100_000, 2, 1), (10_000, 50, 1), (10_000, 50, 8):
        X, _ = make_blobs(n, d, centers=10, cluster_std=spread, random_state=0)
        fit = best_time(partial(SupervisedMeanShift().fit, X))
        both = best_time(partial(AntiDiffusionDiagnostics().fit_transform, X))
        print(f"{n}x{d}, spread {spread}: {both:.3f} s, {both / fit:.1f} times a default fit")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sets = list(battery.load(sys.argv[1]))
    for part in clusters, rows, suggestions, time:
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(sets)
