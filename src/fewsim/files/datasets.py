"""Datasets from a user's files and from the published data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewsim.arrays import Array, Floats
from fewsim.errors import InputError, some_of
from fewsim.files import published
from fewsim.files.structures import describe_reading, read_structures
from fewsim.files.tables import Table, read_table, table_pool
from fewsim.learning.contracts import Oracle
from fewsim.learning.dataset import Dataset, StoredLabels
from fewsim.learning.pool import Pool

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """A pool with what came along with it.

    Attributes:
        labels: Values (n,) by name.
        table: A table with the pool's rows, where groups are looked up.
    """

    pool: Pool
    labels: dict[str, Floats] = field(default_factory=dict)
    table: Table | None = None


def read_pool(structures: str | Path | None, table: str | Path | None) -> Pool:
    """The pool in exactly one of these two."""
    if structures is not None and table is None:
        pool = read_structures(Path(structures))
        log.info("%s", describe_reading(pool))
        return pool
    if table is not None and structures is None:
        return table_pool(read_table(Path(table)))
    raise InputError("give either structures=PATH or table=FILE")


def table_source(path: Path, target: str) -> Source:
    """A feature table. A column with the target's name holds labels, and is never a feature."""
    table = read_table(path)
    column = table.find(target)
    if column is None:
        return Source(table_pool(table), table=table)
    return Source(table_pool(table, exclude=[column]), {target: table.numbers(column)}, table)


def published_source(name: str) -> Source:
    """`solar_cells`, with 21 descriptors and `jsc` = |JSC|, or `composites`, with `c11` in GPa."""
    if name == "solar_cells":
        table = published.solar_cell_table()
        pool = table_pool(table, exclude=["PHI", "CHI", "NN", "JSC", "STAT_n"])
        return Source(pool, {"jsc": np.abs(table.numbers("JSC"))}, table)
    if name == "composites":
        pool, c11 = published.composites()
        return Source(pool, {"c11": c11})
    raise InputError(f"dataset.published must be solar_cells or composites, not {name!r}")


def assemble(
    source: Source,
    target: str,
    labels: Path | None = None,
    oracle: Oracle | None = None,
    group_by: Sequence[str] = (),
) -> Dataset:
    """The dataset whose labels come from the file, or else the oracle, or else the source.

    A table that has the target keeps its labels whatever the oracle.
    """
    pool, columns = source.pool, source.labels
    tables = [(source.table, np.arange(len(pool)))] if source.table else []
    if labels is not None:
        table = read_table(labels, required=["id", target])
        rows = _rows_in(table, pool, labels)
        tables.append((table, rows))
        columns = {name: values[rows] for name, values in _label_columns(table, target).items()}
    if labels is not None or oracle is None or (pool.columns is not None and target in columns):
        if target not in columns:
            offer = f"set target to {some_of(list(columns))}, or " if columns else ""
            raise InputError(f"nothing gives {target!r}: {offer}give dataset.labels or an oracle")
        oracle = StoredLabels(pool, columns, target)
    return Dataset(pool, oracle, target, _groups(tables, group_by) if group_by else None)


def _label_columns(table: Table, target: str) -> dict[str, Floats]:
    reserved = (table.find(target), table.find("round"))
    others = [name for name in table.columns if name not in reserved and table.is_numeric(name)]
    return {name: table.numbers(name) for name in (target, *others)}


def _rows_in(table: Table, pool: Pool, path: Path) -> Array:
    labelled = Pool(table.ids, np.arange(len(table.ids)))  # refuses repeated ids
    known = set(table.ids)
    if missing := [id_ for id_ in pool.ids if id_ not in known]:
        raise InputError(
            f"{path} has no row for the ids {some_of(missing)}; give every id of the pool a row, "
            "with an empty cell where there is no label"
        )
    return labelled.rows(pool.ids)


def _groups(tables: list[tuple[Table, Array]], names: Sequence[str]) -> Array:
    codes = []
    for name in names:
        found = [(table, rows) for table, rows in tables if table.find(name)]
        if not found:
            raise InputError(f"dataset.group_by: neither the table nor the labels have {name!r}")
        table, rows = found[0]
        cells = table.numbers(name) if table.is_numeric(name) else np.array(table.text(name))
        codes.append(np.unique(cells[rows], return_inverse=True)[1])
    return np.unique(codes, axis=1, return_inverse=True)[1].ravel()
