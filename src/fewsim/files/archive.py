"""fewsim's own pool files: an .npz of a pool and further arrays, without pickles."""

from pathlib import Path

import numpy as np

from fewsim.arrays import State
from fewsim.files.atomic import atomic_path
from fewsim.learning.pool import Pool


def save_pool(path: Path, pool: Pool, extras: State | None = None) -> None:
    """Write `ids` with `structures`, or with `table` and `columns`, and the extras by name."""
    arrays: State = {"ids": np.array(pool.ids, dtype=str)}
    if pool.columns is None:
        arrays["structures"] = pool.values
    else:
        arrays |= {"table": pool.values, "columns": np.array(pool.columns, dtype=str)}
    with atomic_path(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays, **(extras or {}))


def load_pool(path: Path) -> tuple[Pool, State]:
    """The pool and the extras that `save_pool` wrote."""
    with np.load(path) as archive:
        arrays = dict(archive)
    ids = arrays.pop("ids").tolist()
    if "structures" in arrays:
        return Pool(ids, arrays.pop("structures")), arrays
    return Pool(ids, arrays.pop("table"), arrays.pop("columns").tolist()), arrays
