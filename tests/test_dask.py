"""Dask arrays, on a real cluster of two worker processes."""

import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from skms import AntiDiffusionDiagnostics, DataSharpening, SupervisedMeanShift, pair_constraints

pytestmark = pytest.mark.filterwarnings("ignore:Sending large graph")
CENTERS = [[0, 0, 0], [8, 0, 0], [0, 8, 0], [0, 0, 8], [8, 8, 8]]


@pytest.fixture(scope="module", autouse=True)
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "1GB"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as c,
    ):
        yield c


def blobs(n):
    X, truth = make_blobs(n, centers=CENTERS, random_state=0)
    return X, da.from_array(X, chunks=(n // 6, 2)), truth


@pytest.mark.parametrize(
    "settings", [{}, {"bandwidth": 2, "kernel": "flat", "supervision": 0}], ids=["default", "plain"]
)
def test_a_million_rows_agree_with_memory(settings):
    X, lazy, _ = blobs(1_000_000)
    model = SupervisedMeanShift(**settings).fit(lazy)
    assert isinstance(model.labels_, da.Array)
    expected = SupervisedMeanShift(**settings).fit_predict(X)
    assert adjusted_rand_score(model.labels_.compute(), expected) >= 0.99


def test_labels_weights_and_lazy_results():
    X, lazy, truth = blobs(60_000)
    names = np.array(list("abcde"), object)
    y = np.where(np.arange(len(X)) % 500 == 0, names[truth], None)
    wrong = np.flatnonzero(truth == 0)[1]
    y[wrong] = "b"
    weights = da.from_array((truth != 4) * 0.25, chunks=7000)
    model = SupervisedMeanShift().fit(lazy, y, sample_weight=weights)

    assert model.classes_.tolist() == list("abcd")
    assert sum(model.absorbed_mass_.values()) == pytest.approx(48_000)
    labels, chances = model.labels_, model.predict_proba(lazy)
    assert model.bandwidth_[:5].compute().min() > 0
    assert [row for row in model.overruled_.compute() if truth[row] != 4] == [wrong]
    expected = model.predict(X), model.predict_proba(X)
    model.fit(X[:50])
    assert_array_equal(labels.compute(), expected[0])
    assert_allclose(chances.compute(), expected[1])
    assert np.mean(expected[0][truth != 4] == names[truth[truth != 4]]) > 0.999


@pytest.mark.parametrize("kind", [AntiDiffusionDiagnostics, DataSharpening])
def test_transform_is_lazy(kind):
    X, lazy, _ = blobs(30_000)
    model = kind()
    result = model.fit_transform(lazy)
    assert isinstance(result, da.Array)
    assert_allclose(result[:2000].compute(), model.transform(X[:2000]))


def die_once(block, flag, block_id=None):
    if block_id[0] == 4 and not os.path.exists(flag):
        os.mkdir(flag)
        os._exit(1)
    return block


def test_a_fit_survives_the_loss_of_a_worker(tmp_path):
    _, lazy, _ = blobs(60_000)
    flag = tmp_path / "died"
    mortal = lazy.rechunk({1: -1}).map_blocks(die_once, str(flag), meta=np.empty((0, 3)))
    centers = SupervisedMeanShift().fit(mortal).cluster_centers_
    assert flag.exists()
    assert_array_equal(centers, SupervisedMeanShift().fit(lazy).cluster_centers_)


def unreadable(*shape):
    return da.ones(shape, chunks=10).map_blocks(
        lambda block: 1 / 0, meta=np.empty((0,) * len(shape))
    )


@pytest.mark.parametrize(
    ("X", "settings", "arguments", "reason"),
    [
        (unreadable(100, 7), {}, {}, "7 columns"),
        (unreadable(100), {}, {}, "2D"),
        (unreadable(100, 2)[unreadable(100) > 0], {}, {}, "compute_chunk_sizes"),
        (unreadable(100, 2), {"precision": np.inf}, {}, "precision"),
        (unreadable(100, 2), {}, {"y": np.zeros(9)}, "y has shape"),
        (unreadable(100, 2), {}, {"sample_weight": -np.ones(100)}, "negative"),
        (unreadable(100, 2), {}, {"constraints": pair_constraints(100, [(0, 1)])}, "constraints"),
    ],
)
def test_what_cannot_be_summarised_is_refused_before_reading(X, settings, arguments, reason):
    with pytest.raises(ValueError, match=reason):
        SupervisedMeanShift(**settings).fit(X, **arguments)
