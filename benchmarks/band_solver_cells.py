"""Cells that try a band solver: the generator's own, thin features and extreme contrast."""

from collections.abc import Callable

import numpy as np

from fewsim.arrays import Array
from fewsim.photonics.cells import LevelSetCells

SIZE = 32
CONTRAST_RANGE = (10, 1000)


def _blobs(rng: np.random.Generator) -> Array:
    cell = LevelSetCells().draw(int(rng.integers(2**32)), 0).astype(float)
    return (cell - cell.min()) / np.ptp(cell)


def _veins(rng: np.random.Generator) -> Array:
    """The outline of blobs, one pixel wide."""
    inside = _blobs(rng) > 0.5
    return (inside != np.roll(inside, 1, axis=0)) | (inside != np.roll(inside, 1, axis=1))


def _rods(rng: np.random.Generator) -> Array:
    """One to five discs, 1 to 7 pixels across."""
    filled = np.zeros((SIZE, SIZE), dtype=bool)
    distance = np.hypot(*(np.indices(filled.shape) - SIZE // 2))
    for _ in range(rng.integers(1, 6)):
        filled |= np.roll(distance < rng.uniform(0.5, 4), rng.integers(SIZE, size=2), axis=(0, 1))
    return filled


def _walls(rng: np.random.Generator) -> Array:
    """Straight walls, whose symmetry makes bands touch and keeps modes from mixing."""
    wall = np.arange(SIZE) < rng.integers(1, 4)
    return wall[:, None] | (wall & (rng.random() < 0.5))


def _speckle(rng: np.random.Generator) -> Array:
    return rng.random((SIZE, SIZE)) < rng.uniform(0.02, 0.5)


SHAPES: dict[str, Callable[[np.random.Generator], Array]] = {
    "blobs": _blobs,
    "veins": _veins,
    "rods": _rods,
    "air veins": lambda rng: ~_veins(rng),
    "walls": _walls,
    "speckle": _speckle,
}
KINDS = ["generated", "blobs", "veins", "rods", "generated", "air veins", "walls", "speckle"]


def trial_cells(n: int, seed: int) -> tuple[list[str], Array]:
    """The kinds and permittivities (n, 32, 32). A shape's contrast is log-uniform."""
    kinds = [KINDS[index % len(KINDS)] for index in range(n)]
    cells = np.empty((n, SIZE, SIZE), dtype=np.float32)
    for index, kind in enumerate(kinds):
        rng = np.random.default_rng([seed, index])
        if kind == "generated":
            cells[index] = LevelSetCells().draw(seed, index)
        else:
            contrast = np.exp(rng.uniform(*np.log(CONTRAST_RANGE)))
            cells[index] = 1 + (contrast - 1) * SHAPES[kind](rng)
    return kinds, cells
