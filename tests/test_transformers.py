"""Both transformers inside scikit-learn, and what `DataSharpening` does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks

import reference
from skms import AntiDiffusionDiagnostics, DataSharpening

TRANSFORMERS = AntiDiffusionDiagnostics(), DataSharpening()
each_transformer = pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)


@checks.parametrize_with_checks(
    [*TRANSFORMERS, AntiDiffusionDiagnostics(1.0, kernel="flat"), DataSharpening("global")]
)
def test_checks(estimator, check):
    check(estimator)


@each_transformer
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_output_transform_pandas,
    ],
)
def test_names_and_output(transformer, check):
    check(type(transformer).__name__, transformer)


def test_a_union_in_a_pipeline_ignores_y(three_blobs):
    X, truth = three_blobs
    union = make_union(AntiDiffusionDiagnostics(), DataSharpening())
    pipeline = make_pipeline(StandardScaler(), union).set_output(transform="pandas")
    table = pipeline.fit_transform(X, truth)
    assert list(table)[-3:-1] == ["antidiffusiondiagnostics__trust", "datasharpening__x0"]
    assert_array_equal(table, pipeline.fit(X).transform(X))


@pytest.mark.parametrize("kind", [AntiDiffusionDiagnostics, DataSharpening])
@pytest.mark.parametrize("bandwidth", [None, "global", 1e-9, 1e9])
@pytest.mark.parametrize(
    "X", [np.eye(6)[:n] for n in range(1, 7)] + [np.full((40, 6), 0.1), np.eye(6).repeat(30, 0)]
)
def test_tiny_data_and_far_rows_give_finite_columns(kind, bandwidth, X):
    assert np.isfinite(kind(bandwidth).fit(X).transform(np.r_[X, X + 0.3, X + 1e9])).all()


@pytest.mark.parametrize("kernel", ["gaussian", "flat"])
def test_sharpening_takes_mean_shift_steps(three_blobs, kernel):
    X, new = three_blobs[0], three_blobs[0][::3] + 0.1
    expected = reference.step(reference.step(new, X, 1.5, kernel), X, 1.5, kernel)
    model = DataSharpening([3, 1.5], kernel=kernel, n_steps=2).fit(X * [2, 1])
    assert_allclose(model.transform(new * [2, 1]), expected * [2, 1], atol=1e-5)


def test_sharpening_thins_a_ring():
    angle, noise = np.random.default_rng(0).normal(size=(2, 600))
    X = (1 + 0.03 * noise)[:, None] * np.c_[np.cos(9 * angle), np.sin(9 * angle)]
    radius = np.linalg.norm(DataSharpening(n_steps=2).fit_transform(X), axis=1)
    assert np.sqrt(np.mean((radius - 1) ** 2)) < 0.015
