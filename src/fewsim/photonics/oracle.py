"""The band gap of a photonic cell as an oracle."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError, SimulationError
from fewsim.learning.contracts import Solver
from fewsim.photonics.bands import frequencies
from fewsim.photonics.cells import CONVENTION, as_permittivity


@dataclass
class TMBands(Solver):
    """The extremes of the ten lowest TM bands, in 2πc/a, and the largest gap, in percent."""

    revision: ClassVar[int | None] = 1

    k_grid: str = "refined"

    def __post_init__(self) -> None:
        if self.k_grid not in ("refined", "paper"):
            raise InputError(f"k_grid must be 'refined' or 'paper', not {self.k_grid!r}")

    def convention(self) -> str:
        return CONVENTION

    def simulate(self, structure: Array) -> dict[str, float]:
        try:
            cell = as_permittivity(structure)
        except InputError as error:
            raise SimulationError(str(error)) from None
        axis = (np.arange(25) - 12) / (25 if self.k_grid == "paper" else 24)
        k = np.stack(np.meshgrid(axis, axis, indexing="ij"), -1).reshape(-1, 2)[312:]
        bands = frequencies(cell, k)
        low, high = bands.min(0), bands.max(0)
        values = {"gap": max(0.0, (200 * (low[1:] - high[:-1]) / (low[1:] + high[:-1])).max())}
        for band in range(10):
            values |= {f"band{band + 1}_min": low[band], f"band{band + 1}_max": high[band]}
        return values
