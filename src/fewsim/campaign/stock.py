"""A campaign's own copy of its pool, which may grow.

Rows are only ever appended. `pool.npy` is written before `inputs.npz`, whose ids say how many of
its rows count, so an addition that was cut short is as if never made.
"""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from fewsim.arrays import Array, Rows, blocks
from fewsim.campaign.copies import find_copies
from fewsim.campaign.folder import DUPLICATES, POOL, RunFolder, StoredInputs
from fewsim.errors import InputError, some_of
from fewsim.files.atomic import atomic_path
from fewsim.files.reading import MAX_ROWS, check_array_size, check_limit, reading
from fewsim.files.writers import write_csv
from fewsim.learning.contracts import Featuriser
from fewsim.learning.pool import Pool

log = logging.getLogger(__name__)


def read_stock(folder: RunFolder) -> Pool:
    """The structures or table rows as they were given, memory-mapped."""
    ids = folder.read_ids()
    with reading(folder.path / POOL):
        values = np.load(folder.path / POOL, mmap_mode="r")
    return Pool(ids, values[: len(ids)], folder.read_config()["data"]["columns"])


def write_stock(
    folder: RunFolder,
    parts: Sequence[Array],
    inputs: Pool,
    featuriser: Featuriser,
    seed: int,
    symmetry: Collection[str],
) -> None:
    """Store the pool that these parts make up with its inputs, and report its duplicates."""
    _write_joined(folder, parts)
    values = np.load(folder.path / POOL, mmap_mode="r").view(np.ndarray)
    copies = find_copies(values, symmetry if values.ndim > 2 else ())
    _report(folder, inputs.ids, values, copies)
    order = np.random.default_rng(seed).permutation(len(inputs))
    copies_last = order[np.argsort(np.isin(order, list(copies)), kind="stable")]
    folder.write_inputs(StoredInputs(inputs, copies_last, featuriser.state))


def new_rows(stock: Pool, more: Pool) -> Rows:
    """The rows of `more` that the stock lacks. An id that it has must come with the same values."""
    ours, theirs = stock.values.shape[1:], more.values.shape[1:]
    if ours != theirs:
        raise InputError(f"the pool's structures have the shape {ours}, and these have {theirs}")
    is_known = np.isin(np.array(more.ids, dtype=str), np.array(stock.ids, dtype=str))
    shared = np.flatnonzero(is_known).tolist()
    pairs = zip(shared, stock.rows(more.ids[row] for row in shared), strict=True)
    if changed := [more.ids[a] for a, b in pairs if np.any(more.values[a] != stock.values[b])]:
        raise InputError(
            f"the pool has other values under the ids {some_of(changed)}; rename the new ones, or "
            "put prefix=TEXT before them all"
        )
    return np.flatnonzero(~is_known)


def _write_joined(folder: RunFolder, parts: Sequence[Array]) -> None:
    dtype, shape = np.result_type(*parts), (sum(map(len, parts)), *parts[0].shape[1:])
    check_limit(shape[0], MAX_ROWS, "rows")
    check_array_size(shape, dtype.itemsize)
    with atomic_path(folder.path / POOL) as draft, draft.open("wb") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for part in parts:
            for block in blocks(part):
                file.write(block.astype(dtype, copy=False).tobytes())


def _report(folder: RunFolder, ids: Sequence[str], values: Array, copies: dict[int, int]) -> None:
    if not copies:
        log.info("No duplicates")
        return
    rows = [
        (ids[a], ids[b], "exact" if np.array_equal(values[a], values[b]) else "symmetric")
        for a, b in copies.items()
    ]
    path = folder.path / DUPLICATES
    write_csv(path, ["id", "copy_of", "kind"], rows)
    exact = sum(kind == "exact" for *_, kind in rows)
    examples = ", ".join(f"{id_!r} of {original!r}" for id_, original, _ in rows[:5])
    log.warning(
        "Duplicates: %d exact and %d symmetric copies (%s); %s lists them",
        *(exact, len(rows) - exact, examples, path),
    )
