"""Standardising a network's inputs in double precision, before they are rounded to single."""

from dataclasses import dataclass

import numpy as np

from fewsim.arrays import Array, Floats, blocks
from fewsim.errors import InputError

FARTHEST = 1e6
"""Standardised inputs are clipped here, so that a wild one overflows nothing."""


@dataclass(frozen=True)
class Scaling:
    """x -> (x - offset) / deviation, and 0 where the pool does not vary.

    Attributes:
        offset: One per column, or one for all.
        deviation: Likewise; infinite where the pool does not vary.
    """

    offset: Floats
    deviation: Floats

    @classmethod
    def of(cls, inputs: Array, shared: Array | None = None) -> "Scaling":
        """The statistics of a finite pool (n, ...), which is read in blocks.

        Args:
            inputs: The pool.
            shared: Indices (k, groups) into a flattened row; each group is pooled into one mean
                and deviation. By default every column stands alone.
        """
        shared = np.arange(inputs[0].size)[None] if shared is None else shared
        low = inputs.min(0).ravel()[shared].min(0).astype(np.float64)
        high = inputs.max(0).ravel()[shared].max(0).astype(np.float64)
        varies = high > low
        span = np.where(varies, high - low, 1.0)
        # In units of the span about its low end, squares neither overflow nor lose the variance.
        total, squares = np.zeros_like(low), np.zeros_like(low)
        for block in blocks(inputs):
            unit = (block.reshape(len(block), -1)[:, shared] - low) / span
            total += unit.sum((0, 1))
            squares += np.einsum("nkg,nkg->g", unit, unit)
        count = len(inputs) * len(shared)
        mean = total / count
        deviation = span * np.sqrt(squares / count - mean**2)
        return cls(low + span * mean, np.where(varies, deviation, np.inf))

    def emphasising(self, factors: Floats) -> "Scaling":
        """Columns keep their sizes, times these factors (columns,), at a mean variance of 1."""
        sizes = factors * np.where(np.isfinite(self.deviation), self.deviation, 0)
        typical = np.hypot.reduce(sizes) / np.sqrt(len(sizes))
        return Scaling(self.offset, np.where(sizes > 0, typical / factors, np.inf))

    def __call__(self, inputs: Array) -> Array:
        """The standardised inputs in single precision."""
        require_finite(inputs)
        standard = (inputs - self.offset) / self.deviation
        return standard.clip(-FARTHEST, FARTHEST, out=standard).astype(np.float32, order="C")


def require_finite(inputs: Array) -> None:
    """Refuse NaN and infinity, without a copy of the inputs."""
    if not np.isfinite([inputs.min(initial=0), inputs.max(initial=0)]).all():
        raise InputError("a network's inputs must be finite, but they hold NaN or infinity")
