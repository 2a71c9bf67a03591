"""The numbers of a large table, parsed by a compiled library instead of cell by cell.

The first rows, read as in any table, show which columns hold numbers. Whatever a library might
take differently from `sheets` and `cells` raises Irregular, and leaves the whole table to them.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fewsim.arrays import Floats
from fewsim.errors import InputError
from fewsim.files.cells import TEXT
from fewsim.files.reading import check_table_size
from fewsim.files.sheets import Sheet, names_ids

LARGE_BYTES = 200_000
"""A smaller file is read before a library is loaded."""

Block: TypeAlias = tuple[Sequence[int], Floats, list[list[str]]]
"""Some rows: their numbers in the file, their values (columns, rows) and their columns of text."""


class Irregular(Exception):
    """The table has to be read cell by cell."""


def quickest(path: Path, in_bulk: Callable[[], Sheet], by_cell: Callable[[], Sheet]) -> Sheet:
    """The table in bulk if it is large and regular. Only `by_cell` refuses a table."""
    if path.stat().st_size > LARGE_BYTES:
        with suppress(Irregular, InputError):
            return in_bulk()
    return by_cell()


def split_columns(sample: Sheet) -> tuple[list[int], list[int]]:
    """The positions of the columns of numbers, and of the others."""
    numeric: list[int] = []
    textual: list[int] = []
    for at, (name, cells) in enumerate(zip(sample.header, sample.columns, strict=True)):
        values, words = sample.notation.numbers(cells)
        is_text = words or names_ids(name) or np.isnan(values).all()
        (textual if is_text else numeric).append(at)
    if not numeric:
        raise Irregular
    return numeric, textual


def joined(
    sample: Sheet,
    split: tuple[list[int], list[int]],
    blocks: Iterable[Block],
    most_rows: int,
    as_text: Callable[[], Sheet],
) -> Sheet:
    """The table that starts as `sample` does, from the blocks of all its rows."""
    numeric, textual = split
    check_table_size(most_rows, len(sample.header))
    values = np.empty((len(numeric), most_rows))
    row_numbers: list[int] = []
    texts: list[list[str]] = [[] for _ in textual]
    named: list[Any] = [sample.notation.number(sample.header[at]) for at in numeric]
    for numbers, block, columns in blocks:
        for row in np.flatnonzero(np.isnan(block).all(axis=0)):
            if not any(column[row].strip() for column in columns):
                raise Irregular  # The row may be blank.
        if None not in named and (np.equal(block.T, named) | np.isnan(named)).all(axis=1).any():
            raise Irregular  # The row may repeat a header such as id,0,1,2.
        start = len(row_numbers)
        row_numbers += numbers
        if len(row_numbers) > most_rows:
            raise Irregular  # Mixed line ends were miscounted.
        values[:, start : len(row_numbers)] = block
        for text, column in zip(texts, columns, strict=True):
            text += column
    cells = list(sample.columns)
    for at, text in zip(textual, texts, strict=True):
        cells[at] = np.array(text, dtype=TEXT)
    # Later numbers have the sample's decimal mark, so only text can speak against that mark.
    notation = replace(sample, columns=cells).notation
    if notation.decimal != sample.notation.decimal:
        raise Irregular
    for at, parsed in zip(numeric, values, strict=True):
        cells[at] = parsed[: len(row_numbers)]
    return Sheet(sample.header, cells, row_numbers, sample.semicolons, cache(as_text), notation)
