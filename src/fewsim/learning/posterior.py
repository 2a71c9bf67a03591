"""The latent Gaussian posterior that every model gives, and its link to the target."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from fewsim.arrays import Array, Floats, Rows, pieces

NORMAL_MEAN_ERROR = math.sqrt(2 / math.pi)
"""A Gaussian's mean absolute error, in standard deviations."""


def row_products(factor: Floats, rows: Rows, few_rows: Rows) -> Floats:
    """F[rows]·F[few_rows]ᵀ of a factor F (n, rank), such as that of a covariance F·Fᵀ."""
    few = factor[few_rows]
    if 4 * len(rows) > 3 * len(factor):  # cheaper than a copy of nearly all rows
        return (few @ factor.T).take(rows, axis=1).T
    products = np.empty((len(few_rows), len(rows)))
    for piece in pieces(len(rows), factor.shape[1]):
        products[:, piece] = few @ factor[rows[piece]].T
    return products.T


class Link(ABC):
    """Maps latent Gaussians, of `mean` (n, outputs) and `variance` (n,), to the target (n,)."""

    @abstractmethod
    def mean(self, mean: Floats, variance: Floats) -> Floats:
        """The prediction, in the target's units."""

    @abstractmethod
    def std(self, mean: Floats, variance: Floats) -> Floats:
        """Its standard deviation."""

    @abstractmethod
    def quantile(self, mean: Floats, variance: Floats, level: float) -> Floats:
        """Its quantile at 0 < level < 1."""

    def weight(self, mean: Floats, variance: Floats) -> Floats:
        """How much each row's latent variance matters to the target, up to a common factor."""
        return np.ones(len(mean))

    def forecast(self, mean: Floats, variance: Floats, noise: float = 0.0) -> tuple[Floats, Floats]:
        """The centre and deviation against which a label that is not censored is checked."""
        return self.mean(mean, variance), self.std(mean, variance + noise)

    def is_censored(self, target: Floats) -> Array:
        """Which of these labels (m,) only bound their latent."""
        return np.zeros(len(target), dtype=bool)

    def expected_error(self, mean: Floats, variance: Floats, mean_error: float) -> Floats:
        """The absolute error to expect, if forecasts are off by `mean_error` deviations."""
        return mean_error * self.std(mean, variance)


@dataclass(frozen=True)
class AffineLink(Link):
    """target = offset + scale · latent."""

    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def standardising(cls, target: Floats) -> "AffineLink":
        """The link whose latent has mean 0 and deviation 1 on these values."""
        if not np.ptp(target):  # the mean and deviation of equal values have rounding noise
            return cls(float(target[0]))
        return cls(float(target.mean()), float(target.std()))

    def latent(self, target: Floats) -> Floats:
        """The latent values (n,) of targets (n,)."""
        return (target - self.offset) / self.scale

    def mean(self, mean: Floats, variance: Floats) -> Floats:
        return self.offset + self.scale * mean[:, 0]

    def std(self, mean: Floats, variance: Floats) -> Floats:
        return self.scale * np.sqrt(variance)

    def quantile(self, mean: Floats, variance: Floats, level: float) -> Floats:
        return self.mean(mean, variance) + NormalDist().inv_cdf(level) * self.std(mean, variance)


@dataclass(frozen=True)
class Posterior:
    """A latent Gaussian over n rows. It never holds an n × n matrix.

    Attributes:
        mean: (n, outputs).
        variance: (n,), without noise; the outputs share it.
        covariance: (rows, few_rows) -> (len(rows), len(few_rows)), without noise.
        noise: The variance of an observation about its latent value; positive.
        features: (n, d), the space in which distances are taken.
        link: From the latent to the target.
        misfit: A variance for what the model cannot represent. It widens every prediction, but
            unlike noise it takes nothing from what a label says of its neighbours.
    """

    mean: Floats
    variance: Floats
    covariance: Callable[[Rows, Rows], Floats]
    noise: float
    features: Floats
    link: Link
    misfit: float = 0.0

    def take(self, rows: Rows) -> "Posterior":
        """The posterior over these rows alone."""
        return replace(
            self,
            mean=self.mean[rows],
            variance=self.variance[rows],
            covariance=lambda some, few: self.covariance(rows[some], rows[few]),
            features=self.features[rows],
        )

    def target_mean(self) -> Floats:
        """The prediction (n,) in the target's units."""
        return self.link.mean(self.mean, self.variance + self.misfit)

    def label_variance(self) -> Floats:
        """The latent variance (n,) of a new label."""
        return self.variance + self.misfit + self.noise

    def forecast(self) -> tuple[Floats, Floats]:
        """The centre (n,) and deviation (n,) against which a new label is checked."""
        return self.link.forecast(self.mean, self.variance + self.misfit, self.noise)
