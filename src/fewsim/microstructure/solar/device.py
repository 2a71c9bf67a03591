"""The steady state of a solar cell at one voltage.

Gummel's iteration with Anderson mixing solves most films in about ten cheap steps. Where trapped
space charge stalls it, Newton's method on all fields at once takes over.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.constants import e as CHARGE
from threadpoolctl import ThreadpoolController

from fewsim.arrays import Array, Floats
from fewsim.errors import SimulationError
from fewsim.microstructure.solar.cell import Cell
from fewsim.microstructure.solar.equations import Equations, Sweep
from fewsim.microstructure.solar.grid import Grid

GUMMEL_STEPS, ROWS_PER_GUMMEL_STEP, NEWTON_STEPS = 15, 20, 20
"""Gummel's steps are tens of times cheaper than Newton's. A film gets the first number of them, and
a thick one more, as long as the last number is left for Newton's method."""
NEWTON_MAX_PIXELS = 300_000
NEWTON_MAX_SECTION = 600
"""Larger films, or ones with more pixels across, keep to Gummel: Newton would take gigabytes."""
NEARLY_LINEAR = 2.0
"""The largest change of a state, in kT, that Anderson mixing learns from or adds."""
SETTLED = 10.0
"""The largest change of a converged state, in kT, over the tolerance."""
LEAST_CURRENT = 0.01
"""The share of the gross generation under which the tolerance is no longer relative."""

_LIBRARIES = ThreadpoolController()  # once, since finding them takes as long as a small solve


@dataclass(frozen=True)
class Solution:
    """The fields on the pixels. Photocurrent, from the cathode to the anode, is positive.

    Attributes:
        voltage: In V.
        potential: In V.
        electrons: Per m³, as are `holes` and `excitons`.
        net_generation: kd X - R, per m³ and second.
        electron_current: Per axis, the current density through each face in A/m², as is
            `hole_current`. Axis 0 includes the electrodes' faces; the side walls are left out.
        iterations: The steps that it took.
    """

    voltage: float
    potential: Floats
    electrons: Floats
    holes: Floats
    excitons: Floats
    net_generation: Floats
    electron_current: list[Floats]
    hole_current: list[Floats]
    iterations: int

    @property
    def row_currents(self) -> Floats:
        """The mean current density (rows + 1,) between rows, from the cathode to the anode."""
        through = self.electron_current[0] + self.hole_current[0]
        return through.reshape(len(through), -1).mean(axis=1)

    @property
    def current(self) -> float:
        """The current density at the terminals, in A/m²."""
        return float(self.row_currents.mean())


