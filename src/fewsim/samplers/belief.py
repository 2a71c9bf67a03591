"""A posterior's covariance, conditioned on labels that have not arrived yet."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from fewsim.arrays import Floats, Rows
from fewsim.learning.posterior import Posterior
from fewsim.samplers.ranking import top

LOOKAHEAD = 48
"""Covariances are computed for this many likely picks at once: a pass over the pool's memory
then serves them all, at a fifth of the cost for each."""
KEPT_COLUMNS = 2 * LOOKAHEAD
"""So many of those are kept in case they are picked later."""
REHEARSED_PER_PICK, REHEARSED_SHARE = 12, 0.02
"""The likely picks are sought among the best rows: so many for each, up to this share of all."""


class Conditioned:
    """The covariance among some rows, as it will be once further labels have arrived.

    A Gaussian's covariance does not depend on the labels' values: observing x subtracts u·uᵀ,
    with u = cov(·, x)/√(var(x) + noise).

    Attributes:
        rows: The pending rows, then the rows that were given.
        variance: Their present variance.
        weight: The link's weight of each.
        observed: Indices into `rows`, in the order observed.
    """

    def __init__(self, posterior: Posterior, pending: Rows, rows: Rows, picks: int) -> None:
        self._posterior = posterior
        self.rows = np.concatenate([pending, rows])
        self.variance = posterior.variance[self.rows].copy()
        self.weight = posterior.link.weight(posterior.mean[self.rows], self.variance)
        self.observed: list[int] = []
        self._factors = np.empty((len(pending) + picks, len(self.rows)))
        self._prepared: dict[int, tuple[Floats, int]] = {}
        """Likely picks' covariances, each with the number of observations that it allows for."""
        for index in range(len(pending)):
            if index not in self._prepared:
                self._prepare(np.arange(index, min(index + LOOKAHEAD, len(pending))))
            self._observe(index)

    def covariance(self, few: Rows | slice, many: Rows | slice = slice(None)) -> Floats:
        """The present covariance (few, many) between these indices into `rows`."""
        factors = self._factors[: len(self.observed)]
        unconditioned = self._posterior.covariance(self.rows[many], self.rows[few]).T
        explained = factors[:, few].T @ factors[:, many]
        return np.subtract(unconditioned, explained, out=explained)

    def observe_best(self, scores: Floats) -> Floats:
        """Observe the highest-scoring row that is not observed yet, and return its u."""
        scores[self.observed] = -np.inf
        best = int(np.argmax(scores))
        if best not in self._prepared:
            self._prepare(np.union1d([best], self._likely_picks(scores)))
        return self._observe(best)

    def _likely_picks(self, scores: Floats) -> Rows:
        """The next picks among the best rows, if each score falls as its variance does.

        A pivoted Cholesky factorisation makes just those. A wrong guess costs only time.
        """
        count = min(LOOKAHEAD, len(self._factors) - len(self.observed))
        rehearsed = min(REHEARSED_PER_PICK * count, int(REHEARSED_SHARE * len(scores)))
        if min(count, rehearsed) < 2:
            return np.empty(0, dtype=np.intp)
        best = top(scores, rehearsed)
        of_labels = self.covariance(best, best) + self._posterior.noise * np.eye(len(best))
        scale = np.sqrt(scores[best].clip(min=0) / (self.variance[best] + self._posterior.noise))
        pivots = dpstrf(scale[:, None] * of_labels * scale)[1]
        return np.setdiff1d(best[pivots[:count] - 1], list(self._prepared))

    def _prepare(self, indices: Rows) -> None:
        columns = ((column.copy(), len(self.observed)) for column in self.covariance(indices))
        kept = list(self._prepared.items())[-KEPT_COLUMNS:]
        self._prepared = dict([*kept, *zip(indices.tolist(), columns, strict=True)])

    def _observe(self, index: int) -> Floats:
        column, observations = self._prepared.pop(index)
        since = self._factors[observations : len(self.observed)]
        factor = self._factors[len(self.observed)]
        np.subtract(column, since[:, index] @ since, out=factor)
        factor /= np.sqrt(max(factor[index], 0.0) + self._posterior.noise)
        self.variance -= factor**2
        # Rounding must not take away more variance than there is.
        over = np.flatnonzero(self.variance < 0)
        left = np.maximum(self.variance[over] + factor[over] ** 2, 0.0)
        factor[over], self.variance[over] = np.copysign(np.sqrt(left), factor[over]), 0.0
        self.observed.append(index)
        return factor
