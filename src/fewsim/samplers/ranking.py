"""Samplers that score each row on its own and take the best."""

import numpy as np

from fewsim.arrays import Floats, Rows
from fewsim.errors import InputError
from fewsim.learning.contracts import Query, Sampler


class Random(Sampler):
    """The baseline. Its picks depend on the seed alone, whatever the model or the batch size."""

    def select(self, query: Query, n: int) -> Rows:
        return query.candidates[:n]


class Uncertainty(Sampler):
    """The rows with the largest predictive deviation, as in both papers."""

    def select(self, query: Query, n: int) -> Rows:
        posterior = query.posterior
        return _largest(posterior.link.std(posterior.mean, posterior.variance), query, n)


class TrueError(Sampler):
    """The rows with the largest true error: a yardstick that needs every hidden label."""

    def __init__(self) -> None:
        self._hidden: Floats | None = None

    @property
    def wants_hidden_labels(self) -> bool:
        return True

    def reveal(self, target: Floats) -> None:
        self._hidden = target

    def select(self, query: Query, n: int) -> Rows:
        if self._hidden is None:
            raise InputError("sampler=true_error needs every label, so it runs only in benchmarks")
        return _largest(np.abs(query.posterior.target_mean() - self._hidden), query, n)


def top(scores: Floats, n: int) -> Rows:
    """The positions of the n largest scores, best first. Ties go to the earlier; NaN comes last."""
    losses = -scores
    bar = np.partition(losses, n - 1)[n - 1] if n < len(scores) else np.inf
    contenders = np.flatnonzero(~(losses > bar))
    return contenders[np.argsort(losses[contenders], kind="stable")[:n]]


def _largest(scores: Floats, query: Query, n: int) -> Rows:
    """Ties go to the earlier candidate, which is a random one."""
    return query.candidates[top(scores[query.candidates], n)]
