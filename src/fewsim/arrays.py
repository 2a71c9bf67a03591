"""Array types shared by the whole package, and pieces of arrays that fit in the cache."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.intp]
"""Positions in the whole pool."""
State: TypeAlias = dict[str, Array]
"""What an object has learned, as named numeric arrays, so that storing it needs no pickle."""

CACHED_ENTRIES = 2**16


def pieces(rows: int, width: int, least: int = 256, entries: int = CACHED_ENTRIES) -> list[slice]:
    """Slices of so many rows of this width, of about `entries` but at least `least` rows."""
    step = max(entries // max(width, 1), least)
    return [slice(start, start + step) for start in range(0, rows, step)]


def blocks(values: Array) -> Iterator[Array]:
    """The rows of (n, ...) in such pieces, so that no temporary has the size of a pool."""
    return (values[piece] for piece in pieces(len(values), math.prod(values.shape[1:]), least=1))
