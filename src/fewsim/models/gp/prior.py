"""The GP's kernel, noise and hyperpriors in GPyTorch, and the fit of their parameters."""

import math
import warnings

import gpytorch
import numpy as np
import torch
from gpytorch.constraints import Positive
from linear_operator.utils.errors import NotPSDError
from linear_operator.utils.warnings import NumericalWarning
from scipy.optimize import minimize
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fewsim.arrays import Floats

LOG_REACH = 7.0
"""The logarithm of each hyperparameter stays this near to that of its median."""
NOISE_MEDIAN = 0.05
NOISE_FLOOR = 1e-8
"""Added to a learned noise variance, to keep the solves well conditioned."""
FEW_LABELS = 40
"""Up to here the likelihood has plateaus, so a fit also starts afresh from the medians."""


class Kernel(gpytorch.kernels.Kernel):
    """s²·Matérn(x, x') + Σ_j w_j²·x_j·x'_j + 1, or the Matérn term alone with s = 1."""

    def __init__(self, dimensions: int, smoothness: float, per_feature: bool, trend: bool) -> None:
        super().__init__()
        self.trend = trend
        self.matern = gpytorch.kernels.MaternKernel(
            nu=smoothness,
            ard_num_dims=dimensions if per_feature else None,
            lengthscale_constraint=Positive(transform=torch.exp, inv_transform=torch.log),
        )
        nn.init.constant_(self.matern.raw_lengthscale, math.log(2 * math.sqrt(dimensions)))
        if trend:
            self.log_scale = nn.Parameter(torch.zeros(1))
            self.log_weights = nn.Parameter(torch.full((dimensions,), -math.log(dimensions) / 2))

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: object) -> Tensor:
        matern = self.matern.forward(x1, x2, diag=diag)
        if not self.trend:
            return matern
        weighted = x1 * torch.exp(2 * self.log_weights)
        linear = (weighted * x2).sum(-1) if diag else weighted @ x2.mT
        return torch.exp(2 * self.log_scale) * matern + linear + 1


class Prior(gpytorch.models.ExactGP):
    """A zero-mean GP whose parameters are all logarithms, and start at their medians.

    Args:
        kernel: Over inputs of about unit variance.
        noise: The noise variance, or None to learn it.
        hyperpriors: Put a unit-variance normal prior on each logarithm.
    """

    def __init__(self, kernel: Kernel, noise: float | None, hyperpriors: bool) -> None:
        floor = NOISE_FLOOR if noise is None else noise / 2
        constraint = gpytorch.constraints.GreaterThan(floor, _squared_exp, _half_log)
        super().__init__(None, None, gpytorch.likelihoods.GaussianLikelihood(None, constraint))
        self.kernel = kernel
        self.double()
        self.likelihood.noise = torch.tensor(noise or NOISE_MEDIAN**2, dtype=torch.float64)
        self.likelihood.raw_noise.requires_grad_(noise is None)
        self._free = [parameter for parameter in self.parameters() if parameter.requires_grad]
        self._medians = self.hyperparameters
        if hyperpriors:
            normal = gpytorch.priors.NormalPrior(torch.from_numpy(self._medians), 1.0)
            self.register_prior("hyperprior", normal, _free_logarithms)

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))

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

    def fit(self, inputs: Tensor, target: Tensor) -> None:
        """Maximise the marginal likelihood times the hyperpriors by L-BFGS, from where they are."""
        self.set_train_data(inputs, target, strict=False)
        evidence = gpytorch.mlls.ExactMarginalLogLikelihood(self.likelihood, self)

        def loss_and_gradient(hyperparameters: Floats) -> tuple[float, Floats]:
            self.assign(hyperparameters)
            try:
                loss = -evidence(self.forward(inputs), target)
            except NotPSDError:
                return math.inf, np.zeros_like(hyperparameters)
            return loss.item(), parameters_to_vector(torch.autograd.grad(loss, self._free)).numpy()

        starts = [self.hyperparameters]
        if len(target) <= FEW_LABELS and not np.array_equal(starts[0], self._medians):
            starts.append(self._medians)
        bounds = np.add.outer(self._medians, [-LOG_REACH, LOG_REACH])
        options = {"maxiter": 100, "ftol": 1e-6, "gtol": 1e-4}
        # Above 800 rows GPyTorch would otherwise turn to iterative solves, which are far off.
        exact = gpytorch.settings.fast_computations(False, False, False)
        with exact, torch.enable_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore", NumericalWarning)
            fits = [
                minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options)
                for start in starts
            ]
        self.assign(min(fits, key=lambda fit: fit.fun).x)


def _free_logarithms(prior: Prior) -> Tensor:
    return parameters_to_vector(prior._free)


def _squared_exp(log_deviation: Tensor) -> Tensor:
    return torch.exp(2 * log_deviation)


def _half_log(variance: Tensor) -> Tensor:
    return torch.log(variance) / 2
