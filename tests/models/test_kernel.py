"""The networks' Gaussian process against scikit-learn's."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from fewsim.models.network.kernel import LENGTH, MISFIT_SHARE, ROUGHNESS, InvariantProcess

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(200, 2))
LATENTS = np.c_[np.sin(INPUTS.sum(1)), 5 * abs(INPUTS.prod(1))]
SAME, SWAP = np.array([[0, 1]]), np.array([[0, 1], [1, 0]])


def peer(process, inputs, latents):
    length = LENGTH * np.sqrt(2)
    kernel = Matern(np.sqrt(3) * length, nu=1.5) + ROUGHNESS * Matern(length, nu=0.5)
    model = GaussianProcessRegressor(
        process.amplitude * kernel, alpha=process.noise, optimizer=None
    )
    return model.fit(inputs, latents)


def test_posterior_and_misfit_equal_scikit_learns():
    seen, latents, rows = INPUTS[:20], LATENTS[:20], np.arange(200)
    process = InvariantProcess(seen, latents, SAME)
    mean, variance, covariance = process.posterior(INPUTS)
    expected_mean, expected = peer(process, seen, latents).predict(INPUTS, return_cov=True)
    close = {"atol": 1e-6 * process.amplitude}
    np.testing.assert_allclose(mean, expected_mean, atol=1e-4)
    np.testing.assert_allclose(variance, np.diag(expected[..., 0]), **close)
    for many in (rows, rows[30:35]):
        np.testing.assert_allclose(covariance(many, rows[28:32]), expected[many, 28:32, 0], **close)
    left_out = [
        peer(process, np.delete(seen, row, 0), np.delete(latents, row, 0)).predict(seen[[row]])[0]
        for row in range(20)
    ]
    error = np.mean((left_out - latents) ** 2)
    assert process.misfit == pytest.approx(MISFIT_SHARE * (error - process.noise), rel=1e-3)
    assert process.spreads[1] > 1 > process.spreads[0]


def test_a_label_also_labels_its_images():
    mean, variance, _ = InvariantProcess(INPUTS[:20], LATENTS[:20], SWAP).posterior(INPUTS[:, ::-1])
    np.testing.assert_allclose(mean[:20], LATENTS[:20], atol=0.01)
    assert variance[:20].max() < 0.1 * variance[20:].mean()


def test_it_finds_the_noise_of_the_labels():
    noisy = LATENTS[:, :1] + RNG.normal(0, 0.3, (200, 1))
    assert 0.2 < InvariantProcess(INPUTS, noisy, SAME).noise ** 0.5 < 0.45
    assert InvariantProcess(INPUTS, LATENTS, SAME).noise ** 0.5 < 0.02
