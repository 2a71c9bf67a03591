"""The featuriser that computes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from fewsim.learning.contracts import Featuriser
from fewsim.learning.pool import Pool


@dataclass
class Raw(Featuriser):
    """Passes on a table's columns, or structures for a model that reads them itself.

    Attributes:
        keep: The columns to keep; None keeps all.
    """

    keep: Sequence[str] | None = None

    def transform(self, pool: Pool) -> Pool:
        return pool.select(self.keep) if self.keep else pool
