"""Band edges and the gaps between them.

A band's extreme is often a sharp peak where it all but touches the next band, which no fixed grid
finds. There the two bands' mean and squared splitting are still smooth, so quadratics in these,
fitted to 3 × 3 points, say where to look next.
"""

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewsim.arrays import Floats, Rows
from fewsim.photonics.bands import BandStructure
from fewsim.photonics.reduced_basis import BANDS

GRID = 24
"""Points along a side of the zone in the first survey; even, so that they include its edge."""
TOLERANCE = 4e-5
"""A search ends when it cannot move its extreme of ω² by this fraction."""
MAX_STEPS = 12
REACH, FIRST_REACH = 1.5, 0.75
"""How far from a stencil's centre its fit is followed, in steps. Survey stencils overlap."""

# In each pair the second is for an edge of a gap that is still open, which decides the label.
SEARCHES = 6, 16
"""The most that run at once for an edge."""
DOUBT = 2, 6
"""A fit may be wrong by this multiple of its largest misfit."""
RISE = 0.5, 2
"""A peak may rise above a survey stencil by this multiple of the stencil's range."""

STENCIL = np.indices((3, 3)).reshape(2, -1).T - 1.0
MONOMIALS = np.column_stack([np.ones(9), STENCIL, STENCIL**2, STENCIL.prod(axis=1)])
FIT = np.linalg.pinv(MONOMIALS)

# The edges sought: every band's maximum, and every minimum but band one's, which is 0.
EDGE_BAND = np.r_[:BANDS, 1:BANDS]
EDGE_SIGN = np.repeat([1, -1], [BANDS, BANDS - 1])


def signed_gaps(minima: Floats, maxima: Floats) -> Floats:
    """200·(min ω_n+1 - max ω_n) / (min ω_n+1 + max ω_n) percent; negative where bands overlap."""
    above, below = minima[..., 1:], maxima[..., :-1]
    return 200 * (above - below) / (above + below)


def largest_gap(minima: Floats, maxima: Floats) -> Floats:
    """The label: the largest signed gap, or 0."""
    return signed_gaps(minima, maxima).max(axis=-1, initial=0)


def grid_edges(bands: BandStructure, k: Floats) -> tuple[Floats, Floats]:
    """The bands' minima (10,) and maxima (10,) over these k points."""
    frequencies = bands.frequencies(k)
    return frequencies.min(axis=0), frequencies.max(axis=0)


def refined_edges(bands: BandStructure) -> tuple[Floats, Floats]:
    """The bands' minima (10,) and maxima (10,) over the whole zone, each a solved frequency."""
    best, edges, centres, stencils = _survey(bands)
    steps, reach = np.full((len(edges), 1), 1 / GRID), FIRST_REACH
    for _ in range(MAX_STEPS):
        moves, peaks, misfits = _fitted_peaks(stencils, reach)
        targets = centres + moves * steps
        gains = (peaks - best[edges]) / np.abs(best[edges])
        misfits /= np.abs(best[edges])
        hopeful = np.flatnonzero(gains + _by_edge(DOUBT, best)[edges] * misfits > TOLERANCE)
        ranked = hopeful[np.argsort(-(gains + misfits)[hopeful])]
        kept = _first_few(ranked, edges, targets, steps.ravel(), _by_edge(SEARCHES, best))
        if not len(kept):
            break
        arrived = np.abs(moves[kept]).max(axis=1, keepdims=True) < REACH
        edges, steps, reach = edges[kept], steps[kept] / np.where(arrived, 4, 2), REACH
        centres = np.round(targets[kept] / steps) * steps  # so that searches share their points
        heights = _heights(bands, (centres[:, None] + steps[:, None] * STENCIL).reshape(-1, 2))
        best = np.maximum(best, heights[..., 0].max(axis=0))
        stencils = heights.reshape(len(edges), 9, -1, 2)[np.arange(len(edges)), :, edges]
    return _frequencies(best)


def _by_edge(setting: tuple[float, float], best: Floats) -> Floats:
    is_open = signed_gaps(*_frequencies(best)) > 0
    return np.where(np.concatenate([is_open, [False], is_open]), setting[1], setting[0])


