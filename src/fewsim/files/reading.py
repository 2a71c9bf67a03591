"""What every reader shares: the limits on size, text decoding and one-line failures."""

import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from fewsim.errors import InputError

MAX_ROWS = 5_000_000
"""Rows of a table, or structures in a pool."""
MAX_COLUMNS = 100_000
MAX_TABLE_CELLS = 200_000_000
MAX_TEXT_BYTES = 2 * 2**30
"""A text file, or an unpacked workbook or Parquet file."""
MAX_STRUCTURE_CELLS = 512**3
MAX_POOL_BYTES = 16 * 2**30

Read = TypeVar("Read")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any failure into a one-line InputError that starts with the file's name."""
    try:
        if not path.exists():
            raise InputError("there is no such file or folder")
        if not path.is_dir() and not path.stat().st_size:
            raise InputError("the file is empty" if path.is_file() else "this is no regular file")
        yield
    except InputError as error:
        if str(error).startswith((f"{path}:", f"{path}{os.sep}")):
            raise
        raise InputError(f"{path}: {error}") from error
    except (PermissionError, MemoryError) as error:
        cause = getattr(error, "strerror", "it does not fit in memory")
        raise InputError(f"{path}: {cause}") from error
    except Exception as error:  # Parsers raise every kind of exception on a damaged file.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{path}: the file is damaged, or of another type ({cause})") from error


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"{amount:,} {what} are more than the limit of {limit:,}")


def check_array_size(shape: Sequence[int], bytes_per_cell: int) -> None:
    """Refuse an array by its declared shape, before any of it is loaded."""
    check_limit(math.prod(shape) * bytes_per_cell, MAX_POOL_BYTES, f"bytes of shape {shape}")


def check_cells(shape: Sequence[int]) -> None:
    check_limit(math.prod(shape), MAX_STRUCTURE_CELLS, "cells in one structure")


def check_pool_size(shape: Sequence[int], bytes_per_cell: int) -> None:
    """Refuse an array (n, *grid) by its declared shape."""
    check_limit(max(shape[:1], default=0), MAX_ROWS, "structures")
    check_cells(shape[1:])
    check_array_size(shape, bytes_per_cell)


def check_table_size(rows: int, columns: int) -> None:
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_TABLE_CELLS, "cells")


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with its line ends as they are."""
    return with_encoding(path, lambda encoding: "".join(text_blocks(path, encoding)))


def with_encoding(path: Path, read: Callable[[str], Read]) -> Read:
    """`read(encoding)` for the form of Unicode that the file starts in, or else Windows-1252."""
    with path.open("rb") as file:
        start = file.read(4)
    try:
        return read(json.detect_encoding(start))
    except UnicodeDecodeError:
        return read("cp1252")


def text_blocks(path: Path, encoding: str) -> Iterator[str]:
    """A file's text in pieces, with its line ends as they are."""
    check_limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes of text")
    with path.open(encoding=encoding, newline="") as file:
        while block := file.read(2**17):
            if "\0" in block:
                raise InputError("this is not a text file, or it is damaged")
            yield block
