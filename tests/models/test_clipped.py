"""The clipped maximum against sampling, and networks that learn its parts."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fewsim.learning.contracts import Labels, Query, Result
from fewsim.learning.learner import Learner
from fewsim.learning.metrics import held_out_errors
from fewsim.learning.pool import Pool
from fewsim.learning.posterior import NORMAL_MEAN_ERROR, AffineLink, Posterior
from fewsim.models.network.backbones import MLP
from fewsim.models.network.clipped import ClippedMaximum, within
from fewsim.models.network.surrogate import NetworkSurrogate
from fewsim.samplers.conditioning import VarianceReduction
from fewsim.samplers.search import ExpectedImprovement

LINK = ClippedMaximum(np.array([-1.0, -4.0]), 2.0, np.array([0.5, 1.5]))
TABLE = np.random.default_rng(0).uniform(-1, 1, (800, 3))
PARTS = np.c_[np.sin(3 * TABLE[:, 0]) + TABLE[:, 2], 2 * TABLE[:, 1] * TABLE[:, 2]] - 0.6
TARGET = PARTS.max(axis=1).clip(0)


def parts_of(labels):
    return np.reshape([*labels.others.values()], (-1, len(labels))).T


def new_model(**options):
    defaults = {"backbone": MLP([32, 32]), "steps": 200, "learning_rate": 0.02, "parts": parts_of}
    return NetworkSurrogate(**defaults | {"weight_decay": 0.01} | options)


def labels_of(n, with_parts):
    known = np.where(np.arange(n)[:, None] < with_parts, PARTS[:n], np.nan)
    return Labels(np.arange(n), TARGET[:n], dict(enumerate(known.T)) if with_parts else {})


def test_closed_forms_equal_monte_carlo_estimates():
    mean, variance = np.array([[0.2, 0], [1, 0], [-1, 2.5], [-2, 0.5]]), np.array([1, 0.2, 2, 0.5])
    normal = np.random.default_rng(0).normal(size=(400_000, 1))
    centre, deviation = np.array([-0.6, 1, 1, -3]), np.array([1, 1, 3, 3]) * np.sqrt(variance)
    samples = (centre + deviation * normal).clip(0)
    close = {"rtol": 0.01, "atol": 0.003}
    np.testing.assert_allclose(LINK.mean(mean, variance), samples.mean(0), **close)
    np.testing.assert_allclose(LINK.std(mean, variance), samples.std(0), **close)
    for level in (0.05, 0.5, 0.95):
        expected = np.quantile(samples, level, axis=0)
        np.testing.assert_allclose(LINK.quantile(mean, variance, level), expected, 0.01, 0.02)
    slopes = (samples > 0) * np.array([0.5, 0.5, 1.5, 1.5])
    np.testing.assert_allclose(LINK.weight(mean, variance), (slopes**2).mean(0), **close)
    errors = abs((centre + 2 * deviation * normal).clip(0) - samples.mean(0)).mean(0)
    expected_error = LINK.expected_error(mean, variance, 2 * NORMAL_MEAN_ERROR)
    np.testing.assert_allclose(expected_error, errors, **close)


def test_far_from_zero_and_without_variance_it_is_affine_or_zero():
    mean, variance = np.array([[1e9, 0], [-1e3, -1e3], [3, 0]]), np.array([4.0, 4.0, 0.0])
    np.testing.assert_allclose(LINK.mean(mean, variance), [2e9 - 1, 0, 5], atol=1e-9)
    np.testing.assert_allclose(LINK.std(mean, variance), [2, 0, 0], atol=1e-9)


def test_a_search_ranks_rows_that_are_all_predicted_to_be_zero():
    mean, rows = np.c_[np.linspace(-2, -0.1, 9), np.full(9, -9)], np.arange(9)
    posterior = Posterior(mean, np.ones(9), lambda a, b: 1.0 * (a[:, None] == b), 0.1, mean, LINK)
    query = Query(posterior, Labels(rows[:1], np.zeros(1)), rows[:0], rows[1:], None)
    assert ExpectedImprovement().select(query, 3).tolist() == [8, 7, 6]


@given(st.integers(0, 1000))
def test_latents_within_the_bounds_reproduce_the_labels_and_move_no_further(seed):
    rng = np.random.default_rng(seed)
    parts = np.where(rng.random((20, 1)) < 0.5, PARTS[:20], np.nan)
    bounds = torch.tensor(LINK.bounds(TARGET[:20], parts))
    latents = within(torch.tensor(rng.normal(1, 1, (20, 2))), bounds)
    values = LINK.offsets + LINK.scale * latents.numpy()
    np.testing.assert_allclose(values.max(axis=1).clip(0), TARGET[:20], atol=1e-12)
    np.testing.assert_allclose(values[~np.isnan(parts)], parts[~np.isnan(parts)])
    truth = torch.tensor((PARTS[:20] - LINK.offsets) / LINK.scale)
    torch.testing.assert_close(within(truth, bounds), truth)


@pytest.mark.parametrize("process_share", [0, 0.8])
def test_the_more_that_the_labels_say_the_smaller_the_error(process_share):
    def error(n, with_parts, **options):
        model = new_model(process_share=process_share, **options)
        model.fit(TABLE, labels_of(n, with_parts), np.random.default_rng(0))
        return np.mean((model.posterior(TABLE).target_mean() - TARGET)[60:] ** 2)

    censored = error(60, 0)
    assert error(60, 60) < censored < 0.3 * TARGET.var()
    assert error(60, 15) < error(15, 15)
    if process_share:  # a network alone can bend at 0 about as well
        assert censored < error(60, 0, parts=None)


@pytest.mark.parametrize(
    "options",
    [
        {"process_share": 0.5},
        {"last_layer": "mean_field", "members": 2, "scale_target": False},
        {"last_layer": "full_covariance", "dropout": 0.1},
    ],
)
@pytest.mark.parametrize(("n", "with_parts"), [(1, 1), (9, 0), (9, 1), (9, 9)])
def test_the_link_is_restored_from_the_state(options, n, with_parts):
    model = new_model(steps=3, **options)
    copy = deepcopy(model)
    model.fit(TABLE, labels_of(n, with_parts), np.random.default_rng(0))
    copy.restore(TABLE, labels_of(n, 0), model.state())
    first, second = model.posterior(TABLE[:20]), copy.posterior(TABLE[:20])
    assert first.mean.shape == (20, 2 if with_parts else 1) and first.noise > 0
    assert np.isfinite(first.forecast()).all()
    assert np.array_equal(first.forecast(), second.forecast())


def test_a_constant_target_is_exactly_its_offset():
    target = np.full(3, 0.1)
    assert not AffineLink.standardising(target).latent(target).any()


def test_a_learner_calibrates_on_the_labels_that_are_not_zero(tmp_path):
    pool = Pool(list(map(str, range(800))), TABLE, list("abc"))
    model = new_model(process_share=0.8, steps=50)
    learner = Learner(pool, model, VarianceReduction(), tmp_path, "y", initial=10)
    for _ in range(8):
        rows = pool.rows(learner.ask(10))
        values = [{"y": TARGET[row], "a": PARTS[row, 0], "b": PARTS[row, 1]} for row in rows]
        learner.tell([Result(str(row), value) for row, value in zip(rows, values, strict=True)])
    errors = held_out_errors(learner.predict(), TARGET)
    assert 0.85 < errors["coverage_nonzero"] <= errors["coverage"]
    assert 0.5 < learner.estimated_mae() / errors["mae"] < 2
    assert learner.predict().lower.min() == 0
