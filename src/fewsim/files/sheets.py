"""The header and the cells of a CSV, TSV, xlsx or Parquet file."""

import csv
import logging
import re
import unicodedata
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError
from fewsim.files.cells import MISSING, TEXT, Notation
from fewsim.files.reading import (
    MAX_COLUMNS,
    MAX_ROWS,
    MAX_TABLE_CELLS,
    MAX_TEXT_BYTES,
    check_limit,
    read_text,
)

ROWS_SEARCHED_FOR_HEADER = 100
CELLS_PER_BLOCK = 100_000

Row: TypeAlias = tuple[int, list[str]]
"""A row's number in the file, from 1, and its cells."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sheet:
    """A table as it is stored: each column is an array of text or of numbers."""

    header: list[str]
    columns: list[Array]
    row_numbers: Sequence[int]
    semicolons: bool = False


def read_sheet(path: Path, required: Sequence[str]) -> Sheet:
    """The table in a file, whose type is told by its first bytes."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PK\3\4":
        return _read_workbook(path, required)
    if signature == b"PAR1":
        return _read_parquet(path)
    if signature == b"\xd0\xcf\x11\xe0":
        raise InputError("this is an old or encrypted Excel file; save it as plain .xlsx or CSV")
    return _read_delimited(path, required)


def column_key(name: str) -> str:
    """A column's name without what people vary: letter case, spaces and underscores."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name)).casefold()


def _read_delimited(path: Path, required: Sequence[str]) -> Sheet:
    text = read_text(path)
    check_limit(max(map(text.count, "\n\r")) - 1, 2 * MAX_ROWS, "lines")
    check_limit(max(map(text.count, "\t;,")), MAX_TABLE_CELLS, "cells")

    def rows(separator: str, strict: bool) -> Iterator[Row]:
        lines = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        number = 0
        last_lengths: deque[int] = deque([0, 0, 0], maxlen=3)
        try:
            for number, cells in enumerate(reader, 1):
                last_lengths.append(len(cells))
                yield number, cells
        except csv.Error as error:
            if strict:
                raise InputError(f"row {number + 1} has a stray quotation mark ({error})") from None
        if strict and text[-1:] not in "\r\n" and last_lengths[2] < min(islice(last_lengths, 2)):
            raise InputError(f"the file seems cut off in row {number}; complete or delete that row")

    headers = {separator: _find_header(rows(separator, False), required) for separator in "\t;,"}
    separator = max(headers, key=lambda separator: headers[separator][1])
    return _gather(rows(separator, True), headers[separator][0], semicolons=separator == ";")


def _read_workbook(path: Path, required: Sequence[str]) -> Sheet:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_limit(unpacked, MAX_TEXT_BYTES, "unpacked bytes")
    with ExitStack() as stack, warnings.catch_warnings(action="ignore", category=UserWarning):
        formulas, results = (
            openpyxl.load_workbook(
                stack.enter_context(path.open("rb")), read_only=True, data_only=computed
            )
            for computed in (False, True)
        )
        names = [sheet.title for sheet in results.worksheets if sheet.sheet_state == "visible"]
        headers = {
            name: _find_header(_worksheet_rows(formulas[name], results[name]), required)
            for name in names
        }
        name = max(headers, key=lambda name: headers[name][1][:-1])
        if len(names) > 1:
            log.info("%s: reading the sheet %r", path, name)
        return _gather(_worksheet_rows(formulas[name], results[name]), headers[name][0])


def _worksheet_rows(formulas: Any, results: Any) -> Iterator[Row]:
    """A formula gives its stored result; one that was never computed stays as it was typed."""
    formulas.reset_dimensions()  # Some programs declare a wrong size.
    results.reset_dimensions()
    computed_rows = enumerate(results.iter_rows(), 1)
    for number, cells in enumerate(formulas.iter_rows(), 1):
        check_limit(number, MAX_ROWS, "rows")
        if any(cell.data_type == "f" for cell in cells):
            computed = next(row for at, row in computed_rows if at == number)
            cells = [
                typed if result.value is None and result.data_type == "n" else result
                for typed, result in zip(cells, computed, strict=True)
            ]
        yield number, [_worksheet_text(cell) for cell in cells]


def _worksheet_text(cell: Any) -> str:
    value = cell.value
    if type(value) is int and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # the id 007, stored as a formatted 7
    return "" if value is None else str(value)


def _read_parquet(path: Path) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with closing(pq.ParquetFile(path)) as file:
        metadata = file.metadata
        _check_table_size(metadata.num_rows, metadata.num_columns)
        groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
        check_limit(sum(g.total_byte_size for g in groups), MAX_TEXT_BYTES, "bytes")
        table = file.read()
    columns = []
    for column in table.columns:
        is_whole = pa.types.is_integer(column.type) and not column.null_count
        if is_whole or pa.types.is_floating(column.type):
            columns.append(column.to_numpy())
        else:
            texts = ["" if value is None else str(value) for value in column.to_pylist()]
            columns.append(np.array(texts, dtype=TEXT))
    header = table.column_names
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        # pandas stores evenly spaced ids as a description, not as a column.
        if isinstance(index, dict) and str(index["name"]).casefold() == "id":
            header.append(index["name"])
            columns.append(index["start"] + index["step"] * np.arange(table.num_rows))
    return Sheet(header, columns, range(1, table.num_rows + 1))


def _find_header(rows: Iterable[Row], required: Sequence[str]) -> tuple[int, tuple[int, ...]]:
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
        keys = [column_key(name) for name in names]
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


def _gather(rows: Iterable[Row], header_number: int, semicolons: bool = False) -> Sheet:
    """The rows under the header, less blank ones and the repeats of the header in joined files."""
    body = (row for row in _not_blank(rows) if row[0] >= header_number)
    _, header = next(body, (0, []))
    if not header:
        raise InputError("the file is empty")
    if not header_number:
        raise InputError("no row names all the columns; add a header of names, not numbers")
    width = len(header)
    numbers: list[int] = []
    blocks: list[Array] = [np.empty((0, width), dtype=TEXT)]
    while batch := list(islice(body, CELLS_PER_BLOCK // width + 1)):
        _check_table_size(len(numbers) + len(batch), width)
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


def _check_table_size(rows: int, columns: int) -> None:
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_TABLE_CELLS, "cells")


def _not_blank(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def _width(cells: list[str]) -> int:
    return next(at for at in range(len(cells), 0, -1) if cells[at - 1].strip())


def _header_cells(cells: list[str]) -> list[str]:
    """numpy.savetxt puts "# " before its header."""
    return [cells[0].removeprefix("# "), *cells[1:]]


def _is_number(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and Notation().number(cell) is not None
