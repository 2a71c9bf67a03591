"""Batch samplers that condition the posterior on pending rows and on each pick in turn."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dger

from fewsim.arrays import Array, Floats, Rows
from fewsim.learning.contracts import Query, Sampler
from fewsim.options import whole_number
from fewsim.samplers.belief import LOOKAHEAD, Conditioned
from fewsim.samplers.ranking import top

KEPT_COLUMNS = 4 * LOOKAHEAD
"""LCMD keeps the covariances of this many likely picks."""


class MaxDet(Sampler):
    """Picks the largest weight·variance, given the picks so far (Holzmüller et al., JMLR 2023)."""

    def select(self, query: Query, n: int) -> Rows:
        belief = Conditioned(query.posterior, query.pending, query.candidates, n)
        for _ in range(n):
            belief.observe_best(belief.weight * belief.variance)
        return belief.rows[belief.observed[-n:]]


@dataclass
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
        self.references = whole_number("sampler.references", self.references, least=1)
        self.shortlist = whole_number("sampler.shortlist", self.shortlist, least=1)

    def select(self, query: Query, n: int) -> Rows:
        rows = query.rng.permutation(query.candidates)[: max(self.shortlist, 2 * n)]
        belief = Conditioned(query.posterior, query.pending, rows, n)
        reference = slice(len(query.pending), len(query.pending) + self.references)
        root_weight = np.sqrt(belief.weight[reference])
        weighted = belief.covariance(reference) * root_weight[:, None]
        for _ in range(n):
            gain = np.einsum("rx,rx->x", weighted, weighted)
            factor = belief.observe_best(gain / (belief.variance + query.posterior.noise))
            weighted = dger(
                -1.0, factor, root_weight * factor[reference], a=weighted.T, overwrite_a=True
            ).T
        return belief.rows[belief.observed[-n:]]


class LargestCluster(Sampler):
    """LCMD: the farthest row of the cluster with the largest sum of weight·distance².

    The squared distance is var(x - c) under the posterior. In it the labelled rows are one
    centre, at the origin; each pending row and each pick is another (Holzmüller et al., 2023).
    """

    def select(self, query: Query, n: int) -> Rows:
        posterior, rows = query.posterior, query.candidates
        variance = posterior.variance[rows]
        weight = posterior.link.weight(posterior.mean[rows], variance)
        nearest, cost = variance.copy(), weight * variance
        cluster = np.zeros(len(rows), dtype=np.intp)
        free = np.ones(len(rows), dtype=bool)
        centres: list[int] = query.pending.tolist()
        columns: dict[int, Floats] = {}
        total = len(centres) + n
        for count in range(total):
            if count == len(centres):
                sizes = np.bincount(cluster, cost)
                index = _farthest_of_largest(sizes, cluster, cost, free)
                centres.append(int(rows[index]))
                free[index], nearest[index], cost[index] = False, 0.0, 0.0
                if count + 1 == total:
                    break
            centre = centres[count]
            if centre not in columns:
                wanted = centres[count:]
                if count >= len(query.pending):
                    likely = rows[_likely_centres(sizes, cluster, cost)].tolist()
                    wanted += [row for row in likely if row not in columns and row != centre]
                wanted = wanted[: min(LOOKAHEAD, total - 1 - count)]
                block = np.ascontiguousarray(posterior.covariance(rows, np.array(wanted)).T)
                columns = dict([*columns.items(), *zip(wanted, block, strict=True)][-KEPT_COLUMNS:])
            squared = variance + posterior.variance[centre] - 2 * columns.pop(centre)
            closer = np.flatnonzero(np.maximum(squared, 0.0, out=squared) < nearest)
            cluster[closer], nearest[closer] = count + 1, squared[closer]
            cost[closer] = weight[closer] * squared[closer]
        return np.array(centres[-n:], dtype=np.intp)


def _farthest_of_largest(sizes: Array, cluster: Rows, cost: Floats, free: Array) -> int:
    """Once no distance is left, this is the first free row."""
    members = np.flatnonzero(cluster == sizes.argmax() if sizes.max() > 0 else free)
    return int(members[cost[members].argmax()])


def _likely_centres(sizes: Array, cluster: Rows, cost: Floats) -> Rows:
    """Each cluster's farthest rows, ranked as if k picks would divide its size by k."""
    claims = sizes[:, None] / np.arange(1, 2 * LOOKAHEAD + 1)
    owners, ranks = np.unravel_index(top(claims.ravel(), 2 * LOOKAHEAD), claims.shape)
    farthest = {}
    for owner in set(owners.tolist()):
        members = np.flatnonzero(cluster == owner)
        farthest[owner] = members[top(cost[members], 2 * LOOKAHEAD)]
    likely = np.concatenate([farthest[o][r : r + 1] for o, r in zip(owners, ranks, strict=True)])
    return likely[cost[likely] > 0]
