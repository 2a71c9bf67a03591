"""Tables in xlsx files."""

import logging
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fewsim.files import bulk
from fewsim.files.reading import MAX_ROWS, MAX_TEXT_BYTES, check_limit
from fewsim.files.sheets import CELLS_PER_BLOCK, Row, Sheet, find_header, gather

log = logging.getLogger(__name__)


def read_workbook(path: Path, required: Sequence[str]) -> Sheet:
    """The table in the first visible sheet with the best header."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_limit(unpacked, MAX_TEXT_BYTES, "unpacked bytes")
    absolute = path.absolute()
    with _worksheets(path) as sheets:
        headers = {name: find_header(_rows(*pair), required) for name, pair in sheets.items()}
        name = max(headers, key=lambda name: headers[name][1][:-1])
        if len(sheets) > 1:
            log.info("%s: reading the sheet %r", path, name)
        header_number = headers[name][0]

        def as_text() -> Sheet:
            with _worksheets(absolute) as reopened:
                return gather(_rows(*reopened[name]), header_number)

        def in_bulk() -> Sheet:
            sample = gather(_rows(*sheets[name]), header_number, sample=True)
            split = bulk.split_columns(sample)
            last_row = _check_plain(path, sheets[name][0]._worksheet_path, len(sample.header))
            blocks = _blocks(path, name, header_number, *split)
            sheet = bulk.joined(sample, split, blocks, last_row, as_text)
            for at in split[1]:  # Some programs store the id 7 as 7.0.
                if not np.array_equal(
                    sheet.columns[at][: len(sample.row_numbers)], sample.columns[at]
                ):
                    raise bulk.Irregular
            return sheet

        return bulk.quickest(path, in_bulk, lambda: gather(_rows(*sheets[name]), header_number))


@contextmanager
def _worksheets(path: Path) -> Iterator[dict[str, tuple[Any, Any]]]:
    """Each visible sheet, with its formulas and with their results."""
    import openpyxl

    with ExitStack() as stack, warnings.catch_warnings(action="ignore", category=UserWarning):
        formulas, results = (
            openpyxl.load_workbook(
                stack.enter_context(path.open("rb")), read_only=True, data_only=computed
            )
            for computed in (False, True)
        )
        visible = (sheet for sheet in results.worksheets if sheet.sheet_state == "visible")
        yield {sheet.title: (formulas[sheet.title], sheet) for sheet in visible}


def _rows(formulas: Any, results: Any) -> Iterator[Row]:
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
        yield number, [_text(cell) for cell in cells]


def _text(cell: Any) -> str:
    value = cell.value
    if type(value) is int and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # the id 007, stored as a formatted 7
    return "" if value is None else str(value)


def _check_plain(path: Path, member: str, width: int) -> int:
    """The last row of a sheet without formulas, leading zeros or cells far from the table.

    Calamine sees neither of the first two, and takes memory for every gap between cells.
    """
    with zipfile.ZipFile(path) as archive:
        xml = archive.read(member)
        styles = b"".join(archive.read(name) for name in archive.namelist() if "styles" in name)
    last_row = re.match(rb'<row r="(\d+)"', xml[xml.rfind(b"<row ") :])
    too_many_letters = 2 + (width > 26) + (width > 26 * 27)
    if (
        not last_row
        or int(last_row[1]) * width > len(xml) / 4
        or re.search(rb'<c r="[A-Z]{%d}' % too_many_letters, xml)
        or re.search(rb"<f[ >/]", xml)
        or re.search(rb'formatCode="00+"', styles)
    ):
        raise bulk.Irregular
    return int(last_row[1])


def _blocks(
    path: Path, name: str, header_number: int, numeric: list[int], textual: list[int]
) -> Iterator[bulk.Block]:
    """The rows under the header, parsed by calamine."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError:
        raise bulk.Irregular from None
    width = len(numeric) + len(textual)
    if not (sheet.start and sheet.end) or sheet.end[1] >= width:
        raise bulk.Irregular
    rows = enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1)
    body = (row for row in islice(rows, header_number, None) if row[1].count(None) < len(row[1]))
    while batch := dict(islice(body, CELLS_PER_BLOCK // width + 1)):
        cells = np.full((len(batch), width), None)
        cells[:, sheet.start[1] : sheet.end[1] + 1] = list(batch.values())
        values = cells.T[numeric]
        if not set(map(type, values.flat)) <= {float, int, type(None)}:
            raise bulk.Irregular
        texts = [list(map(_plain_text, cells[:, at])) for at in textual]
        yield list(batch), values.astype(np.float64), texts


def _plain_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, float) and abs(value) < 1e15:  # A longer whole number has lost digits.
        return repr(value).removesuffix(".0")
    raise bulk.Irregular
