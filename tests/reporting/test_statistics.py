import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fewsim.reporting.statistics import (
    Curves,
    binned_errors,
    i_cutoff,
    label_saving,
    labels_needed,
    standard_error,
)

COUNTS = np.arange(10.0, 401.0)


def test_labels_needed_inverts_a_power_law():
    assert labels_needed(COUNTS, 3 / np.sqrt(COUNTS), 0.35) == pytest.approx(9 / 0.35**2, rel=1e-4)
    assert labels_needed(COUNTS, 3 / np.sqrt(COUNTS), 5.0) == 10
    assert labels_needed(COUNTS, 3 / np.sqrt(COUNTS), 0.1) == math.inf


def test_a_lucky_dip_is_not_arriving():
    counts, errors = np.arange(1.0, 7.0), np.array([9, 1, 8, 6, 3, 1.0])
    assert labels_needed(counts, errors, 2.0) == 5.5


@given(st.lists(st.floats(0, 10), min_size=1, max_size=30), st.floats(0, 10), st.floats(0, 5))
def test_a_lower_error_never_needs_fewer_labels(errors, error, more):
    counts, errors = np.arange(1.0, len(errors) + 1), np.array(errors)
    assert labels_needed(counts, errors, error) >= labels_needed(counts, errors, error + more)


@pytest.mark.parametrize("factor", [1.0, 2.5, 8.0])
def test_the_saving_of_a_stretched_curve_is_the_stretch(factor):
    difficulty = np.array([[1.0], [2.0], [5.0]])
    saving = label_saving(COUNTS, difficulty / (factor * COUNTS), difficulty / COUNTS)
    # Pairing cancels each seed's difficulty, so the interval has no width.
    assert saving.factor == pytest.approx((factor,) * 3)
    assert (saving.labels, saving.baseline_labels) == pytest.approx((400 / factor, 400))
    assert saving.reached


def test_a_worse_sampler_does_not_reach_the_baseline():
    saving = label_saving(COUNTS, 2 / COUNTS[None], 1 / COUNTS[None])
    assert not saving.reached
    assert saving.factor.value == pytest.approx(0.5)
    assert math.isnan(saving.factor.low)


def test_a_baseline_is_not_charged_for_its_plateau():
    curve = np.maximum(1 / COUNTS, 1 / 50)[None] + [[0], [0.01]]
    saving = label_saving(COUNTS, curve, curve)
    assert (saving.baseline_labels, *saving.factor) == pytest.approx((50, 1, 1, 1))


def test_the_interval_is_students_for_a_small_spread():
    scales = 0.5 + 0.005 * np.random.default_rng(0).normal(size=(8, 1))
    _, low, high = label_saving(COUNTS, scales / COUNTS, np.ones((8, 1)) / COUNTS).factor
    expected = 1 / np.array(stats.ttest_1samp(scales[:, 0], 0).confidence_interval())[::-1]
    assert high - low == pytest.approx(np.ptp(expected), rel=0.1)
    assert (low, high) == pytest.approx(expected, rel=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [2, 3, 10])
def test_noise_is_seldom_called_a_saving(seeds):
    rng, counts = np.random.default_rng(seeds), np.arange(10.0, 110.0, 5)

    def noisy():
        noise = rng.normal(0, 0.1, (seeds, 1)) + rng.normal(0, 0.15, (seeds, len(counts)))
        return np.exp(noise) / counts**0.3

    claims = sum(label_saving(counts, noisy(), noisy()).factor.low > 1 for _ in range(100))
    assert claims <= stats.binom.ppf(0.99, 100, 0.025)


@pytest.mark.parametrize("scale", [3.0, 20.0, 55.0])
def test_i_cutoff_of_an_exponential(scale):
    optima = np.array([0.1, 0.3])
    errors = optima[:, None] + np.array([[1.0], [4.0]]) * np.exp(-np.arange(100) / scale)
    assert i_cutoff(errors, optima) == (math.ceil(scale * math.log(5)),) * 3


def test_i_cutoff_is_read_from_the_mean_curve_and_may_not_be_reached():
    errors = np.array([[1, 0, 0, 0], [1, 0.9, 0.5, 0.3]])
    assert i_cutoff(errors, np.zeros(2)) == (3, 1, math.inf)
    assert i_cutoff(errors[1:], np.zeros(1)) == pytest.approx(
        (math.inf, np.nan, np.nan), nan_ok=True
    )


def test_binned_errors_and_standard_errors():
    predicted, observed = binned_errors(np.array([2, 1, 2, 1.0]), np.array([-7, 3, 1, -3.0]), 2)
    assert (predicted.tolist(), observed.tolist()) == ([1, 2], [3, 5])
    values = np.random.default_rng(0).normal(size=(5, 3))
    assert standard_error(values) == pytest.approx(stats.sem(values))


@pytest.mark.parametrize(
    ("ends", "seeds", "end"),
    [
        ([60, 60, 11], (0, 1), 60),
        ([60, 55], (0, 1), 55),
        ([60, 60, 60, 60, 500], (0, 1, 2, 3, 4), 60),
        ([10, 10], (0, 1), 10),
    ],
)
def test_every_point_of_a_mean_holds_the_same_seeds(ends, seeds, end):
    counts = [np.arange(10.0, last + 1) for last in ends]
    curves = Curves.aligned({seed: (x, seed + x) for seed, x in enumerate(counts)})
    assert (curves.seeds, curves.x[-1]) == (seeds, end)
    assert curves.values.mean(axis=0) == pytest.approx(np.mean(seeds) + curves.x)


def test_rounds_with_failed_labels_are_interpolated():
    whole, short = np.array([10, 20, 30.0]), np.array([9, 18, 28.0])
    curves = Curves.aligned({0: (whole, 2 * whole), 1: (short, 2 * short)})
    assert curves.x.tolist() == [10, 18, 20, 28]
    assert curves.values.tolist() == [[20, 36, 40, 56]] * 2