def _heights(bands: BandStructure, k: Floats) -> Floats:
    """±ω² (points, edges, 2) of each edge's band and the next, signed to make the edge a peak."""
    pairs = np.column_stack([EDGE_BAND, EDGE_BAND + EDGE_SIGN])
    return bands.squares(k, BANDS + 1)[:, pairs] * EDGE_SIGN[:, None]


def _frequencies(heights: Floats) -> tuple[Floats, Floats]:
    edges = np.sqrt(heights * EDGE_SIGN)
    return np.append(0, edges[BANDS:]), edges[:BANDS]


def _survey(bands: BandStructure) -> tuple[Floats, Rows, Floats, Floats]:
    """Each edge's best height on a grid; the edge, centre and heights of stencils to follow."""
    shape = GRID // 2 + 3, GRID + 2  # half the zone and a margin
    heights = _heights(bands, (np.indices(shape).reshape(2, -1).T - 1) / GRID)
    best = heights[..., 0].max(axis=0)
    windows = sliding_window_view(heights.reshape(*shape, -1, 2), (3, 3), axis=(0, 1))
    own = np.array([windows[..., 0, i, j] for i, j in np.ndindex(3, 3)])
    high, low = own.max(axis=0), own.min(axis=0)
    x, y, edges = np.nonzero(high + (high - low) * _by_edge(RISE, best) > best)
    stencils = windows[x, y, edges].reshape(len(edges), 2, 9).transpose(0, 2, 1)
    return best, edges, np.column_stack([x, y]) / GRID, stencils


def _fitted_peaks(stencils: Floats, reach: float) -> tuple[Floats, Floats, Floats]:
    """The place (n, 2), height (n,) and misfit (n,) of the peak fitted to heights (n, 9, 2).

    The fit is mean - √(squared half splitting), or the band alone if that fits better.
    """
    own, beyond = stencils[..., 0], stencils[..., 1]
    alone, paired = [own, np.zeros_like(own)], [(own + beyond) / 2, ((beyond - own) / 2) ** 2]
    fits = np.array([alone, paired]) @ FIT.T
    mean, square = (fits @ MONOMIALS.T).swapaxes(0, 1)
    misfits = np.abs(mean - np.sqrt(np.abs(square)) - own).max(axis=-1)
    places, peaks = _climb(fits[misfits.argmin(axis=0), :, np.arange(len(own))].copy(), reach)
    return places, peaks, misfits.min(axis=0)


@numba.njit(cache=True)
def _climb(fits: Floats, reach: float) -> tuple[Floats, Floats]:
    """The peak of each fit (n, 2, 6) within reach, on ever finer grids."""
    places, peaks = np.empty((len(fits), 2)), np.empty(len(fits))
    for n in range(len(fits)):
        peak, place, spacing = -np.inf, (0.0, 0.0), reach / 3
        for _ in range(6):
            x0, y0 = place
            for i in range(-3, 4):
                for j in range(-3, 4):
                    x = min(max(x0 + i * spacing, -reach), reach)
                    y = min(max(y0 + j * spacing, -reach), reach)
                    mean = square = 0.0
                    for term, monomial in enumerate((1.0, x, y, x * x, y * y, x * y)):
                        mean += fits[n, 0, term] * monomial
                        square += fits[n, 1, term] * monomial
                    height = mean - np.sqrt(abs(square))
                    if height > peak:
                        peak, place = height, (x, y)
            spacing /= 2.5
        peaks[n], (places[n, 0], places[n, 1]) = peak, place
    return places, peaks


@numba.njit(cache=True)
def _first_few(ranked: Rows, edges: Rows, targets: Floats, steps: Floats, quotas: Floats) -> Rows:
    """Each edge's quota of searches, without those bound for an earlier one's k or its -k."""
    kept, count = np.empty_like(ranked), 0
    for search in ranked:
        rivals, taken = 0, False
        for rival in kept[:count]:
            if edges[rival] == edges[search]:
                rivals += 1
                for sign in (1, -1):
                    x = targets[search, 0] - sign * targets[rival, 0]
                    y = targets[search, 1] - sign * targets[rival, 1]
                    taken |= np.hypot(x - round(x), y - round(y)) < steps[search] / 2
        if not taken and rivals < quotas[edges[search]]:
            kept[count] = search
            count += 1
    return kept[:count]
