"""Which new rows are unlike anything in the pool that a model has learned."""

import numpy as np

from fewsim.arrays import Array, Floats, Rows

MARGIN = 0.25
"""The pool's ranges and distances may be exceeded by this share."""
REFERENCE_ROWS = 1000
REFERENCE_CELLS = 2**22
"""Distances are taken to no more pool rows than either of these two allows."""
STAGES = 8
"""The references are searched in this many parts; most rows find a near one in the first."""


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
    count = min(len(pool), REFERENCE_ROWS, max(REFERENCE_CELLS // pool.shape[1], 2))
    sample = np.random.default_rng(0).choice(len(pool), count, replace=False)
    references = (pool[sample] - low) / span
    stages = np.array_split(np.arange(count), min(STAGES, count))
    norms = np.square(references).sum(axis=1)

    def far_squares(block: Array, least: float, positions: Rows) -> Floats:
        """The squared distance to the nearest reference, or 0 where it is at most `least`.

        A row, which has this position in the pool or -1, is not its own reference.
        """
        scaled = (block - low) / span
        lengths = np.einsum("ij,ij->i", scaled, scaled)
        nearest, far = np.full(len(block), np.inf), np.arange(len(block))
        for stage in stages:
            squares = norms[stage] - 2 * (scaled @ references[stage[0] : stage[-1] + 1].T)
            squares[positions[far, None] == sample[stage]] = np.inf
            nearest[far] = np.minimum(nearest[far], squares.min(axis=1) + lengths[far])
            is_far = nearest[far] > least
            scaled, far = scaled[is_far], far[is_far]
        return np.where(nearest > least, nearest, 0)

    reach = 0.0
    for start in range(0, len(pool), count):
        block = pool[start : start + count]
        reach = far_squares(block, reach, start + np.arange(len(block))).max(initial=reach)
    limit, outside = reach * (1 + MARGIN) ** 2 + 1e-9, []
    for start in range(0, len(rows), count):
        block = rows[start : start + count]
        beyond = ((block < low - MARGIN * span) | (block > high + MARGIN * span)).any(axis=1)
        outside.append(beyond | (far_squares(block, limit, np.full(len(block), -1)) > 0))
    return np.concatenate(outside)
