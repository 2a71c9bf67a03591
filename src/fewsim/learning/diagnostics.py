"""Costly measurements of how the labelled rows cover the pool, after Liu et al. (2024)."""

import hashlib
import math
from copy import deepcopy

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from fewsim.arrays import Floats
from fewsim.learning.contracts import Labels, Surrogate
from fewsim.learning.pool import Pool

TRANSPORT_ROWS = 10_000
"""A larger pool is stood for by this many of its rows."""

_full_data_errors: dict[str, float] = {}
"""The samplers of a seed share this fit, so a sweep's process makes it once."""


def is_log_spaced(round_: int) -> bool:
    """Whether this is one of the rounds 0, 1, 2, 3, 4, 6, 8, 11, 16, ..., which grow by √2."""
    return round_ < 1 or round_ == round(2 ** (round(2 * math.log2(round_)) / 2))


def wasserstein(labelled: Floats, pool: Floats) -> float:
    """The exact 1-Wasserstein distance between equal weights on rows (m, d) and (n, d)."""
    import ot

    return float(ot.emd2([], [], cdist(labelled, pool[:TRANSPORT_ROWS]), numItermax=10**8))


def entropy(labelled: Floats) -> float:
    """-mean log density of rows (m, d) under their Gaussian kernel estimate of bandwidth 1."""
    m, d = labelled.shape
    log_sums = logsumexp(-cdist(labelled, labelled, "sqeuclidean") / 2, axis=1)
    return float(math.log(m) + d / 2 * math.log(2 * math.pi) - log_sums.mean())


def full_data_mae(unfitted: Surrogate, inputs: Pool, training: Labels, test: Labels) -> float:
    """The test error of a copy of the model that is given every label of the training split."""
    digest = hashlib.sha256(f"{unfitted!r}{inputs.checksum}".encode())
    for array in (training.rows, training.target, test.rows, test.target):
        digest.update(array.tobytes())
    key = digest.hexdigest()
    if key not in _full_data_errors:
        model = deepcopy(unfitted)
        model.fit(inputs.values, training, np.random.default_rng(0))
        predicted = model.posterior(inputs.values[test.rows]).target_mean()
        _full_data_errors[key] = float(np.abs(predicted - test.target).mean())
    return _full_data_errors[key]
