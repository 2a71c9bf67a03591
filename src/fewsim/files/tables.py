"""Tables of features, labels and results, as people really save them."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from fewsim.arrays import Array, Floats
from fewsim.errors import InputError, some_of
from fewsim.files.cells import TEXT, is_ambiguous
from fewsim.files.delimited import read_delimited
from fewsim.files.parquet import read_parquet
from fewsim.files.reading import reading
from fewsim.files.sheets import Sheet, column_key
from fewsim.files.workbooks import read_workbook
from fewsim.files.writers import unguarded
from fewsim.learning.pool import Pool

ROWS_PER_COPY = 1000
"""Columns become rows several times faster in pieces that the processor's cache holds."""

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_COUNTER_NAMES = ("index", "level_0")
_SUMMARY = re.compile(r"\s*(grand )?(totals?|sum|mean|average)\W*", re.IGNORECASE)
_NUMBER_WITH_UNIT = re.compile(r"\s*[-+−<>~]?\d[\d,]*\.?\d*(\s*%|\s+[^\s\d]\S*)\s*")

log = logging.getLogger(__name__)


class Table:
    """Named columns with a text id for each row.

    Attributes:
        path: The file that it was read from.
        ids: The `id` column, in which an id may repeat, or else 0 to n - 1.
        columns: The names of the other columns.
    """

    def __init__(self, path: Path, sheet: Sheet) -> None:
        self.path = path
        self._sheet = sheet
        named = [
            (" ".join(unguarded(name).split()) or f"Unnamed: {position}", position)
            for position, (name, cells) in enumerate(zip(sheet.header, sheet.columns, strict=True))
            if name.strip() or any(_texts(cells))
        ]
        counts = Counter(name.casefold() for name, _ in named)
        if repeated := [name for name, _ in named if counts[name.casefold()] > 1]:
            raise InputError(f"columns have the same name: {some_of(repeated)}; rename one")
        self._positions = dict(named)
        self._parsed: dict[str, tuple[Floats, list[int]]] = {}
        self._id_column = next((name for name in self._positions if name.casefold() == "id"), None)
        self.columns = [name for name in self._positions if name != self._id_column]
        if self._id_column is None:
            self.ids = [str(row) for row in range(len(self))]
        else:
            self.ids = self.text(self._id_column)
        if "" in self.ids:
            number = self._sheet.row_numbers[self.ids.index("")]
            raise InputError(f"row {number} has no id; give it one, or delete the row")

    def __len__(self) -> int:
        return len(self._sheet.row_numbers)

    def find(self, name: str) -> str | None:
        """The column of this name, whatever its letter case and spaces."""
        if name in self._positions:
            return name
        if name.strip().casefold() == "id":
            return self._id_column
        for key, columns in self._columns_by_key.items():
            if len(found := columns.get(key(name), [])) == 1:
                return found[0]
        return None

    def require(self, names: Iterable[str]) -> list[str]:
        """The columns of these names. One that the table lacks is refused."""
        found = []
        for name in names:
            if (column := self.find(name)) is None:
                present = some_of(list(self._positions), 30)
                raise InputError(f"{self.path}: there is no column {name!r} among {present}")
            found.append(column)
        return found

    def text(self, name: str) -> list[str]:
        """A column's cells, trimmed."""
        sheet, position = self._sheet, self._positions[self.require([name])[0]]
        if sheet.as_text and sheet.columns[position].dtype != TEXT:
            with reading(self.path):
                sheet = sheet.as_text()
                if sheet.row_numbers != self._sheet.row_numbers:
                    raise InputError("the file changed while it was read")
        return _texts(sheet.columns[position])

    def numbers(self, name: str) -> Floats:
        """A column's values (n,), with NaN where a cell is empty."""
        values, words = self._parse(name)
        if words:
            cell = self.text(name)[words[0]]
            cause = "which is not a number; correct it or leave the cell empty"
            if is_ambiguous(cell):
                cause = "where the mark may mean decimals or thousands; use plain numbers"
            raise InputError(f"{self.locate(words[0], name)} holds {cell[:60]!r}, {cause}")
        return values.copy()

    def is_numeric(self, name: str) -> bool:
        """Whether `numbers` can read the column: every cell is a number or is empty."""
        return not self._parse(name)[1]

    def locate(self, row: int, name: str) -> str:
        """The start of a message about one cell."""
        place = f"row {self._sheet.row_numbers[row]} (id {self.ids[row]!r}), column {name!r}"
        return f"{self.path}: {place}"

    @cached_property
    def _columns_by_key(self) -> dict[Callable[[str], str], dict[str, list[str]]]:
        index: dict[Callable[[str], str], dict[str, list[str]]] = {str.casefold: {}, column_key: {}}
        for key, columns in index.items():
            for column in self.columns:
                columns.setdefault(key(column), []).append(column)
        return index

    def _parse(self, name: str) -> tuple[Floats, list[int]]:
        [column] = self.require([name])
        if column not in self._parsed:
            cells = self._sheet.columns[self._positions[column]]
            self._parsed[column] = self._sheet.notation.numbers(cells)
        return self._parsed[column]


