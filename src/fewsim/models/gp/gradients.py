"""GPyTorch's Matérn kernel and normal density, with their gradients in closed form.

Autograd would go back through the Cholesky factorisation and through a dozen m × m temporaries.
"""

import math
import warnings
from typing import Any

import gpytorch
import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from linear_operator.utils.warnings import NumericalWarning
from scipy.linalg.blas import dsyr
from scipy.linalg.lapack import dpotri, dpotrs
from torch import Tensor

from fewsim.arrays import Floats


class Matern(gpytorch.kernels.MaternKernel):
    """k = p(r)·exp(-r), with r = √(2ν)·|(x - x′)/length| and p = 1, 1 + r or 1 + r + r²/3."""

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: object) -> Tensor:
        if diag:
            return x1.new_ones(len(x1))
        scale = math.sqrt(2 * self.nu) / self.lengthscale
        centre = x2.detach().mean(0)  # so that the squares cancel less
        second = (x2 - centre) * scale
        return _Matern.apply(second if x1 is x2 else (x1 - centre) * scale, second, self.nu)


class Normal(gpytorch.distributions.MultivariateNormal):
    """Its density comes from a Cholesky factor at any size; GPyTorch's own is rough above 800."""

    def log_prob(self, value: Tensor) -> Tensor:
        """For a dense covariance plus a diagonal one, as a likelihood leaves it."""
        signal, noise = self.lazy_covariance_matrix.linear_ops
        return _LogDensity.apply(signal.to_dense(), noise.diagonal(), value - self.loc)


def cholesky(matrix: Tensor, tries: int) -> Tensor:
    """The lower factor. Each further try adds ten times more to the diagonal, from 1e-8."""
    with warnings.catch_warnings(action="ignore", category=NumericalWarning):
        return psd_safe_cholesky(matrix, max_tries=tries)


def half_inverse(lower: Tensor) -> Floats:
    """The lower triangle of (L·Lᵀ)⁻¹, in a sixth of the operations of a solve."""
    return dpotri(lower.numpy(), lower=True)[0]


class _Matern(torch.autograd.Function):
    """Of points (n, d) and (m, d) in units of r. ∂k/∂z = slope·(z′ - z), slope = -k′(r)/r."""

    @staticmethod
    def forward(context: Any, first: Tensor, second: Tensor, smoothness: float) -> Tensor:
        squares = torch.addmm(second.square().sum(1), first, second.mT, alpha=-2)
        squares.add_(first.square().sum(1, keepdim=True)).clamp_(min=0)
        if first is second:
            squares.fill_diagonal_(0)
        distance = squares.sqrt_()
        decay = distance.neg().exp_()
        if smoothness == 0.5:
            kernel, slope = decay, torch.where(distance > 0, decay / distance, 0)
        elif smoothness == 1.5:
            kernel, slope = distance.add_(1).mul_(decay), decay
        else:
            slope = (distance + 1).mul_(decay).div_(3)
            kernel = distance.square_().mul_(decay).div_(3).add_(slope, alpha=3)
        context.save_for_backward(first, second, slope)
        return kernel

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        first, second, slope = context.saved_tensors
        pull = gradient * slope
        return (
            pull @ second - pull.sum(1)[:, None] * first,
            pull.mT @ first - pull.sum(0)[:, None] * second,
            None,
        )


class _LogDensity(torch.autograd.Function):
    """log N(y | 0, K), K = signal + diag(noise). With α = K⁻¹y, ∂K = (α·αᵀ - K⁻¹)/2 and ∂y = -α."""

    @staticmethod
    def forward(context: Any, signal: Tensor, noise: Tensor, values: Tensor) -> Tensor:
        covariance = signal.clone()
        covariance.diagonal().add_(noise)
        lower = cholesky(covariance.mT, tries=3)  # LAPACK's layout, without a transposition
        weights = torch.from_numpy(dpotrs(lower.numpy(), values.detach().numpy(), lower=True)[0])
        context.save_for_backward(lower, weights)
        surprise = values @ weights + len(values) * math.log(2 * math.pi)
        return -surprise / 2 - lower.diagonal().log().sum()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        lower, weights = context.saved_tensors
        # K is symmetric, so one triangle can carry the gradient of both.
        triangle = dsyr(-1.0, weights.numpy(), a=half_inverse(lower), lower=True, overwrite_a=True)
        of_covariance = torch.from_numpy(triangle.T).mul_(-gradient)
        of_noise = of_covariance.diagonal().div_(2).clone()
        return of_covariance, of_noise, -gradient * weights
