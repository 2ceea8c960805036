"""Fit 100 million rows of 3 columns on two Dask workers of 1 GB each.

python beyond_memory.py
"""

from time import perf_counter

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

from skms import SupervisedMeanShift

CHUNK = 1_000_000
CENTERS = np.random.default_rng(0).uniform(-30, 30, (20, 3))


def chunk(block_id=None):
    noise = np.random.default_rng(block_id[0]).normal(size=(CHUNK, 3))
    return CENTERS[np.arange(CHUNK) % len(CENTERS)] + noise


if __name__ == "__main__":
    X = da.map_blocks(chunk, chunks=((CHUNK,) * 100, (3,)), meta=np.empty((0, 3)))
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "1GB"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster):
        for model in SupervisedMeanShift(), SupervisedMeanShift(2.5, kernel="flat", supervision=0):
            start = perf_counter()
            model.fit(X)
            fitted = perf_counter()
            sizes = da.bincount(model.labels_, minlength=len(model.classes_)).compute()
            print(
                f"{model}: fit {fitted - start:.1f} s, labels {perf_counter() - fitted:.1f} s,",
                end=" ",
            )
            truth = np.arange(CHUNK) % len(CENTERS)
            accuracy = adjusted_rand_score(truth, model.labels_[:CHUNK].compute())
            print(f"{np.count_nonzero(sizes)} clusters, adjusted Rand index {accuracy:.4f}")

            million = X[:CHUNK].rechunk((CHUNK // 10, 3))
            lazy, eager = model.fit_predict(million).compute(), model.fit_predict(million.compute())
            print(
                f"  agreement with memory at a million rows: {adjusted_rand_score(lazy, eager):.4f}"
            )
