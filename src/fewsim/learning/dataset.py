"""A pool with the source of its labels."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from fewsim.arrays import Array, Floats
from fewsim.learning.contracts import Oracle, Result
from fewsim.learning.pool import Pool


@dataclass(frozen=True)
class Dataset:
    """What a run learns from.

    Attributes:
        pool: Structures or a feature table.
        oracle: A simulator, or labels that exist already.
        target: The name of the value to learn.
        groups: (n,); rows with equal entries are held out together.
    """

    pool: Pool
    oracle: Oracle
    target: str
    groups: Array | None = None


class StoredLabels(Oracle):
    """Replays labels that exist already. A row without the target is a failure.

    Args:
        pool: The rows that the columns belong to.
        columns: Values (n,) by name, NaN where there is none.
        target: One of those names.
    """

    def __init__(self, pool: Pool, columns: Mapping[str, Floats], target: str) -> None:
        self._pool, self._columns, self._target = pool, columns, target

    @property
    def checksum(self) -> str:
        """SHA-256 of the target's values."""
        return hashlib.sha256(self._columns[self._target].tobytes()).hexdigest()

    def label(self, pool: Pool) -> Iterator[Result]:
        for id_, row in zip(pool.ids, self._pool.rows(pool.ids), strict=True):
            cells = ((name, column[row]) for name, column in self._columns.items())
            values = {name: float(value) for name, value in cells if np.isfinite(value)}
            if self._target in values:
                yield Result(id_, values)
            else:
                yield Result(id_, error=f"the labels hold no {self._target}")
