"""Greedy sampling in inputs, outputs or both (Wu, Lin and Huang, Inf. Sci. 474 (2019) 90)."""

from dataclasses import dataclass

import numba
import numpy as np

from fewsim.arrays import Floats, Rows
from fewsim.errors import InputError
from fewsim.learning.contracts import Query, Sampler


@dataclass(frozen=True)
class Greedy(Sampler):
    """Picks argmax_x min_i Δx_i·Δy_i, with i over the labelled, pending and just picked rows.

    Δx_i is the distance in the posterior's features, and Δy_i the difference in the target,
    predicted wherever there is no label.

    Attributes:
        inputs: Use Δx. On its own this is GSx.
        outputs: Use Δy. On its own this is GSy, and with Δx it is iGS.
    """

    inputs: bool = True
    outputs: bool = True

    def __post_init__(self) -> None:
        if not (self.inputs or self.outputs):
            raise InputError("a greedy sampler needs inputs, outputs or both")

    def select(self, query: Query, n: int) -> Rows:
        target = query.posterior.target_mean().copy()
        target[query.labels.rows] = query.labels.target
        features = np.ascontiguousarray(query.posterior.features, dtype=np.float64)
        anchors = np.concatenate([query.labels.rows, query.pending])
        candidates = np.ascontiguousarray(query.candidates)
        return _farthest(features, target, anchors, candidates, n, self.inputs, self.outputs)


@numba.njit(cache=True, fastmath={"reassoc"})
def _farthest(
    features: Floats,
    target: Floats,
    first_anchors: Rows,
    candidates: Rows,
    n: int,
    use_inputs: bool,
    use_outputs: bool,
) -> Rows:
    """n max-min picks, exact but lazy.

    A candidate keeps its minimum over the anchors that it has met. That bounds its score, so it
    meets more anchors only while it could still beat the best candidate of this pick.
    """
    anchors = np.concatenate((first_anchors, np.empty(n, dtype=np.intp)))
    bound = np.full(len(candidates), np.inf)
    met = np.zeros(len(candidates), dtype=np.intp)
    for count in range(len(first_anchors), len(anchors)):
        best, best_score = 0, -1.0
        for index, row in enumerate(candidates):
            while bound[index] > best_score and met[index] < count:
                anchor = anchors[met[index]]
                score = (target[row] - target[anchor]) ** 2 if use_outputs else 1.0
                if use_inputs:
                    squared = 0.0
                    for column in range(features.shape[1]):
                        squared += (features[row, column] - features[anchor, column]) ** 2
                    score *= squared
                bound[index] = min(bound[index], score)
                met[index] += 1
            if bound[index] > best_score:
                best, best_score = index, bound[index]
        anchors[count] = candidates[best]
        bound[best] = -np.inf
    return anchors[len(first_anchors) :]
