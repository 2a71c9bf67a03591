"""Linear layers with Gaussian weights, whose loss and variance need no sampling.

With φ = (features, 1) and weights w ~ N(μ, L·Lᵀ), the output is N(μ·φ, |φ·L|²). Several outputs
each have their own μ and share L; their loss is the mean of theirs.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewsim.models.network.backbones import Shape

NOISE_FLOOR = 1e-6
"""A variational layer's least noise variance, as a share of the targets' variance."""
RIDGE = 1e-3
"""The exact layer's noise over its prior variance of a typical labelled row."""
MISFIT = 0.4
"""The exact layer's noise at one label, as a share of the targets' variance."""


def with_bias(features: Tensor) -> Tensor:
    """φ (..., width + 1) of features (..., width)."""
    return functional.pad(features, (0, 1), value=1.0)


class LastLayer(nn.Module, ABC):
    """Gaussian outputs of features (..., width). `outputs` is () for a single one, or (k,).

    Attributes:
        location: μ (width + 1, *outputs), the bias last.
        noise: The variance of a label about the output, set by `settle`.
    """

    noise: Tensor

    def __init__(self, location: Tensor) -> None:
        super().__init__()
        self.location = nn.Parameter(location)
        self.register_buffer("noise", torch.ones((), dtype=torch.float64))

    def forward(self, features: Tensor) -> Tensor:
        """The mean (..., *outputs)."""
        location = self.location.to(features.dtype)
        return features @ location[:-1] + location[-1]

    def variance(self, features: Tensor) -> Tensor:
        """The variance (...,), without noise."""
        return self.factor(features).square().sum(-1)

    @abstractmethod
    def factor(self, features: Tensor) -> Tensor:
        """φ·L (..., width + 1): the covariance of two rows is the dot product of theirs."""

    @abstractmethod
    def loss(self, features: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """The training loss of a batch whose rows have `weights` (batch,) that sum to 1."""

    @abstractmethod
    def settle(self, features: Tensor, targets: Tensor) -> None:
        """Set what training leaves open, from all labelled rows in double precision."""


class VariationalLastLayer(LastLayer):
    """Learns μ and L with the backbone, under a standard normal prior.

    The loss is E[(y - w·φ)²] + KL = (y - μ·φ)² + |φ·L|² + KL, with diag(L) = softplus(ρ).

    Args:
        width: The number of features.
        kl_reduction: "sum" is the KL divergence; "mean" divides the weights' part by `width`.
        outputs: The shape of one row's output.
    """

    def __init__(self, width: int, kl_reduction: str = "mean", outputs: Shape = ()) -> None:
        super().__init__(0.1 * torch.randn(width + 1, *outputs))
        self.rho = nn.Parameter(0.1 * torch.randn(width + 1) - 3)
        self.kl_divisor = {"sum": 1, "mean": width}[kl_reduction]

    @abstractmethod
    def marginal_variances(self) -> Tensor:
        """diag(L·Lᵀ) (width + 1,)."""

    def kl(self) -> Tensor:
        """KL(N(μ, L·Lᵀ) ‖ N(0, I)), reduced."""
        terms = (self.marginal_variances() + _over_outputs(self.location.square()) - 1) / 2
        terms = terms - functional.softplus(self.rho).log()
        return terms[:-1].sum() / self.kl_divisor + terms[-1]

    def expected_squared_error(self, features: Tensor, targets: Tensor) -> Tensor:
        """E[(y - w·φ)²] (batch,)."""
        return _over_outputs((targets - self(features)).square()) + self.variance(features)

    def loss(self, features: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        return (weights * self.expected_squared_error(features, targets)).sum() + self.kl()

    def settle(self, features: Tensor, targets: Tensor) -> None:
        """The noise is the mean squared training error."""
        error = functional.mse_loss(self(features), targets)
        self.noise.copy_(error.clamp(min=NOISE_FLOOR * _spread(targets)))


class MeanFieldLastLayer(VariationalLastLayer):
    """Independent weights: L is diagonal."""

    def factor(self, features: Tensor) -> Tensor:
        return with_bias(features) * functional.softplus(self.rho)

    def marginal_variances(self) -> Tensor:
        return functional.softplus(self.rho).square()


class FullCovarianceLastLayer(VariationalLastLayer):
    """Correlated weights: L is lower triangular, and starts diagonal."""

    def __init__(self, width: int, kl_reduction: str = "mean", outputs: Shape = ()) -> None:
        super().__init__(width, kl_reduction, outputs)
        self.lower = nn.Parameter(torch.zeros(width + 1, width + 1))

    def root(self) -> Tensor:
        """L (width + 1, width + 1)."""
        return self.lower.tril(-1) + torch.diag(functional.softplus(self.rho))

    def factor(self, features: Tensor) -> Tensor:
        return with_bias(features) @ self.root().to(features.dtype)

    def marginal_variances(self) -> Tensor:
        return self.root().square().sum(1)


class ExactLastLayer(LastLayer):
    """Bayesian linear regression on the learned features.

    Training finds μ under the Huber loss. `settle` then sets L·Lᵀ = σ²·(ΦᵀΦ + λ·I)⁻¹, with
    λ = RIDGE·mean |φ|² and σ² = training MSE + MISFIT·var(y)/√n.

    The evidence cannot choose σ²: the features were fitted to the same labels, so it finds no
    noise and gives intervals that are up to 50 times too narrow.
    """

    root: Tensor

    def __init__(self, width: int, outputs: Shape = ()) -> None:
        super().__init__(torch.zeros(width + 1, *outputs))
        self.register_buffer("root", torch.eye(width + 1, dtype=torch.float64))

    def factor(self, features: Tensor) -> Tensor:
        return with_bias(features) @ self.root.to(features.dtype)

    def loss(self, features: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        losses = functional.huber_loss(self(features), targets, reduction="none")
        return (weights * _over_outputs(losses)).sum()

    def settle(self, features: Tensor, targets: Tensor) -> None:
        design = with_bias(features)
        spectrum, basis = torch.linalg.eigh(design.T @ design)
        ridge = RIDGE * design.square().sum(1).mean()
        misfit = MISFIT * _spread(targets) / len(targets) ** 0.5
        self.noise.copy_(functional.mse_loss(self(features), targets) + misfit)
        self.root.copy_(basis * (self.noise / (spectrum + ridge)).sqrt())


def _over_outputs(values: Tensor) -> Tensor:
    """The mean (n,) of values (n, *outputs)."""
    return values if values.ndim == 1 else values.mean(1)


def _spread(targets: Tensor) -> float:
    """The variance of the targets, or 1 if they are all equal."""
    return targets.var(correction=0).item() or 1.0
