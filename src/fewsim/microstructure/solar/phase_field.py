"""Cahn-Hilliard dynamics of a batch of fields, each with its own adaptive step.

In pixel units, with no flux through any wall:

    ∂φ/∂τ = ∇²μ,  μ = ln(φ / (1 - φ)) + χ (1 - 2φ) - κ ∇²φ

A step is variable-step BDF2 in the cosine basis, where the finite-difference Laplacian is
diagonal. The bulk term is taken at the extrapolated field φ*, and S (φ - φ*) is added to μ to
keep long steps stable. The mean is the one coefficient that no step changes.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import torch
from torch import Tensor

from fewsim.errors import SimulationError

FIRST_STEP = 0.01
SHORTEST_STEP = 1e-9
MAX_STEP_GROWTH = 1.5
"""BDF2 is stable below 1 + √2."""
STABILISATION = 0.75
"""S over the largest curvature of the bulk energy: the least that is stable at any step."""
ENERGY_ROUNDING = 1e-15
"""The rounding error of the free energy per pixel, below which a change has no sign."""
UNIFORM = 1e-6
"""The standard deviation under which a field's step error is no longer relative."""


class CosineBasis:
    """The orthonormal type-II cosine transform of fields (batch, *shape).

    Dense matrices beat the FFT on sides of a few hundred pixels, the more so on prime ones.

    Attributes:
        eigenvalues: Those of minus the no-flux Laplacian, with the shape of a field.
    """

    def __init__(self, shape: Sequence[int], device: torch.device) -> None:
        self._matrices, eigenvalues = [], []
        for side in shape:
            index = torch.arange(side, dtype=torch.float64, device=device)
            wavenumber = math.pi * index / side
            matrix = torch.cos(torch.outer(wavenumber, index + 0.5))
            self._matrices.append(matrix / matrix.norm(dim=1, keepdim=True))
            eigenvalues.append(2 - 2 * torch.cos(wavenumber))
        self.eigenvalues = reduce(lambda sums, axis: sums[..., None] + axis, eigenvalues)

    def forward(self, fields: Tensor) -> Tensor:
        return _multiply_axes(fields, self._matrices)

    def inverse(self, coefficients: Tensor) -> Tensor:
        return _multiply_axes(coefficients, [matrix.T for matrix in self._matrices])


def _multiply_axes(fields: Tensor, matrices: Sequence[Tensor]) -> Tensor:
    shape = fields.shape
    for axis, matrix in enumerate(matrices[:-1], start=1):
        fields = matrix @ fields.reshape(shape[:axis].numel(), shape[axis], -1)
    return fields.reshape(shape) @ matrices[-1].T


@dataclass(frozen=True)
class Frame:
    """One run after an accepted step.

    Attributes:
        run: Its position in the batch.
        time: τ.
        field: The acceptor fraction φ of each pixel.
        energy: The free energy per pixel, in kT.
        snapshot: Whether this is one of the times asked for.
    """

    run: int
    time: float
    field: Tensor
    energy: float
    snapshot: bool


@dataclass
class _Clock:
    run: int
    stops: list[float]
    energy: float
    time: float = 0.0
    step: float = FIRST_STEP
    last_step: float = math.inf

    def next_step(self) -> float:
        """The step that reaches the next stop in equal parts."""
        if self.step < SHORTEST_STEP:
            raise SimulationError(f"the Cahn-Hilliard step vanished at time {self.time:g}")
        remaining = self.stops[0] - self.time
        # Whole ratios are common, and rounding, which differs between devices, must not tip them.
        return remaining / math.ceil(remaining / self.step * (1 - 1e-9))

    def advance(self, step: float) -> bool:
        """Move on, and say whether a stop is reached."""
        reached = step == self.stops[0] - self.time
        self.time = self.stops.pop(0) if reached else self.time + step
        self.last_step = step
        return reached


