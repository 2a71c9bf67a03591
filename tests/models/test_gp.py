import numpy as np
import pytest
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from fewsim.errors import InputError
from fewsim.learning.contracts import Labels
from fewsim.learning.posterior import AffineLink
from fewsim.models.gp.surrogate import MISFIT_SHARE, GaussianProcess
from fewsim.models.gp.warps import PowerLink
from fewsim.models.selection import ForestSelection

RNG = np.random.default_rng(0)
PLAIN = {"per_feature": False, "trend": False, "hyperpriors": False, "warp": False}


def problem(n, d=3, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, d)) * [1, 50, 0.01][:d] + 3
    z = (x - x.mean(0)) / x.std(0)
    return x, 40 + 7 * (np.sin(2 * z[:, 0]) + 0.5 * z[:, 1] + noise * rng.normal(size=n))


def first(m, y):
    return Labels(np.arange(m), y[:m])


def direct_posterior(model, x, y, m):
    """The textbook equations, with the model's own hyperparameters and scalings."""
    state = model.state()
    z = (np.sign(x) * np.abs(x) ** state["powers"] - state["centre"]) / state["spread"]
    power, offset, scale = state["link"]
    kernel = model._prior.kernel
    lengths = np.exp(kernel.matern.raw_lengthscale.detach().numpy())
    r = np.sqrt(3) * cdist(z / lengths, z / lengths)
    weighted = z * np.exp(kernel.log_weights.detach().numpy())
    prior = np.exp(2 * kernel.log_scale.item()) * (1 + r) * np.exp(-r) + weighted @ weighted.T + 1
    factor = cho_factor(prior[:m, :m] + model._prior.noise * np.eye(m))
    mean = prior[:, :m] @ cho_solve(factor, (y[:m] ** power - offset) / scale)
    return mean, prior - prior[:, :m] @ cho_solve(factor, prior[:m])


def assert_exact(model, inputs, x, y, m):
    mean, covariance = direct_posterior(model, x, y, m)
    posterior = model.posterior(inputs)
    close = {"rtol": 0, "atol": 1e-8}
    np.testing.assert_allclose(posterior.mean[:, 0], mean, **close)
    np.testing.assert_allclose(posterior.variance, np.diag(covariance), **close)
    for rows, few in [(np.arange(len(x)), np.array([3, m + 1])), (np.arange(4), np.arange(30))]:
        np.testing.assert_allclose(
            posterior.covariance(rows, few), covariance[rows][:, few], **close
        )


@pytest.mark.parametrize("m", [50, pytest.param(1000, marks=pytest.mark.slow)])
def test_equals_a_direct_cholesky_solution(m):
    x, y = problem(m + 200)
    model = GaussianProcess()
    model.fit(x, first(m, y), RNG)
    assert_exact(model, x, x, y, m)
    assert_exact(model, x.copy(), x, y, m)


def test_updates_between_refits_are_exact_and_restore_to_the_same_bits():
    x, y = problem(200)
    model = GaussianProcess(refit_growth=1.0)
    for m in (40, 41, 42, 55, 56, 79):
        model.fit(x, first(m, y), RNG)
        assert_exact(model, x, x, y, m)
    assert model.state()["blocks"].tolist() == [40, 41, 42, 55, 56, 79]
    restored = GaussianProcess(refit_growth=1.0)
    restored.restore(x, first(79, y), model.state())
    for m in (79, 80, 81):
        for each in (model, restored):
            each.fit(x, first(m, y), RNG)
        np.testing.assert_array_equal(restored.posterior(x).mean, model.posterior(x).mean)
        np.testing.assert_array_equal(restored.posterior(x).variance, model.posterior(x).variance)
    assert model.state()["blocks"].tolist() == [80, 81]


def test_a_changed_label_forces_a_refit():
    x, y = problem(100)
    model = GaussianProcess(refit_growth=1.0)
    model.fit(x, first(40, y), RNG)
    y = y + 5 * (np.arange(100) == 7)
    model.fit(x, first(41, y), RNG)
    assert_exact(model, x, x, y, 41)


def test_maximum_likelihood_agrees_with_scikit_learn():
    x, y = problem(120, noise=0)
    model = GaussianProcess(**PLAIN, noise=1e-10)
    model.fit(x, first(60, y), RNG)
    z = (x - x.mean(0)) / x.std(0)
    peer = GaussianProcessRegressor(Matern(nu=1.5), alpha=1e-10, normalize_y=True)
    mean, std = peer.fit(z[:60], y[:60]).predict(z[60:], return_std=True)
    posterior = model.posterior(x[60:])
    np.testing.assert_allclose(posterior.target_mean(), mean, atol=1e-3 * y.std())
    np.testing.assert_allclose(posterior.link.std(posterior.mean, posterior.variance), std, 5e-3)


