"""Newly drawn structures and tables, and the files that users keep them in."""

import math
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import savemat

from fewsim.arrays import Array, Floats
from fewsim.files.archive import save_pool
from fewsim.learning.pool import Pool
from fewsim.microstructure.composites import Composites
from fewsim.photonics.cells import LevelSetCells

Draw = Callable[[int, np.random.Generator], Array]

MOST_ORIGINALS = 1000
"""To save time, a larger pool is filled with shifted copies that have rows of another."""


def images(*shape: int) -> Draw:
    """Two-phase structures of this shape."""
    return lambda n, rng: _drawn(Composites(shape=shape, grain_size=(6, 19)), n, rng)


def cells(resolution: int) -> Draw:
    """Photonic cells."""
    return lambda n, rng: _drawn(LevelSetCells(resolution), n, rng)


def growing_images(count: int) -> Draw:
    """So many images with about n pixels each, in the proportions of 200 × 37."""

    def draw(n: int, rng: np.random.Generator) -> Array:
        scale = math.sqrt(n / (200 * 37))
        return images(round(200 * scale), round(37 * scale))(count, rng)

    return draw


def growing_cells(count: int) -> Draw:
    """So many cells with about n pixels each."""
    return lambda n, rng: cells(round(math.sqrt(n)))(count, rng)


def table(rows: int, columns: int, rng: np.random.Generator) -> Floats:
    """Positive features."""
    return rng.uniform(0, 2, (rows, columns))


def target(values: Array) -> Floats:
    """A smooth, positive function of the first eight numbers of each row or structure."""
    x = values.reshape(len(values), -1)[:, :8].astype(np.float64)
    x = 2 * x / x.max()
    return 3 + np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.3 * x[:, 3:].sum(axis=1)


def save_table(values: Floats, suffix: str, **more: Array) -> str:
    """Write a table with ids as pandas does, and return the file's name."""
    frame = pd.DataFrame(values).add_prefix("x").assign(**more).rename_axis("id").reset_index()
    write = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[suffix]
    write(f"table.{suffix}", index=False)
    return f"table.{suffix}"


def save_structures(structures: Array, suffix: str) -> str:
    """Write one file, or for images and text a folder of them, and return its name."""
    name = f"structures.{suffix}"
    if suffix == "npy":
        np.save(name, structures)
    elif suffix == "npz":
        save_pool(Path(name), Pool.numbered(structures))
    elif suffix == "h5":
        with h5py.File(name, "w") as file:
            file["structures"] = structures
    elif suffix == "mat":
        savemat(name, {"structures": structures, "ids": np.arange(len(structures))})
    else:
        Path(name := "structures").mkdir()
        for number, grid in enumerate(structures):
            path = Path(name, f"{number}.{suffix}")
            if suffix == "txt":
                digits = " ".join((grid + ord("0")).tobytes().decode())
                path.write_text(f"{grid.shape[1]} {grid.shape[0]}\n{digits}\n")
            else:
                Image.fromarray(255 * grid).save(path)
    return name


def _drawn(generator: Composites | LevelSetCells, n: int, rng: np.random.Generator) -> Array:
    originals = generator.generate(min(n, MOST_ORIGINALS), int(rng.integers(2**31))).values
    structures = np.resize(originals, (n, *originals.shape[1:]))
    for structure in structures[len(originals) :]:
        structure[:] = np.roll(structure, rng.integers(structure.shape[:2]), axis=(0, 1))
        rows = rng.integers(1, len(structure) // 2)
        structure[:rows] = originals[rng.integers(len(originals)), :rows]
    return structures
