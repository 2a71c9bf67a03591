"""Batch samplers that condition the posterior on pending rows and on each pick in turn."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dger

from fewsim.arrays import Rows
from fewsim.learning.contracts import Query, Sampler
from fewsim.options import whole_number
from fewsim.samplers.belief import Conditioned
from fewsim.samplers.clusters import Clusters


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
        clusters = Clusters(query.posterior, query.candidates)
        clusters.add_centres(query.pending)
        return np.array([clusters.pick(further) for further in reversed(range(n))], dtype=np.intp)
