"""Which new rows are unlike anything in the pool that a model has learned."""

import numpy as np

from fewsim.arrays import Array, Floats

MARGIN = 0.25
"""The pool's ranges and distances may be exceeded by this share."""
REFERENCE_ROWS = 1000
REFERENCE_CELLS = 2**22
"""Distances are taken to no more pool rows than either of these two allows."""


def outside_pool(pool: Array, rows: Array) -> Array:
    """Whether each of `rows` (k, ...) is outside the pool (n, ...); a row of the pool never is.

    A row is outside if a feature is well beyond its range, or if it is much farther from a sample
    of the pool than any of the pool's own rows, in features scaled to their ranges. The pixels of
    structures share one range.
    """
    axis = 0 if pool.ndim == 2 else None
    low, high = (np.asarray(end, np.float64) for end in (pool.min(axis), pool.max(axis)))
    rounding = 1e-6 * np.maximum(abs(low), abs(high)) + 1e-12
    span = np.maximum(high - low, rounding / MARGIN)
    pool, rows = pool.reshape(len(pool), -1), rows.reshape(len(rows), -1)
    beyond = ((rows < low - MARGIN * span) | (rows > high + MARGIN * span)).any(axis=1)
    count = min(len(pool), REFERENCE_ROWS, max(REFERENCE_CELLS // pool.shape[1], 2))
    sample = np.random.default_rng(0).choice(len(pool), count, replace=False)
    references = (pool[sample] - low) / span
    norms = np.square(references).sum(axis=1)

    def squared_distances(values: Array, own: Array) -> Floats:
        """To the nearest reference, but not from `values[own[j]]` to reference j."""
        nearest = []
        for start in range(0, len(values), count):
            block = (values[start : start + count] - low) / span
            squares = norms - 2 * block @ references.T
            here = np.flatnonzero((own >= start) & (own < start + count))
            squares[own[here] - start, here] = np.inf
            nearest.append(squares.min(axis=1) + np.square(block).sum(axis=1))
        return np.concatenate(nearest)

    reach = squared_distances(pool, sample).max()
    return beyond | (squared_distances(rows, sample[:0]) > reach * (1 + MARGIN) ** 2 + 1e-9)
