"""What learning curves say: labels needed, labels saved, `i_cutoff`. Lower errors are better."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, stdtrit

from fewsim.arrays import Floats

CONFIDENCE = 0.95
RESAMPLES = 1000
CUTOFF_SHARE = 0.2
"""The share of the possible improvement that is still missing at `i_cutoff`."""


class Estimate(NamedTuple):
    """A value with its 95% interval, whose ends are NaN if there is only one seed."""

    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Saving:
    """How many labels a sampler and its baseline need for the same error.

    Attributes:
        factor: `baseline_labels / labels`; above 1 the sampler saves labels.
        error: The baseline's last error, or the sampler's if that is higher.
        reached: Whether the sampler got down to the baseline's last error.
        seeds: The number of pairs.
    """

    factor: Estimate
    error: float
    labels: float
    baseline_labels: float
    reached: bool
    seeds: int


@dataclass(frozen=True)
class Curves:
    """The values (seeds, points) of one metric at the increasing positions `x` (points,)."""

    x: Floats
    values: Floats
    seeds: tuple[int, ...]

    @classmethod
    def aligned(cls, curves: Mapping[int, tuple[Floats, Floats]]) -> "Curves":
        """Put each seed's (x, values) on the same positions, interpolating where they differ.

        Every point of a mean holds the same seeds, so curves of unequal length must be cut or
        left out. The end is chosen for the largest seeds² × length: a run that has just started
        does not cut the others short, and one long run does not displace many.
        """
        start = min(x[0] for x, _ in curves.values())
        ends = sorted((x[-1] for x, _ in curves.values()), reverse=True)
        _, end = max((kept**2 * (end - start), end) for kept, end in enumerate(ends, 1))
        seeds = tuple(sorted(seed for seed, (x, _) in curves.items() if x[-1] >= end))
        first = min(max(curves[seed][0][0] for seed in seeds), end)
        seeds = tuple(seed for seed in seeds if curves[seed][0][0] <= first)
        x = np.unique(np.concatenate([curves[seed][0] for seed in seeds]))
        x = x[(first <= x) & (x <= end)]
        return cls(x, np.array([np.interp(x, *curves[seed]) for seed in seeds]), seeds)

    def of_seeds(self, seeds: list[int]) -> Floats:
        """The values (len(seeds), points) of these seeds."""
        return self.values[[self.seeds.index(seed) for seed in seeds]]


def standard_error(values: Floats) -> Floats:
    """Of the mean over the first axis; NaN for a single row."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return values.std(axis=0, ddof=1) / math.sqrt(len(values))


def labels_needed(counts: Floats, errors: Floats, error: float) -> float:
    """The label count at which a curve (points,) gets down to `error`; inf if it never does.

    The curve is replaced by its least-squares non-increasing fit, so that a lucky dip does not
    count as arriving, and is interpolated linearly between rounds.
    """
    return _crossing(counts, _falling(errors), error)


def label_saving(
    counts: Floats, errors: Floats, baseline_errors: Floats, baseline_counts: Floats | None = None
) -> Saving:
    """The saving of the mean curve of `errors` (seeds, points) against the baseline's.

    Both hold the same seeds in the same order, and are read as in `labels_needed`: the baseline
    is not charged for labels that no longer helped it. Seeds are resampled in pairs. The interval
    is log(factor) ± t × its bootstrap standard error, since percentiles of a few seeds would claim
    savings that are not there.
    """
    base_counts = counts if baseline_counts is None else baseline_counts

    def compare(curve: Floats, baseline: Floats) -> tuple[float, float, float, bool]:
        ours, theirs = _falling(curve), _falling(baseline)
        error = max(ours[-1], theirs[-1])
        needed = _crossing(counts, ours, error), _crossing(base_counts, theirs, error)
        return float(error), *needed, bool(ours[-1] <= theirs[-1])

    error, labels, baseline_labels, reached = compare(errors.mean(0), baseline_errors.mean(0))
    factor, seeds = Estimate(baseline_labels / labels), len(errors)
    if seeds > 1:
        weights = _resampling_weights(seeds)
        resampled = map(compare, weights @ errors, weights @ baseline_errors)
        spread = np.std([math.log(theirs / ours) for _, ours, theirs, _ in resampled])
        margin = math.exp(_critical_value(seeds) * spread)
        factor = Estimate(factor.value, factor.value / margin, factor.value * margin)
    return Saving(factor, error, labels, baseline_labels, reached, seeds)


def i_cutoff(errors: Floats, full_data_errors: Floats) -> Estimate:
    """The first step at which the mean curve is under opt + 0.2 (first - opt) (Liu et al., 2024).

    Args:
        errors: (seeds, steps); step 0 is the first batch.
        full_data_errors: (seeds,) of the same model on the whole training split; opt is their mean.

    Returns:
        The step, inf if it is not reached, with a percentile bootstrap interval over the seeds,
        widened for their number. It is 0 where the first batch already beats opt.
    """

    def steps(weights: Floats) -> Floats:
        curves, optimum = weights @ errors, weights @ full_data_errors
        under = curves < (optimum + CUTOFF_SHARE * (curves[:, 0] - optimum))[:, None]
        return np.where(under.any(axis=1), under.argmax(axis=1), np.inf)

    seeds = len(errors)
    value = float(steps(np.full((1, seeds), 1 / seeds))[0])
    if seeds < 2:
        return Estimate(value)
    resampled = np.sort(steps(_resampling_weights(seeds)))
    tail = int(ndtr(-_critical_value(seeds)) * RESAMPLES)
    return Estimate(value, float(resampled[tail]), float(resampled[-1 - tail]))


def binned_errors(std: Floats, errors: Floats, bins: int) -> tuple[Floats, Floats]:
    """The root mean squares (bins,) of `std` and of `errors`, in equal bins of rising `std`."""
    parts = np.array_split(np.c_[std, errors][np.argsort(std, kind="stable")], bins)
    predicted, observed = np.sqrt([np.square(part).mean(axis=0) for part in parts]).T
    return predicted, observed


def _falling(errors: Floats) -> Floats:
    return isotonic_regression(errors, increasing=False).x


def _crossing(counts: Floats, falling: Floats, error: float) -> float:
    # Resampled means differ in their last digits, which must not move the start of a plateau.
    arrived = falling <= error + 1e-12 * abs(error)
    if not arrived.any():
        return math.inf
    at = int(arrived.argmax())
    if at == 0:
        return float(counts[0])
    return float(np.interp(error, falling[[at, at - 1]], counts[[at, at - 1]]))


def _resampling_weights(seeds: int) -> Floats:
    """(RESAMPLES, seeds): each row times a matrix is the mean of a resample of its rows."""
    return np.random.default_rng(0).multinomial(seeds, [1 / seeds] * seeds, RESAMPLES) / seeds


def _critical_value(seeds: int) -> float:
    """Student's t, times the factor by which a bootstrap understates a standard error."""
    return float(stdtrit(seeds - 1, (1 + CONFIDENCE) / 2)) * math.sqrt(seeds / (seeds - 1))
