"""A target that is the largest of several smooth parts, or 0 if they are all negative."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from fewsim.arrays import Array, Floats
from fewsim.learning.posterior import NORMAL_MEAN_ERROR, Link

LEAST_DEVIATION = 1e-12
"""Of a latent, so that a row without variance divides by no zero."""
LEAST_WEIGHT = 1e-3
"""Samplers do not quite give up on a row that is predicted to be 0."""


@dataclass(frozen=True)
class ClippedMaximum(Link):
    """target = max(0, parts), with parts = offsets + scale · latents.

    The parts' errors are taken to move together. The largest part is then a Gaussian z, and the
    target max(0, z) has closed forms.

    Attributes:
        offsets: (outputs,).
        scale: One for all parts.
        spreads: Each part's deviation over the shared one (outputs,); by default 1.
    """

    offsets: Floats
    scale: float = 1.0
    spreads: Floats | None = None

    @classmethod
    def standardising(cls, target: Floats, parts: Floats) -> "ClippedMaximum":
        """For targets (m,) and their parts (m, outputs), each known on some row and else NaN."""
        offsets = np.nanmean(parts, axis=0)
        variance = max(np.nanmean((parts - offsets) ** 2), target.var() if np.ptp(target) else 0)
        return cls(offsets, math.sqrt(variance) or 1.0)

    def bounds(self, target: Floats, parts: Floats) -> Floats:
        """What the labels say of the latents, as (m, 3, outputs) for `within`.

        A known part is fixed, and no other exceeds the target. In a row with no known part, the
        largest part equals a positive target.
        """
        known = ~np.isnan(parts)
        lower, upper = np.where(known, parts, -np.inf), np.where(known, parts, target[:, None])
        is_reached = (target > 0) & ~known.any(1)
        largest = np.where(is_reached[:, None], upper, lower)
        return (np.stack([lower, upper, largest], axis=1) - self.offsets) / self.scale

    def mean(self, mean: Floats, variance: Floats) -> Floats:
        return _excess(*self.forecast(mean, variance))

    def std(self, mean: Floats, variance: Floats) -> Floats:
        centre, deviation = self.forecast(mean, variance)
        above, below = _excess(centre, deviation), _excess(-centre, deviation)
        # E[max(0, z)²] - above², in a form that does not cancel far above 0.
        return np.sqrt(np.maximum(deviation**2 * ndtr(centre / deviation) - above * below, 0))

    def quantile(self, mean: Floats, variance: Floats, level: float) -> Floats:
        centre, deviation = self.forecast(mean, variance)
        return np.maximum(centre + NormalDist().inv_cdf(level) * deviation, 0)

    def weight(self, mean: Floats, variance: Floats) -> Floats:
        """The target's mean squared slope: the chance that z is above 0, times its spread²."""
        centre, deviation = self.forecast(mean, variance)
        return np.maximum(ndtr(centre / deviation), LEAST_WEIGHT) * self._largest(mean)[1] ** 2

    def forecast(self, mean: Floats, variance: Floats, noise: float = 0.0) -> tuple[Floats, Floats]:
        """The mean and deviation of z."""
        centre, spread = self._largest(mean)
        return centre, self.scale * spread * np.maximum(np.sqrt(variance + noise), LEAST_DEVIATION)

    def is_censored(self, target: Floats) -> Array:
        return target <= 0

    def expected_error(self, mean: Floats, variance: Floats, mean_error: float) -> Floats:
        centre, deviation = self.forecast(mean, variance * (mean_error / NORMAL_MEAN_ERROR) ** 2)
        predicted = self.mean(mean, variance)
        return 2 * _excess(centre - predicted, deviation) - _excess(centre, deviation) + predicted

    def _largest(self, mean: Floats) -> tuple[Floats, Floats]:
        """The largest part (n,) and its spread (n,)."""
        parts = self.offsets + self.scale * mean
        which = parts.argmax(axis=1)
        spreads = np.ones(len(self.offsets)) if self.spreads is None else self.spreads
        return parts[np.arange(len(parts)), which], spreads[which]


def within(outputs: Tensor, bounds: Tensor) -> Tensor:
    """The latents nearest to `outputs` (m, outputs) that the labels allow.

    Args:
        outputs: A network's predictions.
        bounds: (m, 3, outputs): the lower and the upper bound of each latent, and the lower
            bound that holds instead for the latent of the largest part.
    """
    lower, upper, largest = bounds.unbind(1)
    excess = outputs - upper
    return outputs.clamp(torch.where(excess == excess.amax(1, keepdim=True), largest, lower), upper)


def _excess(centre: Floats, deviation: Floats) -> Floats:
    """E[max(0, z)] of z ~ N(centre, deviation²)."""
    reach = centre / deviation
    density = np.exp(-(reach**2) / 2) / math.sqrt(2 * math.pi)
    return np.maximum(centre * ndtr(reach) + deviation * density, 0)
