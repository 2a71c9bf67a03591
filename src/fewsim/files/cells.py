"""Numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from fewsim.arrays import Array, Floats

TEXT = np.dtypes.StringDType()
MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null"})

_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPELLING = str.maketrans("−dD\u00a0\u202f\u2009'’", "-ee     ")
_POINT_NUMBER, _COMMA_NUMBER = (
    re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([ {group}]\d{{3}})+|\d+|(?=[{mark}]\d))([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
)


def is_ambiguous(cell: str) -> bool:
    """Whether the mark in a cell such as 1,234 may set off thousands as well as decimals."""
    return bool(_THOUSANDS_OR_DECIMALS.fullmatch(cell.strip().translate(_SPELLING)))


def to_number(cell: str, decimal_comma: bool = False) -> float | None:
    """The cell's value: NaN if it is missing, None if it is no number or an ambiguous one."""
    if cell.strip().lower() in MISSING:
        return np.nan
    if ("." if decimal_comma else ",") in cell and is_ambiguous(cell):
        return None
    if "_" not in cell:
        with suppress(ValueError):
            return float(cell.replace(",", ".") if decimal_comma else cell)
    cell = cell.strip().translate(_SPELLING).lstrip()
    if _COMMA_NUMBER.fullmatch(cell) and (decimal_comma or not _POINT_NUMBER.fullmatch(cell)):
        return float(cell.replace(" ", "").replace(".", "").replace(",", "."))
    if _POINT_NUMBER.fullmatch(cell):
        return float(cell.replace(" ", "").replace(",", ""))
    return None


def to_numbers(cells: Array, decimal_comma: bool) -> tuple[Floats, list[int]]:
    """A column's values, and the positions of the cells that hold no number."""
    if cells.dtype != TEXT:
        return cells.astype(np.float64), []
    texts = cells.tolist()
    joined = "\0".join(texts)
    if "_" not in joined and not (decimal_comma and "." in joined):
        plain = joined.replace(",", ".").split("\0") if decimal_comma else texts
        with suppress(ValueError):
            return np.array([float(text or "nan") for text in plain]), []
    values = [to_number(text, decimal_comma) for text in texts]
    return np.array(values, dtype=np.float64), [i for i, v in enumerate(values) if v is None]


def uses_decimal_comma(columns: Sequence[Array], semicolons: bool) -> bool:
    """Whether 1,234 has three decimals here, judged by the separator and the other numbers."""

    def numbers(mark: str, pattern: re.Pattern[str]) -> Iterator[str]:
        for column in (column for column in columns if column.dtype == TEXT):
            marked = column[np.strings.find(column, mark) >= 0].tolist()
            yield from filter(pattern.fullmatch, map(str.strip, marked))

    if not any(numbers(",", _COMMA_NUMBER)):
        return False
    comma_proved = not all(map(is_ambiguous, numbers(",", _COMMA_NUMBER)))
    if semicolons and comma_proved:
        return True
    return (semicolons or comma_proved) and all(map(is_ambiguous, numbers(".", _POINT_NUMBER)))