def test_learns_the_noise_and_ignores_an_idle_feature():
    x, y = problem(300, noise=0.2)
    model = GaussianProcess()
    model.fit(x, first(200, y - 40), RNG)
    posterior = model.posterior(x)
    assert np.sqrt(posterior.noise) * posterior.link.scale == pytest.approx(7 * 0.2, rel=0.2)
    spread = posterior.features.std(0)
    assert spread[2] < spread[0] / 5


def test_refuses_structures():
    with pytest.raises(InputError, match="table of features"):
        GaussianProcess().fit(np.zeros((5, 4, 4)), first(3, np.ones(5)), RNG)


@pytest.mark.parametrize("sign", [1, -1])
def test_learns_the_power_that_makes_a_target_simple(sign):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 2))
    y = sign * (4 + x[:, 0] + 0.1 * rng.normal(size=100)) ** 2
    model = GaussianProcess()
    model.fit(x, first(100, y), RNG)
    assert model.posterior(x).link.power == pytest.approx(0.5, abs=0.08)


def test_a_label_of_the_other_sign_ends_the_power_transform_at_once():
    x, y = problem(60)
    y[40] = 0.0
    model = GaussianProcess(refit_growth=1.0)
    for m, kind in [(40, PowerLink), (41, AffineLink)]:
        model.fit(x, first(m, y), RNG)
        assert isinstance(model.posterior(x).link, kind)


@pytest.mark.parametrize("units", [1e-12, 1e12])
def test_predictions_do_not_depend_on_the_units(units):
    x, y = problem(80)
    means = []
    for factor in (1, units):
        model = GaussianProcess()
        model.fit(x * factor, first(50, y * factor), RNG)
        means.append(model.posterior(x * factor).target_mean() / factor)
    np.testing.assert_allclose(*means, rtol=2e-3)


def test_the_power_link_agrees_with_sampling():
    link, mean, variance = PowerLink(0.25, AffineLink(3.0, 0.5)), np.array([[0.4]]), np.array([0.6])
    samples = (3 + 0.5 * np.random.default_rng(0).normal(0.4, np.sqrt(0.6), 10**6)) ** 4
    assert link.mean(mean, variance) == pytest.approx(samples.mean(), rel=3e-3)
    assert link.std(mean, variance) == pytest.approx(samples.std(), rel=5e-3)
    assert link.quantile(mean, variance, 0.95) == pytest.approx(np.quantile(samples, 0.95), 5e-3)


def test_the_bare_likelihood_is_not_stuck_at_a_short_length_scale():
    x, y = problem(150, noise=0)
    model = GaussianProcess(**PLAIN, noise=1e-10)
    model.fit(x, first(50, np.random.default_rng(0).normal(size=150)), RNG)
    model.fit(x, first(100, y), RNG)
    assert np.abs(model.posterior(x).target_mean() - y)[100:].mean() < 0.25 * y.std()


def test_the_forest_keeps_the_features_that_matter_and_is_restored():
    x = np.random.default_rng(0).normal(size=(90, 4)) * 1e-9
    y = (x[:, 1] + x[:, 3]) * 1e-3
    model, restored = (ForestSelection(GaussianProcess(**PLAIN), importance=0.9) for _ in "ab")
    model.fit(x, first(60, y), RNG)
    assert list(model.choices("abcd").values()) == [0, 1, 0, 1]
    restored.restore(x, first(60, y), model.state())
    for m in (61, 70):
        for each in (model, restored):
            each.fit(x, first(m, y), RNG)
        np.testing.assert_array_equal(restored.posterior(x).mean, model.posterior(x).mean)
    assert np.abs(model.posterior(x[70:]).target_mean() - y[70:]).mean() < 0.05 * y.std()


def test_the_misfit_is_a_share_of_the_leave_one_out_error():
    x, y = problem(30)
    y -= 40
    model = GaussianProcess()
    model.fit(x, first(30, y), RNG)
    posterior, errors = model.posterior(x), []
    for row in range(30):
        others, left_out = np.delete(np.arange(30), row), GaussianProcess()
        left_out.restore(x, Labels(others, y[others]), model.state() | {"blocks": np.array([29])})
        errors.append(left_out.posterior(x).mean[row, 0] - posterior.link.latent(y)[row])
    assert posterior.misfit == pytest.approx(MISFIT_SHARE * np.mean(np.square(errors)))


def test_an_unstandardised_target_agrees_with_scikit_learn():
    x = np.random.default_rng(0).normal(size=(90, 2)) * [5, 1]
    y = 15 + x[:, 0] + 3 * np.sin(x[:, 1])
    model = GaussianProcess(**PLAIN, noise=1e-10, standardise_inputs=False, target_unit=1000)
    model.fit(x, first(40, y), RNG)
    peer = GaussianProcessRegressor(Matern(nu=1.5)).fit(x[:40], y[:40] / 1000)
    np.testing.assert_allclose(model.posterior(x).target_mean(), 1000 * peer.predict(x), atol=0.01)
