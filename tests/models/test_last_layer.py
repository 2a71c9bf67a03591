"""The closed forms against sampling, torch.distributions and a Gaussian process."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct
from torch.distributions import MultivariateNormal, Normal, kl_divergence
from torch.nn.functional import softplus

from fewsim.models.network.last_layer import (
    RIDGE,
    ExactLastLayer,
    FullCovarianceLastLayer,
    MeanFieldLastLayer,
)

SAMPLES = 200_000
KINDS = [MeanFieldLastLayer, FullCovarianceLastLayer]


def scrambled(kind, width, seed, kl_reduction="sum"):
    """A layer far from its start, and the distribution that its parameters stand for."""
    torch.manual_seed(seed)
    layer = kind(width, kl_reduction).double().requires_grad_(False)
    for parameter in layer.parameters():
        parameter.normal_()
    root = torch.diag(softplus(layer.rho))
    if kind is FullCovarianceLastLayer:
        root += layer.lower.tril(-1)
    return layer, MultivariateNormal(layer.location, scale_tril=root)


def assert_is_mean_of(closed_form, samples):
    standard_error = samples.std(0) / len(samples) ** 0.5
    assert ((closed_form - samples.mean(0)).abs() < 4 * standard_error).all()


@pytest.mark.parametrize("kind", KINDS)
def test_moments_and_loss_equal_monte_carlo_estimates(kind):
    layer, weights = scrambled(kind, width=7, seed=0)
    features, targets = torch.randn(5, 7).double(), torch.randn(5).double()
    drawn = weights.sample((SAMPLES,))
    outputs = drawn[:, :-1] @ features.T + drawn[:, -1:]
    centred = outputs - outputs.mean(0)
    factor = layer.factor(features)

    assert_is_mean_of(layer(features), outputs)
    assert_is_mean_of(layer.variance(features), centred**2)
    assert_is_mean_of(factor @ factor[0], centred * centred[:, :1])
    log_ratio = weights.log_prob(drawn) - Normal(0, 1).log_prob(drawn).sum(1)
    loss = layer.loss(features, targets, torch.full((5,), 0.2))
    assert_is_mean_of(loss, ((targets - outputs) ** 2).mean(1) + log_ratio)


@given(st.sampled_from(KINDS), st.integers(1, 20), st.integers(0, 1000))
def test_summed_kl_equals_torch_distributions(kind, width, seed):
    layer, weights = scrambled(kind, width, seed)
    prior = MultivariateNormal(torch.zeros(width + 1).double(), torch.eye(width + 1).double())
    assert layer.kl().item() == pytest.approx(kl_divergence(weights, prior).item(), rel=1e-12)


def test_mean_kl_averages_the_weights_and_adds_the_bias():
    layer, _ = scrambled(MeanFieldLastLayer, 128, seed=1, kl_reduction="mean")
    each = kl_divergence(Normal(layer.location, softplus(layer.rho)), Normal(0, 1))
    assert layer.kl().item() == pytest.approx((each[:128].mean() + each[128]).item(), rel=1e-12)


def test_parameters_start_as_the_authors_had_them():
    torch.manual_seed(0)
    layer = MeanFieldLastLayer(20_000).requires_grad_(False)
    for parameter, mean in [(layer.location, 0), (layer.rho, -3)]:
        assert [parameter.mean(), parameter.std()] == pytest.approx([mean, 0.1], abs=0.003)


def test_full_covariance_learns_the_optimum_of_its_loss():
    """With the summed KL, the best covariance is (I + 2·mean φφᵀ)⁻¹."""
    torch.manual_seed(0)
    features = torch.randn(40, 3).double() @ torch.randn(3, 3).double()
    layer = FullCovarianceLastLayer(3, "sum").double()
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def closure():
        optimiser.zero_grad()
        loss = layer.loss(features, features[:, 0], torch.full((40,), 1 / 40))
        loss.backward()
        return loss

    optimiser.step(closure)
    design = np.c_[features.numpy(), np.ones(40)]
    root = layer.root().detach().numpy()
    expected = np.linalg.inv(np.eye(4) + 2 * design.T @ design / 40)
    np.testing.assert_allclose(root @ root.T, expected, atol=1e-3)


@given(st.integers(1, 30), st.integers(1, 12), st.integers(0, 1000))
def test_exact_layer_has_the_covariance_of_a_linear_gaussian_process(labels, width, seed):
    rng = np.random.default_rng(seed)
    seen, unseen = rng.normal(size=(labels, width)), rng.normal(size=(6, width))
    targets = rng.normal(size=labels)
    layer = ExactLastLayer(width).requires_grad_(False)
    layer.settle(torch.tensor(seen), torch.tensor(targets))

    noise = layer.noise.item()
    prior = noise / (RIDGE * (1 + (seen**2).sum(1).mean()))
    process = GaussianProcessRegressor(
        ConstantKernel(prior) * DotProduct(1.0), alpha=noise, optimizer=None
    )
    _, expected = process.fit(seen, targets).predict(unseen, return_cov=True)
    factor = layer.factor(torch.tensor(unseen)).numpy()
    np.testing.assert_allclose(factor @ factor.T, expected, atol=1e-8 * prior)
