"""Numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fewsim.arrays import Array, Floats

TEXT = np.dtypes.StringDType()
MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null"})

_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPELLING = str.maketrans("−－．dD\u00a0\u202f\u2009'’", "--.ee     ")
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([ {thousands}]\d{{3}})+|\d+|(?=[{decimal}]\d))"
        rf"([{decimal}]\d*)?([eE][+-]?\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}


@dataclass(frozen=True)
class Notation:
    """How a table writes numbers.

    Attributes:
        decimal: The decimal mark. A cell such as 1,5 or 1.5 is read whichever it is.
        grouped: Whether the other mark is known to set off thousands. If not, a cell in which
            it may do so (1,234 among decimal points) is ambiguous.
    """

    decimal: str = "."
    grouped: bool = False

    @classmethod
    def of(cls, columns: Sequence[Array], semicolons: bool) -> "Notation":
        """The notation that the separator and the unambiguous cells show."""
        columns = [column for column in columns if column.dtype == TEXT]
        if not any((np.strings.find(column, ",") >= 0).any() for column in columns):
            return cls()

        def numbers(decimal: str, holding: str) -> Iterator[str]:
            for column in columns:
                marked = column[np.strings.find(column, holding) >= 0].tolist()
                yield from filter(_NUMBER[decimal].fullmatch, map(str.strip, marked))

        def proves(decimal: str, holding: str) -> bool:
            return not all(map(is_ambiguous, numbers(decimal, holding)))

        if proves(",", ","):
            comma = semicolons or not proves(".", ".")
        else:
            comma = semicolons and any(numbers(",", ",")) and not proves(".", ".")
        return cls(",", proves(",", ".")) if comma else cls(".", proves(".", ","))

    def number(self, cell: str) -> float | None:
        """The cell's value: NaN if it is missing, None if it is no number or an ambiguous one."""
        if cell.strip().lower() in MISSING:
            return np.nan
        other = self._other_mark
        if other not in cell and "_" not in cell:
            with suppress(ValueError):
                return float(cell.replace(",", "."))
        if other in cell and not self.grouped and is_ambiguous(cell):
            return None
        cell = cell.translate(_SPELLING).strip()
        for decimal, thousands in ((self.decimal, other), (other, self.decimal)):
            if _NUMBER[decimal].fullmatch(cell):
                return float(cell.replace(" ", "").replace(thousands, "").replace(",", "."))
        return None

    def numbers(self, cells: Array) -> tuple[Floats, list[int]]:
        """A column's values, and the positions of the cells that hold no number."""
        if cells.dtype != TEXT:
            return cells.astype(np.float64, copy=False), []
        texts = cells.tolist()
        joined = "".join(texts)
        if "_" not in joined and self._other_mark not in joined:
            with suppress(ValueError):
                return np.array([float(text.replace(",", ".") or "nan") for text in texts]), []
        values = [self.number(text) for text in texts]
        words = [row for row, value in enumerate(values) if value is None]
        return np.array(values, dtype=np.float64), words

    @property
    def _other_mark(self) -> str:
        return "." if self.decimal == "," else ","


def is_ambiguous(cell: str) -> bool:
    """Whether the mark in a cell such as 1,234 may set off thousands as well as decimals."""
    return bool(_THOUSANDS_OR_DECIMALS.fullmatch(cell.translate(_SPELLING).strip()))
