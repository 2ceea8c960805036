"""scikit-learn's checks, pipelines and searches."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.datasets import load_wine, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skms import PartialLabelKFold, SupervisedMeanShift, pair_constraints


@parametrize_with_checks(
    [
        SupervisedMeanShift(kernel=kernel, blurring=blurring)
        for kernel in ("gaussian", "flat")
        for blurring in (False, True)
    ]
)
def test_checks(estimator, check):
    check(estimator)


def test_column_names():
    check_dataframe_column_names_consistency("SupervisedMeanShift", SupervisedMeanShift())


def test_a_pipeline_passes_the_labels_on():
    X, truth = load_wine(return_X_y=True)
    y = np.where(np.arange(len(X)) % 12 == 0, truth + 10, -1)
    pipeline = make_pipeline(StandardScaler(), SupervisedMeanShift(discover=False))
    assert np.mean(pipeline.fit_predict(X, y) == truth + 10) > 0.88


GRID = {"bandwidth": [0.002, 0.5, 200], "supervision": [0, 1]}


@pytest.mark.parametrize("cv", [5, PartialLabelKFold()], ids=["5", "partial"])
@pytest.mark.parametrize("n_labelled_classes", [0, 2, 4])
def test_a_search_finds_good_settings(cv, n_labelled_classes):
    X, truth = make_blobs(600, centers=[[0, 0], [6, 0], [0, 6], [6, 6]], random_state=0)
    y = np.where((np.arange(600) < 60) & (truth < n_labelled_classes), truth, -1)
    y = np.roll(y, 90) if n_labelled_classes else None
    search = GridSearchCV(SupervisedMeanShift(), GRID, cv=cv).fit(np.roll(X, 90, axis=0), y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert adjusted_rand_score(search.predict(X), truth) > 0.95


def test_the_unlabelled_score_peaks_inside_the_grid():
    X, _ = make_moons(600, noise=0.06, random_state=0)
    models = [SupervisedMeanShift(h, supervision=0).fit(X) for h in 0.02 * 2.0 ** np.arange(8)]
    assert 0 < np.argmax([model.score(X) for model in models]) < 6


@pytest.mark.parametrize("change", [{"crystals__threshold": -8}, {"supervision": 0}])
def test_only_the_default_fit_is_its_own_yardstick(change):
    X, _ = make_moons(600, noise=0.06, random_state=0)
    pieces = SupervisedMeanShift().set_params(**change).fit(X)
    assert pieces.score(X) < 0.6 < 0.8 < SupervisedMeanShift().fit(X).score(X)


def test_the_score_of_labels(three_blobs):
    X, truth = three_blobs
    y = np.where(np.isin(np.arange(300), [0, 100]), truth, -1)
    model = SupervisedMeanShift().fit(X, y)
    assert_array_equal(model.labels_, truth)  # the discovered cluster happens to be called 2

    def score(classes, **arguments):
        return model.score(X, np.where(np.isin(truth, classes), truth, -1), **arguments)

    assert score([0, 1]) > score([0, 2]) > score([2])
    assert score([0, 2], sample_weight=np.where(truth == 0, 9, 1)) > score([0, 2])
    assert score([]) == SupervisedMeanShift(100).fit(X).score(X, np.full(300, -1))
    assert score([0, 1]) > SupervisedMeanShift(discover=False).fit(X, y).score(
        X, np.where(truth < 2, truth, -1)
    )


@pytest.mark.parametrize("routing", [False, True])
def test_pairs_pass_through_cross_validation(three_blobs, routing):
    X, _ = three_blobs
    constraints = pair_constraints(300, must_link=[(k, 100 + k) for k in range(20)])
    with sklearn.config_context(enable_metadata_routing=routing):
        model = SupervisedMeanShift()
        if routing:
            model.set_fit_request(constraints=True)
        params = {"constraints": constraints}
        folds = cross_validate(
            model, X, cv=PartialLabelKFold(), params=params, return_estimator=True
        )
    for fitted in folds["estimator"]:
        first, second, third = fitted.predict([[0, 0], [12, 0], [0, 12]])
        assert first == second != third


@pytest.mark.parametrize("missing", [None, np.nan, -1, ""])
def test_folds_share_out_each_class(missing):
    y = np.array(["a"] * 5 + ["b"] * 10 + [missing] * 88, object)
    folds = [test for _, test in PartialLabelKFold().split(np.zeros((103, 1)), y)]
    assert_array_equal(np.sort(np.concatenate(folds)), np.arange(103))
    for test in folds:
        assert ((y[test] == "a").sum(), (y[test] == "b").sum()) == (1, 2)
        assert len(test) in (20, 21)
