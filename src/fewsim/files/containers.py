"""Files that hold many structures in one array: .npz, HDF5 and MATLAB's .mat."""

import logging
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError, some_of
from fewsim.files.reading import MAX_ROWS, check_array_size, check_limit, check_pool_size

Contents: TypeAlias = tuple[Array, list[str] | None]
"""The structures with the axis that counts them first, and their ids if the file has any."""

log = logging.getLogger(__name__)


def read_npz(path: Path) -> Contents:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        if "structures" not in names:
            raise InputError(f"there is no array 'structures' among {some_of(names, 20)}")
        ids = _id_texts(_read_member(archive, "ids")) if "ids" in names else None
        return _read_member(archive, "structures"), ids


def read_hdf5(path: Path) -> Contents:
    import h5py

    with h5py.File(path, "r") as file:
        paths: list[str] = []
        file.visit(paths.append)
        datasets = {name: file[name] for name in paths if isinstance(file[name], h5py.Dataset)}
        name = _choose({name: dataset.shape or () for name, dataset in datasets.items()})
        check_pool_size(datasets[name].shape, datasets[name].dtype.itemsize)
        ids = datasets.get(name[: name.rfind("/") + 1] + "ids", datasets.get("ids"))
        return _read_dataset(datasets[name]), None if ids is None else _id_texts(_read_dataset(ids))


def read_mat(path: Path) -> Contents:
    import h5py

    structures, stored_ids = _read_new_mat(path) if h5py.is_hdf5(path) else _read_old_mat(path)
    ids = None if stored_ids is None else _id_texts(stored_ids)
    if structures.dtype == object:
        cells = structures.ravel(order="F")
        for number, cell in enumerate(cells, 1):
            if cell.shape != cells[0].shape:
                raise InputError(f"cell {number} has shape {cell.shape}, not {cells[0].shape}")
        return np.stack(list(cells)), ids
    if structures.ndim > 2:
        axis = _counting_axis(structures.shape, ids)
        log.info("%s: the %s axis counts the structures", path, "last" if axis else "first")
        structures = np.moveaxis(structures, axis, 0)
    return structures, ids


def _counting_axis(shape: tuple[int, ...], ids: list[str] | None) -> int:
    """MATLAB's users count along the last axis, and Python's along the first."""
    axes = [axis for axis in (0, -1) if ids is None or shape[axis] == len(ids)]
    if not axes:
        raise InputError(f"the number of ids fits neither end of the shape {shape}")
    if len(axes) > 1:
        axes = [axis for axis in axes if len(set(np.delete(shape, axis)) - {1}) == 1]
    if len(axes) != 1:
        fix = "save them" if shape[0] == shape[-1] else "add a variable 'ids', or save them"
        raise InputError(
            f"either the first or the last axis of the shape {shape} may count the structures; "
            f"{fix} as a cell array"
        )
    return axes[0]


def _choose(shapes: Mapping[str, tuple[int, ...]]) -> str:
    """The array called `structures`, or else the only one that can hold any."""
    for names in (
        [name for name in shapes if name.split("/")[-1] == "structures"],
        [name for name, shape in shapes.items() if len(shape) > 2],
        [name for name in shapes if name != "ids"],
    ):
        if len(names) == 1:
            return names[0]
    raise InputError(f"name one array 'structures'; the file has {some_of(list(shapes), 20)}")


def _read_member(archive: zipfile.ZipFile, name: str) -> Array:
    npy = np.lib.format
    with archive.open(f"{name}.npy") as file:
        is_old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
        if dtype.hasobject:
            raise InputError(f"{name!r} holds pickled objects; save it as numbers or as dtype=str")
        check_pool_size(shape, dtype.itemsize)
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _read_dataset(dataset: Any) -> Array:
    if dataset.external or dataset.is_virtual:
        raise InputError(
            f"the data of {dataset.name!r} lie in other files; copy them into this one"
        )
    check_limit(max(dataset.shape, default=0), MAX_ROWS, "entries along one axis")
    check_array_size(dataset.shape, dataset.dtype.itemsize)
    return np.asarray(dataset[()])


def _read_old_mat(path: Path) -> tuple[Array, Array | None]:
    from scipy.io import loadmat, whosmat

    variables = {name: (shape, kind) for name, shape, kind in whosmat(path)}
    name = _choose({name: shape for name, (shape, _) in variables.items()})
    for shape, kind in (variables[key] for key in (name, "ids") if key in variables):
        if kind in ("struct", "sparse", "opaque", "object"):
            raise InputError(f"a MATLAB {kind} cannot be read; save a plain or a cell array")
        check_array_size(shape, 1 if kind in ("logical", "uint8", "int8") else 8)
    arrays = loadmat(path, variable_names=[name, "ids"], mat_dtype=True)
    return arrays[name], arrays.get("ids")


def _read_new_mat(path: Path) -> tuple[Array, Array | None]:
    """Version 7.3 is HDF5 with the axes reversed."""
    import h5py

    def load(dataset: Any) -> Array:
        if not isinstance(dataset, h5py.Dataset) or "MATLAB_object_decode" in dataset.attrs:
            raise InputError(f"{dataset.name!r} cannot be read; save a plain or a cell array")
        array = _read_dataset(dataset).T
        if dataset.attrs.get("MATLAB_class") == b"char":
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array])
        if array.dtype == object:
            check_limit(array.size, MAX_ROWS, "cells")
            cells = [file[reference] for reference in array.flat]
            if any(cell.dtype == object for cell in cells):
                raise InputError(f"{dataset.name!r} has cells within cells")
            check_array_size((sum(cell.nbytes for cell in cells),), 1)
            return np.fromiter(map(load, cells), object).reshape(array.shape)
        return array

    with h5py.File(path, "r") as file:
        shapes = {name: getattr(file[name], "shape", ()) for name in file if name[0] != "#"}
        return load(file[_choose(shapes)]), load(file["ids"]) if "ids" in file else None


def _id_texts(ids: Array) -> list[str]:
    """Text from strings, bytes, whole numbers or MATLAB's cells of them."""
    check_limit(ids.size, MAX_ROWS, "ids")
    texts = []
    for value in ids.ravel().tolist():
        if isinstance(value, np.ndarray):
            value = value.item() if value.size else ""
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        texts.append((value.decode() if isinstance(value, bytes) else str(value)).strip())
    if "" in texts:
        raise InputError(f"the id at position {texts.index('')} is empty")
    return texts
