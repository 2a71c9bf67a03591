"""Candidates grouped around their nearest centre, in the distance that a posterior gives."""

import numpy as np

from fewsim.arrays import Array, Floats, Rows
from fewsim.learning.posterior import Posterior
from fewsim.samplers.belief import KEPT_COLUMNS, LOOKAHEAD
from fewsim.samplers.ranking import top


class Clusters:
    """The first centre is the origin. A row's cost is weight·var(x - centre)."""

    def __init__(self, posterior: Posterior, rows: Rows) -> None:
        self._posterior, self._rows = posterior, rows
        self._variance = posterior.variance[rows]
        self._weight = posterior.link.weight(posterior.mean[rows], self._variance)
        self._nearest, self._cost = self._variance.copy(), self._weight * self._variance
        self._cluster, self._centres = np.zeros(len(rows), dtype=np.intp), 0
        self._is_free = np.ones(len(rows), dtype=bool)
        self._columns: dict[int, Floats] = {}

    def add_centres(self, centres: Rows) -> None:
        """Make centres of these rows of the pool."""
        for position, centre in enumerate(centres.tolist()):
            if centre not in self._columns:
                self._prepare(centres[position : position + LOOKAHEAD].tolist())
            self._add(centre)

    def pick(self, further: int) -> int:
        """The costliest row of the costliest cluster: a centre for the `further` picks to come."""
        sizes = np.bincount(self._cluster, self._cost)
        largest = self._cluster == sizes.argmax() if sizes.max() > 0 else self._is_free
        members = np.flatnonzero(largest)
        index = members[self._cost[members].argmax()]
        self._is_free[index], self._nearest[index], self._cost[index] = False, 0.0, 0.0
        centre = int(self._rows[index])
        if further:
            if centre not in self._columns:
                likely = [row for row in self._likely_centres(sizes) if row not in self._columns]
                self._prepare([centre, *likely][: min(LOOKAHEAD, further)])
            self._add(centre)
        return centre

    def _likely_centres(self, sizes: Array) -> list[int]:
        """Each cluster's costliest rows, ranked as if k picks would divide its size by k."""
        claims = sizes[:, None] / np.arange(1, 2 * LOOKAHEAD + 1)
        owners, ranks = np.unravel_index(top(claims.ravel(), 2 * LOOKAHEAD), claims.shape)
        costliest = {}
        for owner in np.unique(owners):
            members = np.flatnonzero((self._cluster == owner) & self._is_free)
            costliest[owner] = self._rows[members[top(self._cost[members], 2 * LOOKAHEAD)]].tolist()
        return [row for o, r in zip(owners, ranks, strict=True) for row in costliest[o][r : r + 1]]

    def _prepare(self, centres: list[int]) -> None:
        block = self._posterior.covariance(self._rows, np.array(centres)).T
        columns = [*self._columns.items(), *zip(centres, map(np.copy, block), strict=True)]
        self._columns = dict(columns[-KEPT_COLUMNS:])

    def _add(self, centre: int) -> None:
        squared = self._variance + self._posterior.variance[centre] - 2 * self._columns.pop(centre)
        closer = np.flatnonzero(np.maximum(squared, 0.0, out=squared) < self._nearest)
        self._centres += 1
        self._cluster[closer], self._nearest[closer] = self._centres, squared[closer]
        self._cost[closer] = self._weight[closer] * squared[closer]
