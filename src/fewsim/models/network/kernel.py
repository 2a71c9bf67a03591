"""A Gaussian process that joins a network: with few labels it is the better of the two."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from fewsim.arrays import Array, Floats, Rows, pieces
from fewsim.learning.posterior import row_products

LENGTH = 3.0
"""The length scale, in typical distances of a standardised row from the pool's centre."""
ROUGHNESS = 0.02
"""The weight of an exponential kernel beside the Matérn 3/2 one, for a target with kinks."""
NOISES = torch.logspace(-7, 0, 15, dtype=torch.float64)
"""The noise variances to choose from, as shares of the prior variance."""
MISFIT_SHARE = 0.1
"""Of the leave-one-out error. Without it, rows near a label get intervals that are too narrow."""


class InvariantProcess:
    """Outputs that share the kernel mean_g (1 + ROUGHNESS + r)·exp(-r), r = |x - g·x′| / length.

    The mean is over a group of column permutations g. Each output's amplitude maximises its
    evidence, with one more label of unit variance that keeps it positive. The noise is that of the
    output with the least: the others' is taken for fine structure.

    Args:
        inputs: The labelled rows (m, d), standardised.
        latents: Their values (m, outputs).
        views: The group (k, d).

    Attributes:
        noise: The variance of a label about its latent.
        misfit: A share of the squared error, beyond noise, of predicting each label from the rest.
        spreads: Each output's deviation over the shared one (outputs,).
    """

    def __init__(self, inputs: Array, latents: Floats, views: Array) -> None:
        self.views = torch.tensor(views, dtype=torch.long)
        self.length = LENGTH * math.sqrt(inputs.shape[1])
        self.inputs = self._in_lengths(inputs)
        spectrum, basis = torch.linalg.eigh(self._kernel(self.inputs, self.inputs))
        along = basis.T @ torch.tensor(latents, dtype=torch.float64)
        variances = spectrum.clamp(min=0) + NOISES[:, None]
        amplitudes = (1 + variances.reciprocal() @ along.square()) / (1 + len(inputs))
        surprise = variances.log().sum(1, keepdim=True) + len(inputs) * amplitudes.log()
        best = surprise.argmin(0).min()
        self.amplitude = float(amplitudes[best].mean())
        self.noise = self.amplitude * float(NOISES[best])
        self.spreads = (amplitudes[best] / self.amplitude).sqrt().numpy()
        self.whitening = basis / variances[best].sqrt()
        self.whitened = along / variances[best].sqrt()[:, None]
        left_out = self.whitening @ self.whitened / self.whitening.square().sum(1, keepdim=True)
        self.misfit = MISFIT_SHARE * max(float(left_out.square().mean()) - self.noise, 0.0)

    def posterior(self, inputs: Array) -> tuple[Floats, Floats, Callable[[Rows, Rows], Floats]]:
        """The mean (n, outputs), variance (n,) and covariance of standardised rows (n, d)."""
        points = self._in_lengths(inputs)
        explained = self._kernel(points, self.inputs)
        for piece in explained.split(1024):
            piece.copy_(piece @ self.whitening)
        prior = sum(_matern((points - points[:, view]).norm(dim=1)) for view in self.views)
        variance = (prior / len(self.views) - explained.norm(dim=1).square()).clamp(min=0)

        def covariance(rows: Rows, few_rows: Rows) -> Floats:
            many, few = (torch.tensor(points.numpy()[some]) for some in (rows, few_rows))
            known = row_products(explained.numpy(), rows, few_rows)
            return self.amplitude * (self._kernel(many, few).numpy() - known)

        return (explained @ self.whitened).numpy(), self.amplitude * variance.numpy(), covariance

    def _in_lengths(self, inputs: Array) -> Tensor:
        return torch.from_numpy(inputs.astype(np.float64, order="C")) / self.length

    def _kernel(self, many: Tensor, few: Tensor) -> Tensor:
        """(len(many), len(few)), at unit amplitude."""
        moved = few[:, self.views].transpose(0, 1).flatten(0, 1)
        norms = moved.square().sum(1)
        kernel = many.new_empty(len(many), len(few))
        for rows in pieces(len(many), len(moved), least=32):
            piece, out = many[rows], kernel[rows]
            squares = torch.addmm(norms, piece, moved.T, alpha=-2)
            distances = squares.add_(piece.square().sum(1, keepdim=True)).clamp_(min=0).sqrt_()
            torch.mean(_matern(distances).view(len(piece), len(self.views), len(few)), 1, out=out)
        return kernel


def _matern(distances: Tensor) -> Tensor:
    """The kernel of one view. It overwrites the distances."""
    return (distances + (1 + ROUGHNESS)).mul_(distances.neg_().exp_())
