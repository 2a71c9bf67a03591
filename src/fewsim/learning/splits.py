"""Which rows are held out, and the random order of the rest."""

import math
from dataclasses import dataclass

import numpy as np

from fewsim.arrays import Array, Rows
from fewsim.errors import InputError


@dataclass(frozen=True)
class Split:
    """Disjoint rows of a pool. The first batch and the random sampler follow `candidates`."""

    candidates: Rows
    test: Rows


def random_split(n: int, test_size: float, seed: int, groups: Array | None = None) -> Split:
    """Hold out a count or a fraction of n rows.

    With `groups` (n,), whole groups are held out until they reach that size.
    """
    rng = np.random.default_rng(seed)
    order, count = rng.permutation(n), _test_count(n, test_size)
    if groups is None or not count:
        return Split(order[count:], order[:count])
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError("dataset.group_by finds only one group, so none can be held out")
    shuffled = rng.permutation(len(sizes))
    needed = np.searchsorted(np.cumsum(sizes[shuffled]), count) + 1
    held_out = np.isin(group_of[order], shuffled[: min(needed, len(sizes) - 1)])
    return Split(order[~held_out], order[held_out])


def paper_split(n: int, test_size: float, seed: int, initial: int) -> Split:
    """The split, first batch and random picks of Liu et al. (2024), number for number.

    They use scikit-learn's `train_test_split`, then one `RandomState(seed)` that draws the first
    batch from the training rows and each later pick from those that remain.
    """
    order, count = np.random.RandomState(seed).permutation(n), _test_count(n, test_size)
    training, stream = order[count:], np.random.RandomState(seed)
    first = stream.choice(len(training), min(initial, len(training)), replace=False)
    picks, remaining = training[first].tolist(), np.delete(training, first).tolist()
    # Each draw costs a shuffle of all that remain, so rows past the paper's sizes get just one.
    while remaining and len(picks) < _PAPER_PICKS:
        picks.append(remaining.pop(stream.choice(len(remaining), 1, replace=False)[0]))
    return Split(np.array([*picks, *stream.permutation(remaining)], dtype=np.intp), order[:count])


_PAPER_PICKS = 2000


def _test_count(n: int, test_size: float) -> int:
    is_number = isinstance(test_size, int | float) and 0 <= test_size < math.inf
    if not is_number or (test_size >= 1 and test_size % 1):
        raise InputError(f"dataset.test_size must be a count or a fraction, not {test_size!r}")
    count = math.ceil(round(test_size * n, 9)) if test_size < 1 else int(test_size)
    if count >= n:
        raise InputError(f"dataset.test_size={test_size} leaves none of the {n} rows to learn from")
    return count