def steady_state(
    cell: Cell,
    acceptor: Array,
    voltage: float,
    start: Solution | None,
    tolerance: float,
    max_iterations: int,
) -> Solution:
    """Solve the film whose acceptor pixels are True, from a nearby solution if there is one.

    Raises:
        SimulationError: If the iteration breaks down or has not converged in time.
    """
    mixer = _AndersonMixer()
    for_thickness = min(len(acceptor) // ROWS_PER_GUMMEL_STEP, max_iterations - NEWTON_STEPS)
    section = Grid(acceptor.shape).bandwidth
    newton_fits = acceptor.size <= NEWTON_MAX_PIXELS and section <= NEWTON_MAX_SECTION
    failure = f"no steady state at {voltage:g} V"
    # More threads only spin on matrices with so narrow a band.
    with _LIBRARIES.limit(limits=1, user_api="blas"), np.errstate(all="raise", under="ignore"):
        try:
            equations = Equations(cell, acceptor, voltage)
            state = _dark(equations, voltage) if start is None else _near(equations, voltage, start)
            for iteration in range(1, max_iterations + 1):
                sweep = equations.sweep(state)
                stepped = equations.poisson_step(sweep.state)
                settled = np.abs(stepped - state).max() < SETTLED * tolerance
                if settled and _is_balanced(equations, sweep, tolerance):
                    return _solution(equations, voltage, sweep, iteration)
                gummel = iteration < max(GUMMEL_STEPS, for_thickness) or not newton_fits
                state = mixer.mix(state, stepped) if gummel else equations.coupled_step(sweep)
        except (ArithmeticError, np.linalg.LinAlgError, RuntimeError) as error:
            raise SimulationError(f"{failure}: the iteration broke down ({error})") from None
    raise SimulationError(f"{failure} within max_iterations={max_iterations}")


def _is_balanced(equations: Equations, sweep: Sweep, tolerance: float) -> bool:
    """Whether all three continuity equations were solved with the same recombination."""
    recombination = equations.recombination(sweep.state)
    dissociating = (sweep.dissociation * sweep.excitons).sum()
    gross = dissociating + equations.thermal_generation.sum()
    net = max(abs(dissociating - recombination.sum()), LEAST_CURRENT * gross)
    unexcited = recombination.clip(min=0) - sweep.excited
    return bool(max(np.abs(sweep.unmet).sum(), abs(unexcited.sum())) <= tolerance * net)


def _straight_line(shape: tuple[int, ...]) -> Floats:
    """From 1 on the cathode to -1 on the anode, shaped to broadcast."""
    rows, *others = shape
    return (1 - (2 * np.arange(rows) + 1) / rows).reshape(rows, *[1] * len(others))


def _dark(equations: Equations, voltage: float) -> Floats:
    """A first state: one column of donor without light, repeated."""
    shape = equations.grid.shape
    line = _straight_line(shape)
    column = Equations(equations.cell, np.zeros(line.shape, bool), voltage)
    half_bias = np.full_like(line, voltage / (2 * equations.cell.thermal_voltage))
    state = np.stack([line * column.electrode_potentials[0], half_bias, half_bias])
    for _ in range(12):
        state = column.poisson_step(state)
    return np.broadcast_to(state, (3, *shape))


def _near(equations: Equations, voltage: float, other: Solution) -> Floats:
    """The densities of another solution, with the change of voltage spread over the film."""
    shift = (other.voltage - voltage) / 2 * _straight_line(equations.grid.shape)
    psi = (other.potential + shift) / equations.cell.thermal_voltage
    log_n, log_p = np.log(np.stack([other.electrons, other.holes]) / equations.intrinsic)
    return np.stack([psi, log_n - psi, log_p + psi])


def _solution(equations: Equations, voltage: float, sweep: Sweep, iterations: int) -> Solution:
    electrons, holes = equations.densities(sweep.state)
    to_current = CHARGE * equations.film.spacing
    return Solution(
        voltage=voltage,
        potential=sweep.state[0] * equations.cell.thermal_voltage,
        electrons=electrons,
        holes=holes,
        excitons=sweep.excitons,
        net_generation=sweep.dissociation * sweep.excitons - equations.recombination(sweep.state),
        electron_current=[-to_current * flux for flux in sweep.electrons.fluxes],
        hole_current=[to_current * flux for flux in sweep.holes.fluxes],
        iterations=iterations,
    )


class _AndersonMixer:
    """Combines the last steps into the state whose next change is least, in a linear model."""

    def __init__(self) -> None:
        self._changes: deque[Floats] = deque(maxlen=GUMMEL_STEPS)
        self._results: deque[Floats] = deque(maxlen=GUMMEL_STEPS)

    def mix(self, state: Floats, stepped: Floats) -> Floats:
        change = (stepped - state).ravel()
        if np.abs(change).max() > NEARLY_LINEAR:
            self._changes.clear()
            self._results.clear()
            return stepped
        self._changes.append(change)
        self._results.append(stepped)
        if len(self._changes) == 1:
            return stepped
        differences = np.diff(self._changes, axis=0)
        weights = np.linalg.lstsq(differences @ differences.T, differences @ change, 1e-12)[0]
        extra = np.tensordot(weights, np.diff(self._results, axis=0), 1)
        return stepped - extra / max(1, np.abs(extra).max() / NEARLY_LINEAR)
