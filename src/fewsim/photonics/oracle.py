"""The band gap of a photonic cell as an oracle."""

from dataclasses import dataclass
from typing import ClassVar

from fewsim import options
from fewsim.arrays import Array
from fewsim.errors import InputError, SimulationError
from fewsim.learning.contracts import Solver
from fewsim.photonics.bands import PAPER_GRID, BandStructure
from fewsim.photonics.cells import CONVENTION
from fewsim.photonics.gaps import grid_edges, largest_gap, refined_edges


@dataclass
class TMBands(Solver):
    """The ten lowest TM bands of a square grid of permittivities.

    The values are `gap`, the largest of the nine gaps in percent or else 0, and `band1_min`,
    `band1_max`, ..., `band10_max` in 2πc/a.

    Attributes:
        k_grid: `refined` seeks each band's extremes over the whole zone. `paper` takes them on the
            paper's 25 × 25 points, which miss the zone's edge and so overstate the gaps.
    """

    revision: ClassVar[int | None] = 2

    k_grid: str = "refined"

    def __post_init__(self) -> None:
        self.k_grid = options.choice("k_grid", self.k_grid, "refined", "paper")

    def reading(self) -> str:
        return CONVENTION

    def simulate(self, structure: Array) -> dict[str, float]:
        try:
            bands = BandStructure(structure)
        except InputError as error:
            raise SimulationError(str(error)) from None
        minima, maxima = (
            grid_edges(bands, PAPER_GRID) if self.k_grid == "paper" else refined_edges(bands)
        )
        values = {"gap": float(largest_gap(minima, maxima))}
        for band, (low, high) in enumerate(zip(minima, maxima, strict=True), start=1):
            values |= {f"band{band}_min": float(low), f"band{band}_max": float(high)}
        return values
