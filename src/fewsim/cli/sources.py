"""A pool from whatever a command or a script gives: a path, an array or a Pool."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fewsim.arrays import Array
from fewsim.campaign.results import table_results
from fewsim.errors import InputError
from fewsim.files.datasets import read_pool
from fewsim.files.tables import read_table, table_pool
from fewsim.learning.contracts import Result
from fewsim.learning.pool import Pool

Data: TypeAlias = Path | str | Array | Pool | None


def given_pool(
    structures: Data,
    table: Data,
    targets: Sequence[str] = (),
    exclude: Sequence[str] = (),
    columns: Sequence[str] | None = None,
) -> tuple[Pool, list[Result]]:
    """The pool in exactly one of the two, and the values of `targets` that its table holds.

    A table's features are its numeric columns but for `targets` and `exclude`, or else `columns`.
    """
    if (structures is None) == (table is None):
        raise InputError("give either structures=PATH or table=FILE")
    if isinstance(structures, Path | str):
        return read_pool(structures, None), []
    if not isinstance(table, Path | str):
        data = table if structures is None else structures
        return _in_memory(data, table is not None, columns), []
    sheet = read_table(table)
    sheet.require([*exclude, *(columns or ())])
    if columns is None:
        pool = table_pool(sheet, exclude=[*targets, *exclude])
    else:
        spelled = [sheet.find(name) or name for name in columns]
        pool = table_pool(sheet, exclude=set(sheet.columns) - set(spelled)).select(spelled)
        pool = Pool(pool.ids, pool.values, columns)
    has_labels = any(map(sheet.find, targets))
    return pool, table_results(sheet, targets, set(pool.ids)) if has_labels else []


def _in_memory(data: Data, is_table: bool, columns: Sequence[str] | None) -> Pool:
    values = np.asarray(data.values if isinstance(data, Pool) else data)
    if values.ndim not in ((2,) if is_table else (3, 4)) or not values.size:
        wanted = "a table needs (rows, columns)" if is_table else "structures need (count, *grid)"
        raise InputError(f"{wanted} as the shape, not {values.shape}")
    if values.dtype.kind not in "biuf" or not np.isfinite([values.min(), values.max()]).all():
        raise InputError("every value must be a finite real number")
    ids = list(map(str, data.ids if isinstance(data, Pool) else range(len(values))))
    if not is_table:
        return Pool(ids, values.view(np.uint8) if values.dtype == bool else values)
    values = values.astype(np.float64, copy=False)
    if isinstance(data, Pool) and data.columns is not None:
        pool = Pool(ids, values, data.columns)
        return pool.select(columns) if columns else pool
    return Pool(ids, values, columns or [f"x{column}" for column in range(values.shape[1])])
