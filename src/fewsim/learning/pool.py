"""The candidates: ids with structures or with a feature table, and never a label."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewsim.arrays import Array, Rows
from fewsim.errors import InputError, some_of


@dataclass(frozen=True, eq=False)
class Pool:
    """Rows with stable text ids.

    Attributes:
        ids: One distinct text per row.
        values: Structures (n, *grid), which may be memory-mapped, or a table (n, columns).
        columns: The table's column names; None for structures.
    """

    ids: Sequence[str]
    values: Array
    columns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if len(self.ids) != len(self.values):
            raise InputError(f"there are {len(self.ids)} ids for {len(self.values)} rows")
        if len(self._row_of) < len(self.ids):
            repeated = [id_ for id_, count in Counter(self.ids).items() if count > 1]
            raise InputError(f"ids must be distinct, but these repeat: {some_of(repeated)}")
        if self.columns is not None and self.values.shape[1:] != (len(self.columns),):
            raise InputError(f"{len(self.columns)} column names for shape {self.values.shape}")

    @classmethod
    def numbered(cls, values: Array, columns: Sequence[str] | None = None) -> "Pool":
        """A pool with the ids 0 to n - 1."""
        return cls([str(row) for row in range(len(values))], values, columns)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {id_: row for row, id_ in enumerate(self.ids)}

    def rows(self, ids: Iterable[str]) -> Rows:
        """The positions of these ids."""
        try:
            return np.array([self._row_of[id_] for id_ in ids], dtype=np.intp)
        except KeyError as error:
            raise InputError(f"the id {error} is not in the pool") from None

    def take(self, rows: Rows) -> "Pool":
        """The pool of these rows, in this order."""
        return Pool([self.ids[row] for row in rows], self.values[rows], self.columns)

    def select(self, columns: Sequence[str]) -> "Pool":
        """The table of these columns, whatever their letter case here."""
        present = list(self.columns or [])
        position = {name.casefold(): index for index, name in enumerate(present)}
        if missing := [name for name in columns if name.casefold() not in position]:
            raise InputError(f"no column {some_of(missing)} among {some_of(present, 25)}")
        indices = [position[name.casefold()] for name in columns]
        return Pool(self.ids, self.values[:, indices], list(columns))

    def structures(self, needed_by: str) -> Array:
        """The structures (n, *grid); `needed_by` is named if this pool is a table."""
        if self.columns is not None:
            raise InputError(f"{needed_by} needs structures, but the pool is a table")
        return self.values

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the ids, column names and values."""
        layout = [list(self.ids), self.columns and list(self.columns), self.values.shape]
        digest = hashlib.sha256(json.dumps([*layout, self.values.dtype.str]).encode())
        for row in self.values:
            digest.update(row.tobytes())
        return digest.hexdigest()
