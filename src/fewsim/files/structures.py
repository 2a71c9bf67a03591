"""Pools of structures in the user's files and folders."""

import hashlib
import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError, some_of
from fewsim.files import containers
from fewsim.files.archive import save_pool
from fewsim.files.atomic import atomic_path
from fewsim.files.grids import (
    IMAGE_SUFFIXES,
    TEXT_SUFFIXES,
    check_grid,
    holds_grid,
    map_npy,
    read_grid,
)
from fewsim.files.reading import MAX_ROWS, check_array_size, check_limit, reading
from fewsim.learning.pool import Pool
from fewsim.progress import progress

WHITES = (1, 255, 65535)
"""The values that stand for phase 1 beside a 0."""
CELLS_PER_BLOCK = 2**22

_CONTAINERS = {
    ".npz": containers.read_npz,
    ".h5": containers.read_hdf5,
    ".hdf5": containers.read_hdf5,
    ".hdf": containers.read_hdf5,
    ".mat": containers.read_mat,
}
_GRID_SUFFIXES = (".npy", *IMAGE_SUFFIXES, *TEXT_SUFFIXES)
_HARMLESS_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w.-]{0,98}[\w-])?", re.A)

log = logging.getLogger(__name__)


def read_structures(path: Path | str) -> Pool:
    """The structures (n, *grid) in a file or folder; two-phase ones are uint8 0 and 1."""
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path):
        if path.is_dir():
            return _read_files(_files_in(path))
        if suffix in _CONTAINERS:
            return _array_pool(*_CONTAINERS[suffix](path))
        if suffix == ".npy" and (array := map_npy(path)).ndim > 2:
            if array.ndim == 3 and len(set(array.shape)) == 1:
                log.info("%s is read as 2D structures; put a single 3D one in a folder", path)
            return _array_pool(array, None)
        if suffix in _GRID_SUFFIXES:
            return _read_files([path])
        suffixes = ", ".join([*_CONTAINERS, *_GRID_SUFFIXES])
        raise InputError(f"structures are read from a folder or from {suffixes}")


def describe_reading(pool: Pool) -> str:
    """One line on the count, shape, axes and values, for the user to check."""
    if pool.columns is not None:
        return f"{len(pool):,} rows of {len(pool.columns)} features: {some_of(pool.columns)}"
    grid = pool.values.shape[1:]
    names = ("pages", "rows", "columns")[-len(grid) :]
    axes = ", ".join(f"axis {axis}: {name}" for axis, name in enumerate(names))
    low, high = pool.values.min(), pool.values.max()
    values = f"values from {low:g} to {high:g}"
    if _holds_only(pool.values, 1):
        values = f"phases 0 (dark) and 1 (light), {pool.values.mean():.1%} of phase 1"
    count = f"{len(pool):,} structure{'s' * (len(pool) != 1)}"
    return f"{count} of {' x '.join(map(str, grid))} ({axes}); {values}"


def write_structures(pool: Pool, path: Path | str) -> None:
    """Write an .npz, or for any other name a folder with `file_name(id)`.npy for each id."""
    path = Path(path)
    if path.suffix.lower() == ".npz":
        save_pool(path, pool)
        return
    if path.suffix.lower() in (*_CONTAINERS, *_GRID_SUFFIXES) or path.is_file():
        raise InputError(f"{path}: structures are written to an .npz file or to a folder")
    for id_, structure in zip(pool.ids, pool.structures("a folder of .npy files"), strict=True):
        with atomic_path(path / f"{file_name(id_)}.npy") as draft:
            np.save(draft, structure, allow_pickle=False)


def file_name(id_: str) -> str:
    """A stem that is safe and distinct on any file system, even one that ignores letter case.

    A plain lower-case id is its own stem. Any other is spelled out in safe characters and
    followed by `~` and a hash, from which `read_structures` recovers it.
    """
    if _HARMLESS_NAME.fullmatch(id_) and id_ == id_.lower():
        return id_
    raw = id_.encode(errors="surrogatepass")
    spelled = re.sub(r"^-|[.~]", lambda mark: f"%{ord(mark[0]):X}", quote(raw, safe=""))
    return f"{spelled.replace('%', '+')[:200]}~{hashlib.sha256(raw).hexdigest()[:12]}"


def _id_of(path: Path) -> str:
    stem = os.fsencode(path.stem).decode(errors="replace")
    spelled = unquote(stem.rpartition("~")[0].replace("+", "%"))
    return spelled if file_name(spelled) == stem else stem.strip()


