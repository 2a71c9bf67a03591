"""Search for the pool's best structures."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fewsim.arrays import Floats, Rows
from fewsim.learning.contracts import Query, Sampler
from fewsim.learning.goal import direction
from fewsim.learning.posterior import Link
from fewsim.options import whole_number
from fewsim.samplers.belief import Conditioned
from fewsim.samplers.ranking import top

SHORTLIST = 2000
"""Each round ranks all candidates once, and fills its batch from this many of the best."""

_DEVIATIONS = np.linspace(-3, 6, 37)
_MASSES = np.exp(-(_DEVIATIONS**2) / 2) / np.exp(-(_DEVIATIONS**2) / 2).sum()


@dataclass
class ExpectedImprovement(Sampler):
    """Picks the largest E[max(target - bar, 0)], by quadrature over the link's quantiles.

    Pending rows and earlier picks count as observed at their predicted value.

    Attributes:
        goal: "minimize", or else "maximize".
        winners: How many of the best structures are sought. The bar is the label of this rank;
            1 gives the classical rule.
    """

    goal: str | None = None
    winners: int = 10

    def __post_init__(self) -> None:
        self._sign = direction(self.goal or "maximize")
        self.winners = whole_number("sampler.winners", self.winners, least=1)

    def select(self, query: Query, n: int) -> Rows:
        posterior, sign = query.posterior, self._sign
        believed = sign * posterior.target_mean()
        found = [*(sign * query.labels.target), *believed[query.pending]]
        rows = query.candidates
        scores = self._scores(posterior.link, posterior.mean[rows], posterior.variance[rows], found)
        rows = rows[top(scores, max(SHORTLIST, 2 * n))]
        belief = Conditioned(posterior, query.pending, rows, n)
        mean = posterior.mean[belief.rows]
        for _ in range(n):
            belief.observe_best(self._scores(posterior.link, mean, belief.variance, found))
            found.append(believed[belief.rows[belief.observed[-1]]])
        return belief.rows[belief.observed[-n:]]

    def _scores(self, link: Link, mean: Floats, variance: Floats, found: list[float]) -> Floats:
        """The improvement; where there is none, how far the highest quantile falls short."""
        sign = self._sign
        bar = sorted(found)[-min(self.winners, len(found))]
        improvement = np.zeros(len(mean))
        for deviation, mass in zip(_DEVIATIONS, _MASSES, strict=True):
            excess = sign * link.quantile(mean, variance, float(ndtr(sign * deviation))) - bar
            improvement += mass * np.maximum(excess, 0)
        return np.where(improvement > 0, improvement, excess)
