"""CSV that is safe to open in a spreadsheet, and that `read_table` reads back unchanged."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from fewsim.files.atomic import atomic_path

_FORMULA_OR_PADDED = re.compile(r"'*[\s=+\-@＝＋－＠]|.*\s\Z", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # any separator that a spreadsheet may assume


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a UTF-8 table, whole or not at all."""
    with atomic_path(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(map(_line, chain([columns], rows)))


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Lines of CSV. None and NaN are empty cells, and floats keep every digit."""
    return "".join(map(_line, rows))


def unguarded(cell: str) -> str:
    """The text that was written as this cell: without its guarding apostrophe, or trimmed."""
    cell = cell.lstrip()
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell.rstrip()


def _needs_guard(text: str) -> bool:
    return bool(_FORMULA_OR_PADDED.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def _line(row: Sequence[object]) -> str:
    spell = float.__repr__  # for NumPy's floats too
    cells = [spell(x) if isinstance(x, float) and x == x else _cell(x) for x in row]
    return (",".join(cells) or '""') + "\n"


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return repr(float(value)) if value == value else ""
    text = "" if value is None else str(value)
    if _needs_guard(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
