"""The header and the cells of a table, from its rows of text."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeAlias

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError
from fewsim.files.cells import MISSING, TEXT, Notation
from fewsim.files.reading import check_table_size
from fewsim.files.writers import unguarded

ROWS_SEARCHED_FOR_HEADER = 100
CELLS_PER_BLOCK = 100_000

Row: TypeAlias = tuple[int, list[str]]
"""A row's number in the file, from 1, and its cells."""


@dataclass(frozen=True)
class Sheet:
    """A table as it is stored: each column is an array of text or of numbers.

    Attributes:
        as_text: Reads the same table with every cell as it is spelled, if numbers were parsed.
    """

    header: list[str]
    columns: list[Array]
    row_numbers: Sequence[int]
    semicolons: bool = False
    as_text: Callable[[], "Sheet"] | None = None
    known_notation: Notation | None = None

    @cached_property
    def notation(self) -> Notation:
        named = zip(self.header, self.columns, strict=True)
        columns = [cells for name, cells in named if not names_ids(name)]
        return self.known_notation or Notation.of(columns, self.semicolons)


def column_key(name: str) -> str:
    """A column's name without what people vary: letter case, spaces and underscores."""
    return "".join(unicodedata.normalize("NFKC", name).split()).replace("_", "").casefold()


def names_ids(name: str) -> bool:
    """Whether this cell of a header stands over the ids."""
    return unguarded(name).strip().casefold() == "id"


def find_header(rows: Iterable[Row], required: Sequence[str]) -> tuple[int, tuple[int, ...]]:
    """The header's row number, or 0, and a score to compare ways of reading the file.

    The header is the row that names most of the required columns and `id`; among equals, the
    first that is as wide as the table.
    """
    sample = list(islice(_not_blank(rows), ROWS_SEARCHED_FOR_HEADER))
    if not sample:
        return 0, (-1, 0)
    widths = Counter(_width(cells) for _, cells in sample)
    usual_width = max(widths, key=lambda width: (widths[width], width))
    wanted = {column_key(name) for name in required}

    def fitness(row: Row) -> tuple[int, bool]:
        names = [cell for cell in _header_cells(row[1]) if cell.strip()]
        keys = column_key("\0".join(names)).split("\0")
        # An `id` amid numbers is a cell of data.
        has_id = "id" in keys and (keys[0] == "id" or not any(map(_is_number, names)))
        is_wide = len(names) + (not row[1][0].strip()) >= usual_width
        return len(wanted.intersection(keys)) + has_id, is_wide

    number, header = best = max(sample, key=fitness)
    matches = fitness(best)[0]
    numbers = [name.strip() for name in header if _is_number(name)]
    named_by_pandas = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    if not matches and 2 * len(numbers) > _width(header) and not named_by_pandas:
        number = 0
    aligned = sum(len(cells) == len(header) for at, cells in sample if at >= number)
    return number, (matches, min(len(header), usual_width) > 1, number > 0, aligned)


def gather(
    rows: Iterable[Row], header_number: int, semicolons: bool = False, sample: bool = False
) -> Sheet:
    """The rows under the header, less blank ones and the repeats of the header in joined files.

    A sample has the first few rows only.
    """
    body: Iterator[Row] = (row for row in _not_blank(rows) if row[0] >= header_number)
    _, header = next(body, (0, []))
    if not header:
        raise InputError("the file is empty")
    if not header_number:
        raise InputError("no row names all the columns; add a header of names, not numbers")
    width = len(header)
    if sample:
        body = islice(body, min(ROWS_SEARCHED_FOR_HEADER, CELLS_PER_BLOCK // width + 1))
    numbers: list[int] = []
    blocks: list[Array] = [np.empty((0, width), dtype=TEXT)]
    while batch := list(islice(body, CELLS_PER_BLOCK // width + 1)):
        check_table_size(len(numbers) + len(batch), width)
        block = []
        for number, cells in batch:
            if len(cells) > width and _width(cells) > width:
                raise InputError(
                    f"row {number} has {_width(cells)} cells, but the header (row {header_number}) "
                    f"has {width}; name every column, and quote text that holds the separator"
                )
            if cells != header or width == 1:
                numbers.append(number)
                block.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        blocks.append(np.array(block, dtype=TEXT).reshape(-1, width))
    return Sheet(_header_cells(header), list(np.concatenate(blocks).T), numbers, semicolons)


def _not_blank(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def _width(cells: list[str]) -> int:
    return next(at for at in range(len(cells), 0, -1) if cells[at - 1].strip())


def _header_cells(cells: list[str]) -> list[str]:
    """numpy.savetxt puts "# " before its header."""
    return [cells[0].removeprefix("# "), *cells[1:]]


def _is_number(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and Notation().number(cell) is not None
