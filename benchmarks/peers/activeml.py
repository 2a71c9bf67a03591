"""Greedy sampling by scikit-activeml.

Its GreedySampling classes hold a pool × pool matrix. CoreSet makes GSx's picks without one.
"""

import numpy as np
from skactiveml.pool import CoreSet, GreedySamplingTarget
from skactiveml.regressor import SklearnRegressor
from sklearn.linear_model import LinearRegression

from peers import Settings


def settings(
    method: str, candidates: np.ndarray, labelled: np.ndarray, target: np.ndarray, n: int
) -> Settings:
    """The target is linear in the features, so that both sides predict the same."""
    rows = np.concatenate([candidates, labelled])
    known = np.concatenate([np.full(len(candidates), np.nan), target])

    def select() -> np.ndarray:
        if method == "CoreSet":
            return CoreSet(random_state=0).query(rows, known, batch_size=int(n))
        strategy = GreedySamplingTarget(method=str(method), random_state=0)
        return strategy.query(rows, known, SklearnRegressor(LinearRegression()), batch_size=int(n))

    yield "scikit-activeml", select
