"""Power transforms of the inputs and the target, learned with the GP's other hyperparameters."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import torch
from torch import Tensor, nn

from fewsim.arrays import Array, Floats
from fewsim.learning.posterior import AffineLink, Link

LOWEST_POWER, HIGHEST_POWER = 0.1, 1.25
MEDIAN_POWER = 0.3
QUANTILES = np.linspace(0, 1, 66)
"""These of each column stand for the pool while its power is fitted."""

_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(9)
_MASSES /= _MASSES.sum()


def signed_power(values: Array, power: float | Floats) -> Floats:
    """sign(v)·|v|^power, which is increasing over all real numbers."""
    sizes = np.abs(values, dtype=np.float64)
    return np.copysign(np.power(sizes, power, out=sizes), values, out=sizes)


@dataclass(frozen=True)
class PowerLink(Link):
    """signed_power(target, power) = offset + scale · latent."""

    power: float
    affine: AffineLink

    def latent(self, target: Floats) -> Floats:
        """The latent values (n,) of targets (n,)."""
        return self.affine.latent(signed_power(target, self.power))

    def mean(self, mean: Floats, variance: Floats) -> Floats:
        return self._at(mean, variance, _NODES) @ _MASSES

    def std(self, mean: Floats, variance: Floats) -> Floats:
        targets = self._at(mean, variance, _NODES)
        return np.sqrt((targets - (targets @ _MASSES)[:, None]) ** 2 @ _MASSES)

    def quantile(self, mean: Floats, variance: Floats, level: float) -> Floats:
        return self._at(mean, variance, np.array([NormalDist().inv_cdf(level)]))[:, 0]

    def weight(self, mean: Floats, variance: Floats) -> Floats:
        """The squared slope of the target in the latent, at the mean."""
        warped = np.abs(self.affine.mean(mean, variance)) / abs(self.affine.offset)
        return np.maximum(warped, 1e-3) ** (2 / self.power - 2)

    def _at(self, mean: Floats, variance: Floats, deviations: Floats) -> Floats:
        centre, std = self.affine.mean(mean, variance), self.affine.std(mean, variance)
        return signed_power(centre[:, None] + np.outer(std, deviations), 1 / self.power)


class Warps(nn.Module):
    """A power for the input columns that keep one sign, and one for a target that does.

    Each parameter is the logit of its power within the range, counted from the median.
    """

    def __init__(self) -> None:
        super().__init__()
        self.input_logit = nn.Parameter(torch.zeros(1))
        self.target_logit = nn.Parameter(torch.zeros(1))
        self._pool: Array | None = None

    def adapt(self, pool: Array, labelled: Array, target: Floats) -> None:
        """Take the rows (m, d) and targets (m,) to be fitted, and the pool (n, d) around them."""
        quantiles = self._quantiles(pool)
        lowest, highest = quantiles[0], quantiles[-1]
        self._warped = torch.from_numpy((lowest >= 0) | (highest <= 0))
        self._varies = torch.from_numpy(highest > lowest)
        self._rows = torch.from_numpy(np.concatenate([quantiles, labelled]))
        self._target = torch.from_numpy(target.copy())
        self._warps_target = can_warp(target)

    def _quantiles(self, pool: Array) -> Floats:
        """(QUANTILES, d), found once for a pool. A sort is quicker than so many selections."""
        if pool is not self._pool:
            ranks, positions = QUANTILES * (len(pool) - 1), np.arange(len(pool))
            columns = [np.interp(ranks, positions, np.sort(column)) for column in pool.T]
            self._pool, self._pool_quantiles = pool, np.column_stack(columns)
        return self._pool_quantiles

    def powers(self) -> tuple[Tensor, Tensor]:
        """Of each input column (d,) and of the target (1,)."""
        target = _power(self.target_logit) if self._warps_target else torch.ones(1).double()
        return torch.where(self._warped, _power(self.input_logit), 1.0), target

    def input_scaling(self) -> tuple[Tensor, Tensor, Tensor]:
        """The labelled rows after their powers, with the pool's centre and spread (d,) there."""
        rows = _signed_power(self._rows, self.powers()[0])
        pool, labelled = rows[: len(QUANTILES)], rows[len(QUANTILES) :]
        variance = torch.where(self._varies, pool.var(0), 1.0)
        return labelled, pool.mean(0), variance.sqrt()

    def forward(self) -> tuple[Tensor, Tensor, Tensor]:
        """The standardised inputs and latents, and the mean log slope of latent in target."""
        labelled, centre, spread = self.input_scaling()
        inputs = (labelled - centre) / spread
        if not self._warps_target:
            latent = AffineLink.standardising(self._target.numpy()).latent(self._target.numpy())
            return inputs, torch.from_numpy(latent), torch.zeros(())
        power = self.powers()[1]
        relative = self._target / self._target.abs().log().mean().exp()
        warped = _signed_power(relative, power)
        deviation = warped.std(correction=0)
        # At a geometric mean of 1, the term (power - 1)·mean log|target| vanishes.
        return inputs, (warped - warped.mean()) / deviation, (power / deviation).log()[0]


def can_warp(target: Floats) -> bool:
    """Whether the targets vary and lie on one side of zero."""
    one_sided = target.min() > 0 or target.max() < 0
    return bool(one_sided and np.ptp(target) > 1e-9 * np.abs(target).max())


def _power(logit: Tensor) -> Tensor:
    median = math.log((MEDIAN_POWER - LOWEST_POWER) / (HIGHEST_POWER - MEDIAN_POWER))
    share = torch.sigmoid(median + logit)
    return LOWEST_POWER + (HIGHEST_POWER - LOWEST_POWER) * share


def _signed_power(values: Tensor, power: Tensor) -> Tensor:
    return values.sign() * values.abs() ** power
