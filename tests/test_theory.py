"""The closed forms, against reference values, the PDE and the simulated flow."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from skms import DataSharpening, theory


def drain(x, t):
    return -0.4 * norm.pdf(x, 1, 0.3**0.5).prod(axis=1)


def test_reference_densities():
    def uniform(x):
        return 0.5 * (abs(x[:, 0]) <= 1)

    assert_allclose(theory.density([0.7], -0.8, [0], a2=0.5), 0.3283691790887962)
    assert_allclose(theory.density([0.7], -0.8, uniform, a2=0.5), 0.3013343677205538)
    assert_allclose(theory.density([0.7], -0.8, [0], a2=0.5, sink=drain), 0.4763089492697)
    assert_allclose(theory.mass(-0.8, drain), 1.32)
    plane = theory.density([[0.5, -0.25]], -0.8, [[-1, 0], [2, 1]], [0.3, 0.7], a2=0.5)
    assert_allclose(plane, 0.026918109587162568)


def test_reference_entropy_and_information():
    mixture = -0.8, [-1, 2], [0.3, 0.7]
    assert_allclose(theory.entropy(*mixture, a2=0.5), 1.8102726356, 1e-9)
    assert_allclose(theory.fisher_information(*mixture, a2=0.5), 0.8098687235, 1e-9)
    assert_allclose(theory.entropy(-1, np.ones((1, 7))), 3.5 * np.log(4 * np.pi * np.e))


def test_shannon_entropy_can_rise_in_a_step():
    X, w = np.c_[[-3.75, -0.75, 0.75, 3.75]], [10, 1, 1, 10]
    moved = DataSharpening(1).fit(X, sample_weight=w).transform(X)
    assert_allclose([theory.entropy(-0.5, x, w) for x in (X, moved)], [2.2858143858, 2.2876068468])


def test_reference_variance_laws():
    assert_allclose(theory.variance_law(1, 0.5, 3), [1, 0.64, 0.3309481126, 0.1074001866])
    assert_allclose(theory.variance_law(1, 0.5, 3, blurring=False), [1, 0.64, 0.4096, 0.262144])


@pytest.mark.parametrize(
    ("d", "smooth", "sink"),
    [(1, False, None), (6, False, None), (2, True, None), (1, False, drain), (2, False, drain)],
)
def test_the_density_solves_the_pde(d, smooth, sink):
    rng = np.random.default_rng(d)
    final = (lambda x: norm.pdf(x).prod(axis=1)) if smooth else rng.normal(size=(3, d))
    x, t, a2, step = rng.normal(size=(1, d)), -0.7, 0.6, 1e-3

    def f(x, t):
        return theory.density(x, t, final, a2=a2, sink=sink)

    change = (f(x, t + step) - f(x, t - step)) / (2 * step)
    around = f(np.r_[x + step * np.eye(d), x - step * np.eye(d)], t)
    laplacian = (around - f(x, t)).sum() / step**2
    assert_allclose(change, (sink(x, t) if sink else 0) - a2 * laplacian, rtol=1e-4)


def test_a_function_in_many_dimensions():
    smoothed = theory.density(np.zeros((1, 5)), -0.25, lambda x: norm.pdf(x).prod(axis=1))
    assert_allclose(smoothed, norm.pdf(0, 0, 1.5**0.5) ** 5, rtol=1e-3)


def test_velocity_climbs_the_log_density():
    centers, x = [[0, 0], [2, 1]], np.array([[0.3, 0.9]])
    ahead, behind = (theory.density(x + s * np.eye(2), -1, centers, a2=3) for s in (1e-5, -1e-5))
    assert_allclose(theory.velocity(x, -1, centers, a2=3)[0], 3 * np.log(ahead / behind) / 2e-5)
    assert_allclose(theory.velocity([5], -2, [1]), [[-1]])
    assert theory.collapse_time(6, a2=1.5) == 2


def test_entropy_falls_at_its_rate():
    centers = np.random.default_rng(0).normal(size=(3, 9))
    later, earlier = (theory.entropy(-0.5 + s, centers, a2=2) for s in (1e-4, -1e-4))
    assert_allclose(theory.entropy_rate(-0.5, centers, a2=2), (later - earlier) / 2e-4, 1e-5)


@pytest.mark.parametrize("kernel", ["gaussian", "flat"])
def test_a_step_lasts_its_duration(kernel):
    X = np.stack(np.meshgrid(*[np.linspace(-3, 3, 99)] * 2), axis=-1).reshape(-1, 2)
    model = DataSharpening(0.5, kernel=kernel).fit(X, sample_weight=np.exp(0.2 * X[:, 0]))
    step = model.transform([[0, 0]])[0, 0]
    assert_allclose(step, 0.2 * theory.step_duration(0.5, kernel, 2), rtol=0.03)


@pytest.mark.parametrize("k", [0.5, 2**0.5, 3])
def test_ripples_grow_as_predicted(k):
    grid = np.linspace(-40, 40, 4001)
    X = np.c_[grid + 1e-3 * np.sin(k * grid)]
    moved = DataSharpening(1).fit_transform(X)[:, 0]
    inner = abs(grid) < 20
    growth = (moved - grid)[inner].std() / (X[:, 0] - grid)[inner].std()
    assert_allclose(growth, theory.ripple_growth(k, 1), rtol=1e-3)
    assert theory.ripple_growth(k, 1) <= 1 + 2 / np.e + 1e-12


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: theory.density([0], 0.5, [0]), "negative"),
        (lambda: theory.density([0], -1, [0], a2=0), "a2"),
        (lambda: theory.entropy(-1, [0, 1], [1]), "weights"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
