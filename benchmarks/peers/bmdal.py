"""Batch selection by bmdal_reg, on a linear kernel in its default single precision."""

import numpy as np
import torch
from bmdal_reg.bmdal.algorithms import select_batch
from bmdal_reg.bmdal.feature_data import TensorFeatureData

from peers import Settings

np.Inf = np.inf  # bmdal_reg 3.0.2 predates NumPy 2


def settings(
    method: str, candidates: np.ndarray, labelled: np.ndarray, noise: float, n: int
) -> Settings:
    pool, train = (torch.tensor(rows, dtype=torch.float32) for rows in (candidates, labelled))
    sigmas = dict.fromkeys(["maxdet_sigma", "bait_sigma"], float(noise) ** 0.5)

    def select(pool: torch.Tensor, n: int) -> np.ndarray:
        data = {"train": TensorFeatureData(train), "pool": TensorFeatureData(pool)}
        options = {"verbosity": 0, "allow_maxdet_fs": True, **sigmas}
        return select_batch(n, [None], data, None, "linear", [], str(method), **options)[0].numpy()

    select(pool[:100], 2)
    yield "bmdal_reg", lambda: select(pool, int(n))
