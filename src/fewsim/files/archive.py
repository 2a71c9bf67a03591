"""fewsim's own pool files: an .npz of a pool and further arrays, without pickles."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from fewsim.arrays import Array, State
from fewsim.files.atomic import atomic_path
from fewsim.learning.pool import Pool

LEVEL = 3
"""Packs images three times as fast as zlib's default, and they unpack as fast."""


def save_pool(path: Path, pool: Pool, extras: State | None = None) -> None:
    """Write `ids` with `structures`, or with `table` and `columns`, and the extras by name."""
    arrays: State = {"ids": np.array(pool.ids, dtype=str)}
    if pool.columns is None:
        arrays["structures"] = pool.values
    else:
        arrays |= {"table": pool.values, "columns": np.array(pool.columns, dtype=str)}
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w", compresslevel=LEVEL) as archive:
        for name, given in (arrays | (extras or {})).items():
            array = np.asarray(given)
            archive.compression = zipfile.ZIP_DEFLATED if _packs_well(array) else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_pool(path: Path) -> tuple[Pool, State]:
    """The pool and the extras that `save_pool` wrote."""
    with np.load(path) as archive:
        arrays = dict(archive)
    ids = arrays.pop("ids").tolist()
    if "structures" in arrays:
        return Pool(ids, arrays.pop("structures")), arrays
    return Pool(ids, arrays.pop("table"), arrays.pop("columns").tolist()), arrays


def _packs_well(array: Array) -> bool:
    """Whether the start shrinks to a quarter, as phases do and measured numbers do not."""
    start = array.flat[: 2**16].tobytes()
    return 4 * len(zlib.compress(start, LEVEL)) < len(start)
