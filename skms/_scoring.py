"""Score a clustering of some rows, with or without labels."""

import numpy as np

from ._clusters import Clusters, likeliest
from ._sample import Sample
from ._targets import Targets


def label_score(
    clusters: Clusters, X: np.ndarray, targets: Targets, weights: np.ndarray | None
) -> float:
    chances, columns = clusters.chances(X[targets.rows]), targets.columns(clusters.names)
    chance = chances[np.arange(len(columns)), np.maximum(columns, 0)] * (columns >= 0)
    agreement = (chance + (likeliest(chances) == columns)) / 2
    return float(np.average(agreement, weights=None if weights is None else weights[targets.rows]))


def score(clusters: Clusters, sample: Sample, labelled: bool) -> float:
    if sample.targets is None:
        return 0.0
    return label_score(clusters, sample.X, sample.targets, sample.weights)
