"""The latent Gaussian posterior that every model gives, and its link to the target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fewsim.arrays import Floats, Rows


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


@dataclass(frozen=True)
class AffineLink(Link):
    """target = offset + scale · latent."""

    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def standardising(cls, target: Floats) -> "AffineLink":
        """The link whose latent has mean 0 and deviation 1 on these values."""
        varies = np.ptp(target) > 0  # the deviation of equal values may be rounding noise
        return cls(float(target.mean()), float(target.std()) if varies else 1.0)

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
    """

    mean: Floats
    variance: Floats
    covariance: Callable[[Rows, Rows], Floats]
    noise: float
    features: Floats
    link: Link

    def target_mean(self) -> Floats:
        """The prediction (n,) in the target's units."""
        return self.link.mean(self.mean, self.variance)
