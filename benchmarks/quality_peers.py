"""The peers of quality.py, on their defaults.

Rows that a peer calls noise take the label of their nearest clustered row. Names ending in `(k)`
are told the true number of clusters. fast_hdbscan 0.3.4's semi-supervised mode compiles only once
`np.array(virtual_nodes)` in its cluster_trees.py reads `np.asarray(virtual_nodes)`.
"""

import fast_hdbscan
import genieclust
import graphlearning
import numpy as np
import scipy.sparse as sp
from sklearn import cluster, neighbors, semi_supervised

import battery


def fill_noise(X, labels):
    labels = np.array(labels)
    noise = labels < 0
    if noise.any() and not noise.all():
        labels[noise] = (
            neighbors.KNeighborsClassifier(1).fit(X[~noise], labels[~noise]).predict(X[noise])
        )
    return labels


def mean_shift(X, hints, k):
    bandwidth = cluster.estimate_bandwidth(X, n_samples=2000)
    seeds = X[:: len(X) // 200 + 1]  # seeding from every row takes minutes per set
    return cluster.MeanShift(bandwidth=bandwidth, seeds=seeds).fit_predict(X)


def hdbscan(X, hints, k):
    return fill_noise(X, fast_hdbscan.HDBSCAN(min_cluster_size=15).fit(X).labels_)


def hdbscan_labels(X, hints, k):
    model = fast_hdbscan.HDBSCAN(min_cluster_size=15, semi_supervised=True)
    return fill_noise(X, model.fit(X, hints.y.copy()).labels_)


def hdbscan_pairs(X, hints, k):
    i, j = hints.cannot_link.T
    apart = sp.csr_matrix((np.ones(len(i), bool), (i, j)), shape=(len(X), len(X)))
    model = fast_hdbscan.HDBSCAN(
        min_cluster_size=15,
        algorithm="kruskal",
        knn_k=min(50, len(X) - 1),
        cannot_link=apart + apart.T,
    )
    return fill_noise(X, model.fit(X).labels_)


def graph_learner(kind):
    def run(X, hints, k):
        known = np.flatnonzero(hints.y >= 0)
        distance, index = neighbors.NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X)
        W = graphlearning.weightmatrix.knn(None, 10, knn_data=(index, distance + 1e-12))
        return kind(W).fit_predict(known, np.unique(hints.y[known], return_inverse=True)[1])

    return run


def label_spreading(X, hints, k):
    return (
        semi_supervised.LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.99, max_iter=1000)
        .fit(X, hints.y)
        .transduction_
    )


def nearest_label(X, hints, k):
    return neighbors.KNeighborsClassifier(1).fit(X[hints.y >= 0], hints.y[hints.y >= 0]).predict(X)


PEERS = {
    "sklearn MeanShift": (["none"], mean_shift),
    "HDBSCAN": (["none"], hdbscan),
    "PLSCAN": (["none"], lambda X, hints, k: fill_noise(X, fast_hdbscan.PLSCAN().fit(X).labels_)),
    "KMeans (k)": (
        ["none"],
        lambda X, hints, k: cluster.KMeans(k, n_init=10, random_state=0).fit_predict(X),
    ),
    "Genie (k)": (["none"], lambda X, hints, k: genieclust.Genie(k).fit_predict(X)),
    "1-NN": (battery.CLOSED, nearest_label),
    "sklearn LabelSpreading": (battery.CLOSED, label_spreading),
    "Laplace learning": (battery.CLOSED, graph_learner(graphlearning.ssl.laplace)),
    "Poisson learning": (battery.CLOSED, graph_learner(graphlearning.ssl.poisson)),
    "HDBSCAN with labels": (["three", "open", "open-all"], hdbscan_labels),
    "HDBSCAN with cannot-link": (["pairs"], hdbscan_pairs),
}
