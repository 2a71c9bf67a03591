"""What a network is told of photonics: the parts of a gap, and which features matter most."""

from itertools import count, takewhile

import numpy as np

from fewsim.arrays import Floats
from fewsim.learning.contracts import Labels
from fewsim.photonics.gaps import signed_gaps
from fewsim.photonics.invariants import FourierInvariants

UNITS = 1.0, 0.01
"""A gap is given in percent or as a fraction."""
TOLERANCE = 0.5
"""In points: band edges that were rounded to three decimals still agree with their gap."""
MOST_CONTRADICTIONS = 0.1
"""Of the rows that have a gap by their bands or by their target."""
MOST_MISMATCH = 0.25
"""Of the summed gaps, since any small target is within the tolerance of a small gap."""
EMPHASIS = {"amp": 1.0, "re": 0.5, "im": 0.2}


def gap_parts(labels: Labels) -> Floats:
    """The signed gaps (m, gaps) whose clipped maximum is the target, NaN where they are unknown.

    They come from `band1_max`, `band2_min` and so on. If those do not reproduce the target, it is
    something else and has no parts. A single row that they contradict has none either.
    """
    gaps = _known_gaps(labels)
    known = np.isfinite(gaps).sum(axis=1)
    largest = np.fmax.reduce(gaps, axis=1, initial=0)
    telling = (known == known.max()) & ((largest > 0) | (labels.target != 0))
    for unit in UNITS:
        mismatch = np.abs(labels.target / unit - largest)
        agrees = mismatch <= TOLERANCE
        close = telling & agrees
        if (
            np.sum(telling & ~agrees) <= MOST_CONTRADICTIONS * telling.sum()
            and mismatch[close].sum() <= MOST_MISMATCH * largest[close].sum()
        ):
            gaps[~agrees] = np.nan
            return unit * gaps[:, np.isfinite(gaps).any(axis=0)]
    return gaps[:, :0]


def fourier_emphasis() -> list[float]:
    """A factor for each column of `FourierInvariants`: amplitudes say more than phases."""
    return [EMPHASIS[name.partition("_")[0]] for name in FourierInvariants().columns()]


def _known_gaps(labels: Labels) -> Floats:
    """The signed gaps (m, gaps) in percent, from the first band up to the last that is listed."""
    others, missing = labels.others, np.full(len(labels), np.nan)
    bands = [1, *takewhile(lambda band: f"band{band}_min" in others, count(2))]
    minima, maxima = (
        np.column_stack([others.get(f"band{band}_{edge}", missing) for band in bands])
        for edge in ("min", "max")
    )
    with np.errstate(all="ignore"):
        gaps = signed_gaps(minima, maxima)
    return np.where(np.isfinite(gaps), gaps, np.nan)