def evolve(
    start: Tensor,
    chi: Sequence[float],
    times: Sequence[Sequence[float]],
    kappa: float,
    tolerance: float,
) -> Iterator[Frame]:
    """Yield every accepted step of every run, on the device of `start`.

    A step that would raise the free energy or leave 0 < φ < 1 is taken again, shorter.

    Args:
        start: The fields (runs, *shape) at τ = 0, in float64.
        chi: Each run's Flory-Huggins parameter.
        times: Each run's snapshot times, positive and increasing. It ends at the last.
        kappa: The gradient energy coefficient, in pixels².
        tolerance: The distance |φ - φ*| that steps aim at, relative to |φ - mean|.
    """
    basis = CosineBasis(start.shape[1:], start.device)
    k2 = basis.eigenvalues
    grid_axes = tuple(range(1, start.ndim))

    def per_run(values: Sequence[float]) -> Tensor:
        return start.new_tensor(values).reshape(-1, *[1] * k2.ndim)

    def free_energy(field: Tensor, modes: Tensor, chis: Tensor) -> list[float]:
        donor = 1 - field
        bulk = field * (field.log() + chis * donor) + donor * donor.log()
        return bulk.addcmul_(modes.square(), k2, value=kappa / 2).mean(grid_axes).tolist()

    chis = per_run(chi)
    field, modes = start, basis.forward(start)
    field_change = mode_change = torch.zeros_like(start)
    energies = free_energy(field, modes, chis)
    clocks = [_Clock(run, list(stops), energies[run]) for run, stops in enumerate(times)]
    while clocks:
        steps = [clock.next_step() for clock in clocks]
        ratio = per_run([step / clock.last_step for step, clock in zip(steps, clocks, strict=True)])
        rate = (1 + 2 * ratio) / (1 + ratio) / per_run(steps)
        purest = torch.minimum(field.amin(grid_axes, True), 1 - field.amax(grid_axes, True))
        stabiliser = STABILISATION * (1 / (purest * (1 - purest)) - 2 * chis).clamp(min=0)

        guess = torch.addcmul(field, ratio, field_change).clamp_(purest / 2, 1 - purest / 2)
        bulk = basis.forward(guess.logit().addcmul_(chis, guess, value=-2))
        guess_modes = torch.addcmul(modes, ratio, mode_change)
        potential = bulk.addcmul_(k2, guess_modes, value=kappa)
        drift = (mode_change * (ratio / per_run(steps))).addcmul_(k2, potential)
        correction = drift.div_(torch.addcmul(rate, k2, stabiliser + kappa * k2))
        new_modes = guess_modes.sub_(correction)
        new_field = basis.inverse(new_modes)

        energies = free_energy(new_field, new_modes, chis)
        contrast = new_modes.flatten(1)[:, 1:].norm(dim=1) + UNIFORM * math.sqrt(k2.numel())
        errors = (correction.flatten(1).norm(dim=1) / contrast / tolerance).tolist()
        new_field_change, new_mode_change = new_field - field, new_modes - modes
        for row, clock in enumerate(clocks):
            step, energy, error = steps[row], energies[row], errors[row]
            if energy <= clock.energy + ENERGY_ROUNDING and error < 4:  # False for NaN
                clock.energy = energy
                clock.step = step / max(math.sqrt(error), 1 / MAX_STEP_GROWTH)
                reached = clock.advance(step)
                yield Frame(clock.run, clock.time, new_field[row], energy, reached)
            else:
                clock.step = step / 2
                new_field[row], new_field_change[row] = field[row], field_change[row]
                new_modes[row], new_mode_change[row] = modes[row], mode_change[row]
        state = [new_field, new_modes, new_field_change, new_mode_change, chis]
        running = [row for row, clock in enumerate(clocks) if clock.stops]
        if len(running) < len(clocks):
            clocks, state = [clocks[row] for row in running], [part[running] for part in state]
        field, modes, field_change, mode_change, chis = state
