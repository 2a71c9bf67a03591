"""Unit cells of square photonic crystals: drawing them, and checking a user's."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from fewsim import options
from fewsim.arrays import Array, Floats
from fewsim.errors import InputError
from fewsim.learning.contracts import Generator
from fewsim.learning.pool import Pool
from fewsim.parallel import parallel_map

CONVENTION = "values are relative permittivities on a square unit cell; axis 0 is x, axis 1 is y"
SAMPLES_PER_PIXEL = 4
"""Along each axis."""
MAX_RESOLUTION = 1024


def as_permittivity(cell: Array) -> Floats:
    """The cell (m, m) in double precision. Raises InputError unless it is a permittivity."""
    cell = np.asarray(cell)
    if cell.ndim != 2 or cell.shape[0] != cell.shape[1] or not cell.size:
        raise InputError(f"a photonic cell must be a square 2D grid, not of shape {cell.shape}")
    if cell.dtype.kind not in "biuf":
        raise InputError(f"the permittivity must be real, not {cell.dtype}")
    if (unfit := cell[~(np.isfinite(cell) & (cell > 0))]).size:
        raise InputError(f"the permittivity must be positive and finite, but a pixel is {unfit[0]}")
    return cell.astype(np.float64)


@dataclass
class LevelSetCells(Generator):
    """Two-tone cells cut from a random sum of nine plane waves.

    f(r) = Re Σ ρ_G·exp(iφ_G + 2πi G·r) over G in {-1, 0, 1}², with ρ ~ U(0, 1) and φ ~ U(0, 2π),
    is cut at its q-quantile, q ~ U(0.01, 0.99). Each side gets its own uniform permittivity, and
    a pixel holds the mean of 4 × 4 samples. A pool is the start of any larger one of its seed.

    Attributes:
        resolution: Pixels along each side.
        min_permittivity: The lower end of the range that each side draws from.
        max_permittivity: Its upper end.
    """

    revision: ClassVar[int | None] = 1

    resolution: int = 32
    min_permittivity: float = 1.0
    max_permittivity: float = 20.0

    def __post_init__(self) -> None:
        self.resolution = options.whole_number("resolution", self.resolution, 4, MAX_RESOLUTION)
        self.max_permittivity = options.number("max_permittivity", self.max_permittivity, above=0)
        self.min_permittivity = options.number(
            "min_permittivity", self.min_permittivity, above=0, most=self.max_permittivity
        )

    def reading(self) -> str:
        return CONVENTION

    def generate(self, n: int, seed: int) -> Pool:
        n, seed = options.whole_number("n", n, 1), options.whole_number("seed", seed, 0)
        cells = parallel_map(partial(self.draw, seed), range(n), "Drawing cells")
        return Pool.numbered(np.fromiter(cells, (np.float32, (self.resolution,) * 2), n))

    def draw(self, seed: int, index: int) -> Array:
        """The float32 permittivity (resolution, resolution) of one cell of this seed."""
        rng = np.random.default_rng([seed, index])
        amplitudes = rng.random((3, 3)) * np.exp(2j * np.pi * rng.random((3, 3)))
        quantile = rng.uniform(0.01, 0.99)
        below, above = rng.uniform(self.min_permittivity, self.max_permittivity, 2)

        samples = self.resolution * SAMPLES_PER_PIXEL
        waves = np.exp(2j * np.pi * np.outer((np.arange(samples) + 0.5) / samples, [-1, 0, 1]))
        along_x = waves @ amplitudes
        level = along_x.view(np.float64) @ waves.conj().view(np.float64).T  # the real part
        rank = int(quantile * (level.size - 1))
        is_above = level > np.partition(level.ravel(), rank)[rank]

        rows = is_above.reshape(-1, SAMPLES_PER_PIXEL, samples).sum(axis=1, dtype=np.uint8)
        weights = np.full(SAMPLES_PER_PIXEL, SAMPLES_PER_PIXEL**-2)
        fraction = (rows.reshape(-1, SAMPLES_PER_PIXEL) @ weights).reshape(self.resolution, -1)
        return (below + (above - below) * fraction).astype(np.float32)