def _files_in(folder: Path) -> list[Path]:
    """The structure files in natural order, in which s2 comes before s10."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in _GRID_SUFFIXES and path.name[0] != "." and not path.is_dir()
    ]
    check_limit(len(paths), MAX_ROWS, "files")
    grids = sorted(filter(holds_grid, paths), key=_natural_key)
    if ignored := sorted(path.name for path in set(paths).difference(grids)):
        log.warning("%s: no structure in %s", folder, some_of(ignored))
    if not grids:
        raise InputError(f"the folder has no structures ({', '.join(_GRID_SUFFIXES)})")
    return grids


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", _id_of(path).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], path.name


def _read_files(paths: Sequence[Path]) -> Pool:
    values = _two_phases(paths)
    if values is None:
        values = _plain_values(paths)
    return _checked(Pool([_id_of(path) for path in paths], values))


def _grids(paths: Sequence[Path]) -> Iterator[tuple[Array, bool]]:
    shape = None
    with progress("Reading structures", len(paths)) as advance:
        for path in paths:
            with reading(path):
                grid, coloured = read_grid(path)
                if grid.shape != (shape := shape or grid.shape):
                    raise InputError(f"its shape is {grid.shape}, but {paths[0].name} has {shape}")
            yield grid, coloured
            advance(1)


def _two_phases(paths: Sequence[Path]) -> Array | None:
    """0 for dark and 1 for light, or None unless the files together show two phases."""
    levels = []
    is_image = [path.suffix.lower() in IMAGE_SUFFIXES for path in paths]
    has_images, may_be_ranked = any(is_image), all(is_image)
    for row, (grid, coloured) in enumerate(_grids(paths)):
        is_real = grid.dtype.kind == "f" and not coloured
        if is_real and not has_images:
            return None
        if not row:
            check_array_size((len(paths), *grid.shape), 1)
            phases = np.empty((len(paths), *grid.shape), np.uint8)
        low, high = grid.min().item(), grid.max().item()
        phases[row] = grid == high
        if not np.all(phases[row] | (grid == low)):
            if row and has_images:
                log.warning("%s has over two grey levels, so none is read as a phase", paths[row])
            return None
        levels.append((low, high))
        may_be_ranked &= not is_real
    highs = np.array(levels)[:, 1]
    distinct = np.unique(levels)
    if all(high in (0, *WHITES) and low in (0, high) for low, high in levels):
        phases[highs == 0] = 0
    elif may_be_ranked and len(distinct) == 2:
        log.info("Brightness %.0f is read as phase 0, and %.0f as phase 1", *distinct)
        phases[highs == distinct[0]] = 0
    else:
        return None
    return phases


def _plain_values(paths: Sequence[Path]) -> Array:
    for row, (grid, coloured) in enumerate(_grids(paths)):
        if coloured:
            raise InputError(
                f"{paths[row]}: colours are read as phases only if the images have exactly two "
                "among them; save them in black and white, or in grey"
            )
        if not row:
            check_array_size((len(paths), *grid.shape), grid.itemsize)
            values = np.empty((len(paths), *grid.shape), np.promote_types(grid.dtype, np.uint8))
        if (dtype := np.promote_types(values.dtype, grid.dtype)) != values.dtype:
            check_array_size(values.shape, dtype.itemsize)
            values[row:] = 0
            values = values.astype(dtype)
        values[row] = grid
    return values


def _array_pool(array: Array, ids: list[str] | None) -> Pool:
    if array.ndim == 2 and (ids is None or len(ids) == 1):
        array = array[None]
    if array.ndim < 3 or not len(array):
        raise InputError(f"structures need the shape (count, *grid), not {array.shape}")
    check_limit(len(array), MAX_ROWS, "structures")
    array = array.squeeze(tuple(axis for axis in range(1, array.ndim) if array.shape[axis] == 1))
    check_grid(array.shape[1:], array.dtype)
    if array.dtype == bool:
        array = array.view(np.uint8)
    if array.dtype.kind != "f":
        white = array.max()
        is_done = array.dtype == np.uint8 and white <= 1
        if not is_done and white in (0, *WHITES) and _holds_only(array, white):
            array = np.not_equal(array, 0, order="C").view(np.uint8)
    if not (array.flags.c_contiguous and array.dtype.isnative):
        array = np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
    return _checked(Pool.numbered(array) if ids is None else Pool(ids, array))


def _checked(pool: Pool) -> Pool:
    values = pool.values
    if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
        row = next(row for row, grid in enumerate(values) if not np.isfinite(grid).all())
        raise InputError(f"the structure {pool.ids[row]!r} holds NaN or infinity")
    return pool


def _holds_only(values: Array, white: int) -> bool:
    """Whether every value is 0 or `white`, found without a second array of the pool's size."""
    step = CELLS_PER_BLOCK // values[0].size + 1
    blocks = (values[start : start + step] for start in range(0, len(values), step))
    return all(np.all((block == 0) | (block == white)) for block in blocks)
