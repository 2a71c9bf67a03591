"""The GP's kernel, noise and hyperpriors in GPyTorch, and the fit of their parameters."""

import math
from collections.abc import Callable
from functools import partial

import gpytorch
import numpy as np
import torch
from gpytorch.constraints import Positive
from linear_operator import to_linear_operator
from linear_operator.utils.errors import NotPSDError
from scipy.optimize import minimize
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fewsim.arrays import Floats
from fewsim.models.gp.gradients import Matern, Normal
from fewsim.models.gp.warps import Warps

LOG_REACH = 8.0
"""The logarithm of each hyperparameter stays this near to that of its median."""
LENGTH_MEDIAN, LENGTH_LOG_DEVIATION = 7.5, 2.0
"""The median is this times √d. Long and uncertain: most features matter little, and a few a lot."""
WEIGHT_MEDIAN = 0.37
"""Of each linear term, over √d."""
NOISE_MEDIAN = 0.05
NOISE_FLOOR = 1e-8
"""Added to a learned noise variance, to keep the solves well conditioned."""
FEW_LABELS = 40
"""Up to here the optimum jumps about, so a fit does not rely on the last one."""
SCAN = (-4.5, -3.0, -1.5, 0.0)
"""Shifts of all logarithms, among which a fit without hyperpriors looks for its start."""


class Kernel(gpytorch.kernels.Kernel):
    """s²·Matérn(x, x') + Σ_j w_j²·x_j·x'_j + 1, or the Matérn term alone with s = 1."""

    def __init__(self, dimensions: int, smoothness: float, per_feature: bool, trend: bool) -> None:
        super().__init__()
        self.trend = trend
        self.matern = Matern(
            nu=smoothness,
            ard_num_dims=dimensions if per_feature else None,
            lengthscale_constraint=Positive(transform=torch.exp, inv_transform=torch.log),
        )
        nn.init.constant_(
            self.matern.raw_lengthscale, math.log(LENGTH_MEDIAN * math.sqrt(dimensions))
        )
        if trend:
            self.log_scale = nn.Parameter(torch.zeros(1))
            log_weight = math.log(WEIGHT_MEDIAN / math.sqrt(dimensions))
            self.log_weights = nn.Parameter(torch.full((dimensions,), log_weight))

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: object) -> Tensor:
        matern = self.matern.forward(x1, x2, diag=diag)
        if not self.trend:
            return matern
        weighted, signal = x2 * torch.exp(2 * self.log_weights), torch.exp(2 * self.log_scale)
        if diag:
            return signal * matern + (x1 * weighted).sum(-1) + 1
        return (signal * matern).addmm_(x1, weighted.mT).add_(1)


class Prior(gpytorch.models.ExactGP):
    """A zero-mean GP whose parameters are all logarithms, and start at their medians.

    Args:
        kernel: Over inputs of about unit variance.
        noise: The noise variance, or None to learn it.
        hyperpriors: Put a normal prior on each logarithm, of deviation 1 but for the lengths.
        warps: Power transforms whose parameters are fitted along with the rest.
    """

    def __init__(
        self, kernel: Kernel, noise: float | None, hyperpriors: bool, warps: Warps | None
    ) -> None:
        floor = NOISE_FLOOR if noise is None else noise / 2
        constraint = gpytorch.constraints.GreaterThan(floor, _squared_exp, _half_log)
        super().__init__(None, None, gpytorch.likelihoods.GaussianLikelihood(None, constraint))
        self.kernel, self.warps = kernel, warps
        self.double()
        self.likelihood.noise = torch.tensor(noise or NOISE_MEDIAN**2, dtype=torch.float64)
        self.likelihood.raw_noise.requires_grad_(noise is None)
        self._free = [parameter for parameter in self.parameters() if parameter.requires_grad]
        self._medians = self.hyperparameters
        self._has_hyperpriors = hyperpriors
        if hyperpriors:
            lengths = kernel.matern.raw_lengthscale
            deviations = parameters_to_vector(
                torch.full_like(free, LENGTH_LOG_DEVIATION if free is lengths else 1.0)
                for free in self._free
            )
            normal = gpytorch.priors.NormalPrior(torch.from_numpy(self._medians), deviations)
            self.register_prior("hyperprior", normal, _free_logarithms)

    def forward(self, x: Tensor) -> Normal:
        return Normal(x.new_zeros(len(x)), to_linear_operator(self.kernel.forward(x, x)))

    @property
    def noise(self) -> float:
        """The noise variance."""
        return self.likelihood.noise.item()

    @property
    def hyperparameters(self) -> Floats:
        """The logarithms that are fitted, as one vector."""
        return _free_logarithms(self).detach().numpy().copy()

    def assign(self, hyperparameters: Floats) -> None:
        """Take these logarithms."""
        vector_to_parameters(torch.tensor(hyperparameters), self._free)

    def fit(self, data: Callable[[], tuple[Tensor, Tensor, Tensor]], labels: int) -> None:
        """Maximise the marginal likelihood times the hyperpriors by L-BFGS, from where they are.

        Args:
            data: Gives the inputs (m, d), the latents (m,) and their mean log slope in the target.
            labels: m.
        """
        evidence = gpytorch.mlls.ExactMarginalLogLikelihood(self.likelihood, self)

        def loss(hyperparameters: Floats) -> Tensor:
            self.assign(hyperparameters)
            inputs, latent, log_slope = data()
            try:
                return -evidence(self.forward(inputs), latent) - log_slope
            except NotPSDError:
                return math.inf + 0 * _free_logarithms(self).sum()

        with torch.no_grad():
            self.assign(self._minimum(loss, labels))

    def _minimum(self, loss: Callable[[Floats], Tensor], labels: int) -> Floats:
        """Descend from the last optimum and, where that cannot be trusted, from a fresh start."""
        last, medians = self.hyperparameters, self._medians

        @torch.enable_grad()
        def loss_and_gradient(hyperparameters: Floats) -> tuple[float, Floats]:
            value = loss(hyperparameters)
            gradients = torch.autograd.grad(value, self._free, materialize_grads=True)
            return value.item(), parameters_to_vector(gradients).numpy()

        descend = partial(
            minimize,
            loss_and_gradient,
            jac=True,
            bounds=np.add.outer(medians, [-LOG_REACH, LOG_REACH]),
            options={"maxiter": 100, "ftol": 1e-6, "gtol": 1e-4},
        )
        fits = [] if np.array_equal(last, medians) else [descend(last)]
        is_unsure = not fits or labels <= FEW_LABELS
        if self._has_hyperpriors:
            fits += [descend(medians)] if is_unsure else []
        # The bare likelihood is flat at short length scales: a step that lands there is stuck.
        elif is_unsure or (fits[0].x - medians).min() < SCAN[0]:
            lowest, shift = min((loss(medians + shift).item(), shift) for shift in SCAN)
            if not fits or lowest < fits[0].fun:
                fits.append(descend(medians + shift))
        return min(fits, key=lambda fit: fit.fun).x


def _free_logarithms(prior: Prior) -> Tensor:
    return parameters_to_vector(prior._free)


def _squared_exp(log_deviation: Tensor) -> Tensor:
    return torch.exp(2 * log_deviation)


def _half_log(variance: Tensor) -> Tensor:
    return torch.log(variance) / 2
