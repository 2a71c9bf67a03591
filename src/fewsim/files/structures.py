"""Pools of structures in the user's files and folders."""

import logging
from pathlib import Path

import numpy as np

from fewsim.arrays import Array, blocks
from fewsim.errors import InputError, some_of
from fewsim.files import containers
from fewsim.files.archive import save_pool
from fewsim.files.atomic import atomic_path
from fewsim.files.folders import GRID_SUFFIXES, WHITES, file_name, files_in, read_files
from fewsim.files.grids import check_grid, map_npy
from fewsim.files.reading import MAX_ROWS, check_limit, reading
from fewsim.learning.pool import Pool

_CONTAINERS = {
    ".npz": containers.read_npz,
    ".h5": containers.read_hdf5,
    ".hdf5": containers.read_hdf5,
    ".hdf": containers.read_hdf5,
    ".mat": containers.read_mat,
}

log = logging.getLogger(__name__)


def read_structures(path: Path | str) -> Pool:
    """The structures (n, *grid) in a file or folder; two-phase ones are uint8 0 and 1."""
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path):
        if path.is_dir():
            return _checked(read_files(files_in(path)))
        if suffix in _CONTAINERS:
            return _array_pool(*_CONTAINERS[suffix](path))
        if suffix == ".npy" and (array := map_npy(path)).ndim > 2:
            if array.ndim == 3 and len(set(array.shape)) == 1:
                log.info("%s is read as 2D structures; put a single 3D one in a folder", path)
            return _array_pool(array, None)
        if suffix in GRID_SUFFIXES:
            return _checked(read_files([path]))
        suffixes = ", ".join([*_CONTAINERS, *GRID_SUFFIXES])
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
    if low >= 0 and high <= 1 and (pool.values.dtype.kind != "f" or _holds_only(pool.values, 1)):
        share = np.count_nonzero(pool.values) / pool.values.size
        values = f"phases 0 (dark) and 1 (light), {share:.1%} of phase 1"
    count = f"{len(pool):,} structure{'s' * (len(pool) != 1)}"
    return f"{count} of {' x '.join(map(str, grid))} ({axes}); {values}"


def write_structures(pool: Pool, path: Path | str) -> None:
    """Write an .npz, or for any other name a folder with `file_name(id)`.npy for each id."""
    path = Path(path)
    if path.suffix.lower() == ".npz":
        save_pool(path, pool)
        return
    if path.suffix.lower() in (*_CONTAINERS, *GRID_SUFFIXES) or path.is_file():
        raise InputError(f"{path}: structures are written to an .npz file or to a folder")
    for id_, structure in zip(pool.ids, pool.structures("a folder of .npy files"), strict=True):
        with atomic_path(path / f"{file_name(id_)}.npy") as draft:
            np.save(draft, structure, allow_pickle=False)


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
    return all(np.all((block == 0) | (block == white)) for block in blocks(values))
