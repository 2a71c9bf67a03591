"""The exact Matérn GP as a surrogate."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fewsim.arrays import Array, Floats, Rows, State, pieces
from fewsim.errors import InputError
from fewsim.learning.contracts import Labels, Surrogate
from fewsim.learning.posterior import AffineLink, Posterior
from fewsim.models.gp.prior import Kernel, Prior
from fewsim.models.gp.solves import Factorisation, Projection
from fewsim.models.gp.warps import PowerLink, Warps, can_warp, signed_power
from fewsim.options import choice, number

MISFIT_SHARE = 0.6
"""Of the leave-one-out error, added to predictions: fitted hyperparameters are too sure of
themselves, most of all near the labels. A GP with a fixed noise is left as it is."""
THREADED_ENTRIES = 5_000_000
"""Below this many labels × rows, a second thread costs more than it gains."""


@dataclass
class GaussianProcess(Surrogate):
    """An exact GP on a feature table.

    The hyperparameters and scalings are refitted, warm-started, as the labels grow. In between,
    new labels extend the Cholesky factor and the pool's posterior exactly.

    Attributes:
        smoothness: The Matérn ν: 0.5, 1.5 or 2.5.
        per_feature: A length scale for each feature, in place of one for all.
        trend: Add a linear and a constant term, and learn the Matérn term's variance.
        hyperpriors: Log-normal priors on the hyperparameters, in place of maximum likelihood.
        warp: Learn power transforms of the inputs and of the target, where they keep one sign.
        noise: The noise variance of the standardised target, or None to learn it.
        standardise_inputs: Scale each feature by its own deviation over the pool. Otherwise all
            share one factor, which keeps the proportions of principal components.
        standardise_on_hidden_labels: Standardise the target over the whole pool, as Liu et al.
            (2024) do. No real campaign has those labels.
        target_unit: In place of standardising the target, only divide it by this.
        refit_growth: Refit once the labels have grown by this fraction, rounded down; 0 always.
    """

    smoothness: float = 1.5
    per_feature: bool = True
    trend: bool = True
    hyperpriors: bool = True
    warp: bool = True
    noise: float | None = None
    standardise_inputs: bool = True
    standardise_on_hidden_labels: bool = False
    target_unit: float | None = None
    refit_growth: float = 0.1

    def __post_init__(self) -> None:
        choice("model.smoothness", self.smoothness, 0.5, 1.5, 2.5)
        number("model.refit_growth", self.refit_growth, 0, 1)
        for name in ("noise", "target_unit"):
            if getattr(self, name) is not None:
                number(f"model.{name}", getattr(self, name), above=0)
        has_fixed_link = self.standardise_on_hidden_labels or self.target_unit
        if self.warp and (has_fixed_link or not self.standardise_inputs):
            raise InputError("model.warp brings its own scalings: set it to false to change them")
        self._labels: Labels | None = None
        self._fixed_link = AffineLink(0.0, self.target_unit) if self.target_unit else None
        self._pool: Array
        self._factorisation: Factorisation
        self._of_pool: tuple[Projection, Floats] | None

    @property
    def wants_hidden_labels(self) -> bool:
        return self.standardise_on_hidden_labels

    def reveal(self, target: Floats) -> None:
        self._fixed_link = AffineLink.standardising(target[np.isfinite(target)])

    def check(self, inputs: Array) -> None:
        if inputs.ndim != 2:
            raise InputError("a GP needs a table of features, not structures; choose features=…")

    def fit(self, inputs: Array, labels: Labels, rng: np.random.Generator) -> None:
        self.check(inputs)
        with _arithmetic(len(labels) * len(inputs)):
            if self._labels is None:
                self._prior = self._new_prior(inputs.shape[1])
            elif inputs is self._pool and self._can_extend(self._labels, labels):
                self._extend(labels, len(labels))
                return
            if self._prior.warps:
                self._fit_with_warps(self._prior.warps, inputs, labels)
            else:
                self._fit_without_warps(inputs, labels)
            self._factorise(inputs, labels, [len(labels)])
            self._misfit = 0.0
            if self.noise is None:
                errors = self._factorisation.left_out_errors()
                self._misfit = MISFIT_SHARE * errors.square().mean().item()

    def posterior(self, inputs: Array) -> Posterior:
        labelled = len(self._factorisation.inputs)
        with _arithmetic(labelled * len(inputs)):
            if inputs is not self._pool:
                projection, features = self._project(inputs, labelled)
            else:
                capacity = max(self._next_refit(), labelled)
                self._of_pool = self._of_pool or self._project(inputs, capacity)
                projection, features = self._of_pool
            projection.catch_up()

        def covariance(rows: Rows, few_rows: Rows) -> Floats:
            with _arithmetic(labelled * len(inputs)):
                return projection.covariance(rows, few_rows)

        return Posterior(
            mean=projection.mean.numpy()[:, None].copy(),
            variance=projection.variance.numpy().clip(min=0),
            covariance=covariance,
            noise=self._factorisation.noise,
            features=features,
            link=self._link,
            misfit=self._misfit,
        )

    def state(self) -> State:
        return {
            "hyperparameters": self._prior.hyperparameters,
            "powers": self._powers,
            "centre": self._centre,
            "spread": self._spread,
            "link": np.array([self._target_power, self._affine.offset, self._affine.scale]),
            "misfit": np.array([self._misfit]),
            "blocks": np.array(self._factorisation.ends),
        }

    def restore(self, inputs: Array, labels: Labels, state: State) -> None:
        self._prior = self._new_prior(inputs.shape[1])
        self._prior.assign(state["hyperparameters"])
        self._powers, self._centre, self._spread = state["powers"], state["centre"], state["spread"]
        self._target_power, offset, scale = state["link"].tolist()
        self._affine, self._misfit = AffineLink(offset, scale), state["misfit"].item()
        if self.standardise_on_hidden_labels:
            self._fixed_link = self._affine
        self._factorise(inputs, labels, state["blocks"].tolist())

    def _new_prior(self, dimensions: int) -> Prior:
        kernel = Kernel(dimensions, self.smoothness, self.per_feature, self.trend)
        return Prior(kernel, self.noise, self.hyperpriors, Warps() if self.warp else None)

    def _project(self, inputs: Array, capacity: int) -> tuple[Projection, Floats]:
        """The rows' posterior, which can follow up to `capacity` labels, and their features."""
        scaled, lengths = self._scaled(inputs), self._prior.kernel.matern.lengthscale
        features = scaled / lengths if self.per_feature else scaled
        return Projection(self._factorisation, scaled, capacity), features.numpy()

    def _next_refit(self) -> int:
        return math.floor(self._factorisation.ends[0] * (1 + self.refit_growth) + 1e-9)

    def _can_extend(self, known: Labels, labels: Labels) -> bool:
        suits_link = self._target_power == 1 or can_warp(labels.target)
        return labels.starts_with(known) and len(labels) < self._next_refit() and suits_link

    def _fit_with_warps(self, warps: Warps, inputs: Array, labels: Labels) -> None:
        warps.adapt(inputs, inputs[labels.rows], labels.target)
        self._prior.fit(warps, len(labels))
        input_powers, target_power = warps.powers()
        self._powers, self._target_power = input_powers.numpy(), target_power.item()
        self._centre, self._spread = (part.numpy() for part in warps.input_scaling()[1:])
        self._affine = AffineLink.standardising(signed_power(labels.target, self._target_power))

    def _fit_without_warps(self, inputs: Array, labels: Labels) -> None:
        variance = np.where(np.ptp(inputs, axis=0) > 0, inputs.var(axis=0, dtype=np.float64), 0.0)
        if not self.standardise_inputs:
            variance[:] = variance.mean()
        self._powers, self._target_power = np.ones(inputs.shape[1]), 1.0
        self._centre = inputs.mean(axis=0, dtype=np.float64)
        self._spread = np.sqrt(np.where(variance > 0, variance, 1))
        self._affine = self._fixed_link or AffineLink.standardising(labels.target)
        latent = torch.from_numpy(self._affine.latent(labels.target))
        data = self._scaled(inputs[labels.rows]), latent, torch.zeros(())
        self._prior.fit(lambda: data, len(labels))

    @property
    def _link(self) -> AffineLink | PowerLink:
        power = self._target_power
        return self._affine if power == 1 else PowerLink(power, self._affine)

    def _scaled(self, inputs: Array) -> Tensor:
        # In torch's own memory: the last bits of MKL's products depend on the alignment.
        scaled = torch.empty(inputs.shape, dtype=torch.float64)
        for piece in pieces(*inputs.shape):
            warped = signed_power(inputs[piece], self._powers) if self.warp else inputs[piece]
            scaled.numpy()[piece] = (warped - self._centre) / self._spread
        return scaled

    def _factorise(self, inputs: Array, labels: Labels, ends: list[int]) -> None:
        self._pool = inputs
        self._of_pool = None
        self._factorisation = Factorisation(self._prior.kernel, self._prior.noise, inputs.shape[1])
        for end in ends:
            with _arithmetic(end * len(inputs)):
                self._extend(labels, end)

    def _extend(self, labels: Labels, end: int) -> None:
        self._labels = labels
        block = slice(len(self._factorisation.inputs), end)
        if block.start < end:
            latent = torch.from_numpy(self._link.latent(labels.target[block]))
            self._factorisation.extend(self._scaled(self._pool[labels.rows[block]]), latent)


@contextmanager
def _arithmetic(entries: int) -> Iterator[None]:
    """No gradients, and one thread for a small problem."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if entries > THREADED_ENTRIES else 1)
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_num_threads(threads)
