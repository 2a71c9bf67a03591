"""The excitonic drift-diffusion oracle: short-circuit current and the J-V curve."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fewsim import options
from fewsim.arrays import Array
from fewsim.errors import InputError, SimulationError
from fewsim.learning.contracts import Solver
from fewsim.microstructure.phases import phase_indices
from fewsim.microstructure.solar.cell import Cell
from fewsim.microstructure.solar.device import Solution, steady_state
from fewsim.microstructure.solar.grid import CONVENTION, MAX_BAND_ENTRIES, Grid

MAX_PIXELS = 2**20
MAX_VOLTAGE = 5.0
VOLTAGE_STRIDE = 0.2
"""The farthest that a solve lies from the one that it starts from, in V."""
NO_CURRENT = 1e-6
"""In A/m². A smaller current is rounding error."""


@dataclass(kw_only=True)
class DriftDiffusion(Cell, Solver):
    """The steady current of a morphology under light, in A/m². See `Cell` for the materials.

    `jsc` is the current at the terminals at 0 V, or 0 if that runs backwards. `jsc_matched` is the
    smaller of two parts of it: the holes that leave through donor on the anode, and the electrons
    that leave through acceptor on the cathode.

    Attributes:
        matched_minority_mobility: The `minority_mobility` of the solve that gives `jsc_matched`.
        voltages: If any, the values also have `j_at_<voltage>V` for each, `voc` in V and
            `fill_factor`. These two are searched for, and do not depend on the list.
        tolerance: The relative imbalance of charge at which a solve ends.
        max_iterations: The steps after which a solve fails.
    """

    revision: ClassVar[int | None] = 1

    matched_minority_mobility: float = 1.0
    voltages: Sequence[float] = ()
    tolerance: float = 1e-3
    max_iterations: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        self.matched_minority_mobility = options.number(
            "matched_minority_mobility", self.matched_minority_mobility, above=0
        )
        self.voltages = tuple(
            options.number("voltages", voltage, -MAX_VOLTAGE, MAX_VOLTAGE)
            for voltage in options.items("voltages", self.voltages, or_single=True)
        )
        self.tolerance = options.number("tolerance", self.tolerance, 1e-9, 0.1)
        self.max_iterations = options.whole_number("max_iterations", self.max_iterations, 1)

    def reading(self) -> str:
        return f"{CONVENTION}; pixels of {self.pixel_size:g} nm"

    def simulate(self, structure: Array) -> dict[str, float]:
        short_circuit = self.solve(structure)
        values = {
            "jsc": _photocurrent(short_circuit.current),
            "jsc_matched": self.matched_current(structure, short_circuit),
        }
        if self.voltages:
            current = self._curve(structure, short_circuit)
            values |= _open_circuit_and_fill_factor(current, values["jsc"])
            values |= {f"j_at_{voltage:g}V": current(voltage) for voltage in self.voltages}
        return values

    def solve(
        self, structure: Array, voltage: float = 0.0, start: Solution | None = None
    ) -> Solution:
        """All fields at a forward bias in V. `start` is a solution at a nearby voltage."""
        acceptor = phase_indices(structure, 2) == 1
        band_entries = acceptor.size * Grid(acceptor.shape).bandwidth
        if acceptor.size > MAX_PIXELS or (acceptor.ndim == 3 and band_entries > MAX_BAND_ENTRIES):
            raise InputError(
                f"the shape {acceptor.shape} is too large for drift_diffusion, which takes about "
                "1024 x 1024 or 42 x 42 x 42 pixels: coarsen it and raise pixel_size"
            )
        return steady_state(self, acceptor, voltage, start, self.tolerance, self.max_iterations)

    def matched_current(self, structure: Array, short_circuit: Solution) -> float:
        """`jsc_matched`, given the result of `solve(structure)`."""
        solution = short_circuit
        if self.matched_minority_mobility != self.minority_mobility:
            solution = replace(self, minority_mobility=self.matched_minority_mobility).solve(
                structure
            )
        acceptor = phase_indices(structure, 2) == 1
        electrons = np.mean(solution.electron_current[0][0] * acceptor[0])
        holes = np.mean(solution.hole_current[0][-1] * ~acceptor[-1])
        return _photocurrent(float(min(electrons, holes)))

    def _curve(self, structure: Array, short_circuit: Solution) -> Callable[[float], float]:
        """J(V), walking to each voltage from the nearest one that is solved."""
        solved = {0.0: short_circuit}

        def current(voltage: float) -> float:
            nearest = min(solved, key=lambda known: abs(known - voltage))
            strides = math.ceil(abs(voltage - nearest) / VOLTAGE_STRIDE - 1e-9)
            solution = solved[nearest]
            for stop in np.linspace(nearest, voltage, strides + 1)[1:].tolist():
                solution = solved[stop] = self.solve(structure, stop, solution)
            return solution.current

        return current


def _photocurrent(current: float) -> float:
    return current if current > NO_CURRENT else 0.0


def _open_circuit_and_fill_factor(
    current: Callable[[float], float], jsc: float
) -> dict[str, float]:
    from scipy.optimize import brentq, minimize_scalar  # slow to load, and seldom needed

    if jsc == 0:
        return {"voc": 0.0, "fill_factor": 0.0}
    below = 0.0
    while current(above := below + VOLTAGE_STRIDE) > 0:
        below = above
        if below > MAX_VOLTAGE:
            raise SimulationError(f"the open-circuit voltage is above {MAX_VOLTAGE:g} V")
    voc = brentq(current, below, above, xtol=1e-6, rtol=1e-3)
    best = minimize_scalar(
        lambda voltage: -voltage * current(voltage), bounds=(0, voc), options={"xatol": voc / 50}
    )
    return {"voc": voc, "fill_factor": float(-best.fun / (voc * jsc)) if voc else 0.0}
