"""Batch samplers that condition the posterior on pending rows and on each pick in turn."""

from dataclasses import dataclass

import numpy as np

from fewsim.arrays import Floats, Rows
from fewsim.errors import InputError
from fewsim.learning.contracts import Query, Sampler
from fewsim.learning.posterior import Posterior


class Conditioned:
    """The covariance among some rows, as it will be once further labels have arrived.

    A Gaussian's covariance does not depend on the labels' values: observing x subtracts u·uᵀ,
    with u = cov(·, x)/√(var(x) + noise).

    Attributes:
        rows: The pending rows, then the rows that were given.
        variance: Their present variance.
        weight: The link's weight of each.
        factors: The u of each observation, as rows; zero until it is made.
    """

    def __init__(self, posterior: Posterior, pending: Rows, rows: Rows, picks: int) -> None:
        self.posterior = posterior
        self.rows = np.concatenate([pending, rows])
        self.variance = posterior.variance[self.rows].copy()
        self.weight = posterior.link.weight(posterior.mean, posterior.variance)[self.rows]
        self.factors = np.zeros((len(pending) + picks, len(self.rows)))
        self.observed: list[int] = []
        for index in range(len(pending)):
            self.observe(index)

    def observe(self, index: int) -> Floats:
        """Condition on a label of `rows[index]`, and return its u."""
        earlier = self.factors[: len(self.observed)]
        column = self.posterior.covariance(self.rows, self.rows[[index]])[:, 0]
        column = column - earlier[:, index] @ earlier
        factor = self.factors[len(self.observed)]
        factor[:] = column / np.sqrt(max(column[index], 0.0) + self.posterior.noise)
        # Rounding must not take away more variance than there is.
        deviation = np.sqrt(self.variance)
        np.clip(factor, -deviation, deviation, out=factor)
        self.variance = np.maximum(self.variance - factor**2, 0.0)
        self.observed.append(index)
        return factor

    def observe_best(self, scores: Floats) -> Floats:
        """Observe the highest-scoring row that is not observed yet."""
        scores[self.observed] = -np.inf
        return self.observe(int(np.argmax(scores)))


class MaxDet(Sampler):
    """Picks the largest weight·variance, given the picks so far (Holzmüller et al., JMLR 2023)."""

    def select(self, query: Query, n: int) -> Rows:
        belief = Conditioned(query.posterior, query.pending, query.candidates, n)
        for _ in range(n):
            belief.observe_best(belief.weight * belief.variance)
        return belief.rows[belief.observed[-n:]]


@dataclass(frozen=True)
class VarianceReduction(Sampler):
    """Picks the x with the largest Σ_r weight_r·cov(r, x)²/(var(x) + noise).

    That is the variance which its label takes from the reference rows r.

    Attributes:
        references: How many candidates stand for the pool; drawn anew each round.
        shortlist: In a larger pool, this many candidates are drawn and scored each round.
    """

    references: int = 400
    shortlist: int = 10_000

    def __post_init__(self) -> None:
        if min(self.references, self.shortlist) < 1:
            raise InputError("sampler.references and sampler.shortlist must be at least 1")

    def select(self, query: Query, n: int) -> Rows:
        rows = query.rng.permutation(query.candidates)[: max(self.shortlist, 2 * n)]
        belief = Conditioned(query.posterior, query.pending, rows, n)
        reference = slice(len(query.pending), len(query.pending) + self.references)
        covariance = query.posterior.covariance(belief.rows, belief.rows[reference])
        covariance = covariance - belief.factors.T @ belief.factors[:, reference]
        for _ in range(n):
            gain = np.einsum("xr,xr,r->x", covariance, covariance, belief.weight[reference])
            factor = belief.observe_best(gain / (belief.variance + query.posterior.noise))
            covariance -= np.outer(factor, factor[reference])
        return belief.rows[belief.observed[-n:]]


class LargestCluster(Sampler):
    """LCMD: the farthest row of the cluster with the largest sum of weight·distance².

    The squared distance is var(x - c) under the posterior. In it the labelled rows are one
    centre, at the origin; each pending row and each pick is another (Holzmüller et al., 2023).
    """

    def select(self, query: Query, n: int) -> Rows:
        posterior, rows = query.posterior, query.candidates
        weight = posterior.link.weight(posterior.mean, posterior.variance)[rows]
        variance = posterior.variance[rows]
        nearest, cluster = variance.copy(), np.zeros(len(rows), dtype=np.intp)
        free = np.ones(len(rows), dtype=bool)
        centres = list(query.pending)
        for count in range(len(query.pending) + n):
            if count == len(centres):
                cost = weight * nearest
                sizes = np.bincount(cluster, cost)[cluster]
                largest = free & (sizes == sizes[free].max())
                index = np.argmax(np.where(largest, cost, -1.0))
                centres.append(rows[index])
                free[index], nearest[index] = False, 0.0
            centre = np.array([centres[count]])
            covariance = posterior.covariance(rows, centre)[:, 0]
            squared = np.maximum(variance + posterior.variance[centre] - 2 * covariance, 0.0)
            cluster[squared < nearest] = count + 1
            np.minimum(nearest, squared, out=nearest)
        return np.array(centres[-n:], dtype=np.intp)