def read_table(path: Path | str, required: Sequence[str] = ()) -> Table:
    """Read a CSV, TSV, xlsx or Parquet file that has the `required` columns and at least a row."""
    path = Path(path)
    with reading(path):
        if path.is_dir():
            raise InputError("this is a folder; name a CSV, TSV, xlsx or Parquet file")
        table = Table(path, _read_sheet(path, required))
        table.require(required)
        if not len(table):
            raise InputError("there are no rows under the header")
    return table


def table_pool(table: Table, exclude: Iterable[str] = ()) -> Pool:
    """The numeric columns as features, less those in `exclude` that the table has."""
    excluded = {table.find(name) for name in exclude}
    columns = {name: _feature(table, name) for name in table.columns if name not in excluded}
    features = {name: values for name, values in columns.items() if values is not None}
    if left_out := [name for name in columns if name not in features]:
        log.info("%s: left out as text, empty or an index: %s", table.path, some_of(left_out, 30))
    try:
        if not features:
            raise InputError(f"no column of numeric features among {some_of(table.columns, 30)}")
        values = np.empty((len(table), len(features)))
        for start in range(0, len(table), ROWS_PER_COPY):
            rows = slice(start, start + ROWS_PER_COPY)
            values[rows] = np.array([column[rows] for column in features.values()]).T
        _refuse_summary_row(table, values)
        return Pool(table.ids, values, list(features))
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from None


def _read_sheet(path: Path, required: Sequence[str]) -> Sheet:
    """The table in a file, whose type is told by its first bytes."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PK\3\4":
        return read_workbook(path, required)
    if signature == b"PAR1":
        return read_parquet(path)
    if signature == b"\xd0\xcf\x11\xe0":
        raise InputError("this is an old or encrypted Excel file; save it as plain .xlsx or CSV")
    return read_delimited(path, required)


def _feature(table: Table, name: str) -> Floats | None:
    """A column's finite values, or None if it is not meant as a feature."""
    if _SAVED_INDEX.fullmatch(name):
        return None
    values, words = table._parse(name)
    numbers = np.count_nonzero(~np.isnan(values))
    if words:
        texts = table.text(name)
        nearly = sum(
            bool(is_ambiguous(texts[row]) or _NUMBER_WITH_UNIT.fullmatch(texts[row]))
            for row in words
        )
        if numbers + nearly >= len(words) - nearly:
            table.numbers(name)
        return None
    if not numbers or (name in _COUNTER_NAMES and np.array_equal(values, np.arange(len(table)))):
        return None
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        cause = "has no value" if np.isnan(values[row]) else "is infinite"
        raise InputError(f"{table.locate(row, name)} {cause}; features must be finite numbers")
    return values


def _refuse_summary_row(table: Table, values: Floats) -> None:
    """A last row that is called Total or Mean, and is one, would pass for a candidate."""
    if len(table) > 1 and any(_SUMMARY.fullmatch(str(c[-1])) for c in table._sheet.columns):
        sums = values[:-1].sum(axis=0)
        if np.isclose([sums, sums / (len(table) - 1)], values[-1], rtol=0.01).all(axis=1).any():
            raise InputError(f"row {table._sheet.row_numbers[-1]} sums up the others; delete it")


def _texts(cells: Array) -> list[str]:
    if cells.dtype == TEXT:
        return [unguarded(cell) for cell in cells.tolist()]
    return [repr(value).removesuffix(".0") if value == value else "" for value in cells.tolist()]
