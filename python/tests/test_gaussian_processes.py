"""Gaussian processes against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import gaussian_process as gp
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import RBF, DotProduct, ExpSineSquared, Matern, RationalQuadratic, WhiteKernel

import mercer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

KERNELS = [
    2.0 * RBF(0.8) + WhiteKernel(0.1),
    WhiteKernel(0.2, "fixed") + 0.5 * Matern([1, 2, 1, 3, 2], nu=2.5),
    1.5 * (RBF(2, "fixed") + RationalQuadratic(0.7, 1.3)) * Matern(3, nu=0.5) + 2.0,
    0.3 * DotProduct(1.2) ** 2 + DotProduct(0.5) + Matern(nu=np.inf) * 0.1,
]


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("several", [False, True])
def test_posterior_and_likelihood(values, kernel, several):
    X, y, Z = values
    y = np.column_stack([y, 50 * np.sin(y)]) if several else y
    settings = {"optimizer": None, "normalize_y": True, "alpha": np.linspace(0.01, 0.1, len(y))}
    ours, theirs = (m.GaussianProcessRegressor(kernel, **settings).fit(X, y) for m in (mercer, gp))
    for spread in "return_std", "return_cov":
        for a, b in zip(ours.predict(Z, **{spread: True}), theirs.predict(Z, **{spread: True}), strict=True):
            assert_allclose(a, b, rtol=1e-7, atol=1e-8, strict=True)
    for name in "alpha_", "L_", "y_train_", "log_marginal_likelihood_value_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-8, strict=True)
    assert_allclose(ours.kernel_.theta, kernel.theta, atol=1e-12)
    assert ours.sample_y(Z, 3).shape == theirs.sample_y(Z, 3).shape
    for a, b in zip(*(m.log_marginal_likelihood(kernel.theta + 0.3, eval_gradient=True) for m in (ours, theirs)), strict=True):
        assert_allclose(a, b, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize(
    "kernel",
    [1.0 * RBF() + WhiteKernel(), 1.0 * Matern(np.ones(5)) + WhiteKernel(0.1, (0.05, 1)), 1.0 * RBF(1, (0.1, 0.5))],
    ids=str,
)
def test_optimum(values, kernel):
    X, y, Z = values
    ours, theirs = (m.GaussianProcessRegressor(kernel, alpha=1e-3, normalize_y=True).fit(X, y) for m in (mercer, gp))
    assert ours.log_marginal_likelihood_value_ == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-4)
    assert_allclose(ours.kernel_.theta, theirs.kernel_.theta, atol=0.02)
    assert_allclose(ours.predict(Z, return_std=True), theirs.predict(Z, return_std=True), atol=1e-3)


def test_search_finds_a_period_that_a_climb_misses():
    X = np.linspace(0, 30, 90)[:, np.newaxis]
    y = np.sin(2 * np.pi * X[:, 0] / 7) + np.random.default_rng(0).normal(0, 0.1, 90)
    kernel = 1.0 * ExpSineSquared(periodicity=1.1, periodicity_bounds=(1, 10)) + WhiteKernel()
    climbed = gp.GaussianProcessRegressor(kernel).fit(X, y)
    found = mercer.GaussianProcessRegressor(kernel, optimizer="search").fit(X, y)
    assert found.kernel_.k1.k2.periodicity == pytest.approx(7, abs=0.05)
    assert found.log_marginal_likelihood_value_ == pytest.approx(climbed.log_marginal_likelihood(found.kernel_.theta))
    assert found.log_marginal_likelihood_value_ > climbed.log_marginal_likelihood_value_ + 50


def test_an_expression_fits_its_noise(values):
    X, y, Z = values
    ours = mercer.GaussianProcessRegressor("1*rbf(lengthscale=fixed(1.5))", normalize_y=True).fit(X, y)
    theirs = gp.GaussianProcessRegressor(1.0 * RBF(1.5, "fixed") + WhiteKernel(), normalize_y=True).fit(X, y)
    assert ours.noise_ == pytest.approx(theirs.kernel_.k2.noise_level, rel=1e-2)
    assert_allclose(ours.predict(Z, return_std=True), theirs.predict(Z, return_std=True), atol=1e-3)


def test_prior(values):
    _, _, Z = values
    ours, theirs = (m.GaussianProcessRegressor(KERNELS[0], n_targets=2) for m in (mercer, gp))
    assert_allclose(ours.predict(Z, return_std=True), theirs.predict(Z, return_std=True), strict=True)
    assert_allclose(ours.sample_y(Z, 2), theirs.sample_y(Z, 2), strict=True)


def test_a_bound_warns(values):
    X, y, _ = values
    with pytest.warns(ConvergenceWarning, match="bound"):
        mercer.GaussianProcessRegressor(1.0 * RBF(0.2, (0.1, 0.3)) + WhiteKernel()).fit(X, y)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("kernel", [None, 1.0 * RBF(2.0)], ids=str)
def test_classifier(classes, count, kernel):
    X, y, Z = classes(count, n=80)
    ours, theirs = (m.GaussianProcessClassifier(kernel).fit(X, y) for m in (mercer, gp))
    assert ours.log_marginal_likelihood_value_ == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-4)
    assert_allclose(ours.kernel_.theta, theirs.kernel_.theta, atol=0.02)
    assert_array_equal(ours.predict(Z), theirs.predict(Z))
    assert_allclose(ours.predict_proba(Z), theirs.predict_proba(Z), atol=2e-3)  # scikit-learn approximates the integral
    if kernel is not None:
        for theta in kernel.theta, theirs.kernel_.theta - 0.5:
            assert ours.log_marginal_likelihood(theta) == pytest.approx(theirs.log_marginal_likelihood(theta))
    elif count == 2 and hasattr(theirs, "latent_mean_and_variance"):
        assert_allclose(ours.latent_mean_and_variance(Z), theirs.latent_mean_and_variance(Z), atol=1e-6)
