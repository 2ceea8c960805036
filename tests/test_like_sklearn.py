"""The behaviours that scikit-learn's tests ask of its MeanShift."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import MeanShift
from sklearn.datasets import make_blobs

from reference import same_partition
from skms import SupervisedMeanShift


def classic(bandwidth=1.2, **settings):
    return SupervisedMeanShift(bandwidth, kernel="flat", supervision=0, **settings)


@pytest.fixture(params=[np.float32, np.float64])
def X(request):
    centers = [[11, 11], [9, 9], [11, 9]]
    return make_blobs(300, centers=centers, cluster_std=0.4, random_state=11)[0].astype(
        request.param
    )


def test_same_centres_on_separated_data(three_blobs):
    X, _ = three_blobs
    ours, theirs = classic(3).fit(X), MeanShift(bandwidth=3).fit(X)
    assert same_partition(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_[ours.labels_], theirs.cluster_centers_[theirs.labels_])


def test_three_clusters_numbered_from_zero(X):
    model = classic().fit(X)
    assert_array_equal(np.unique(model.labels_), [0, 1, 2])
    assert_array_equal(model.predict(X), model.labels_)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_orphans(X):
    X = np.r_[X, [[20, 20]]]
    assert_array_equal(np.unique(classic(cluster_all=False).fit_predict(X)), [-1, 0, 1, 2])


def test_parallel_is_serial(X):
    one, two = classic(n_jobs=1).fit(X), classic(n_jobs=2).fit(X)
    assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    assert_array_equal(one.labels_, two.labels_)


def test_nothing_is_fitted_before_fit():
    assert not hasattr(classic(), "cluster_centers_")
    assert not hasattr(classic(), "labels_")


def test_rows_exactly_one_bandwidth_apart_see_each_other():
    X = [[3, 5], [4, 6], [7, 3], [8, 3], [9, 2], [9, 3]]
    assert same_partition(classic(2).fit_predict(X), MeanShift(bandwidth=2).fit_predict(X))
    assert_allclose(classic(0.1).fit([[0.2], [0.3]]).cluster_centers_, [[0.25]])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("max_iter", [1, 100])
def test_max_iter_bounds_n_iter(X, max_iter):
    assert 1 <= classic(max_iter=max_iter).fit(X).n_iter_ <= max_iter


def test_ties_do_not_give_a_zero_bandwidth():
    X = np.array([1, 1, 1, 2, 2, 2, 3, 3])[:, None]
    assert classic("global").fit(X).bandwidth_ > 0
    assert classic("global").fit(X[:1]).bandwidth_ > 0
