"""Two-point statistics of a pool, reduced to principal components."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import ClassVar

import numpy as np
import scipy.fft

from fewsim import options
from fewsim.arrays import Array, Floats, pieces
from fewsim.errors import InputError
from fewsim.learning.contracts import Featuriser
from fewsim.learning.pool import Pool
from fewsim.microstructure.phases import MAX_PHASES, phase_indices
from fewsim.microstructure.streaming_pca import CentredRows, principal_axes
from fewsim.parallel import parallel_map

PIXELS_PER_JOB = 2**21
BYTES_IN_MEMORY = 2**26
"""A pool's statistics beyond this size go to a temporary file."""


def correlations(
    phases: Array, pairs: Sequence[Sequence[int]], cutoff: int | None, periodic: bool
) -> Floats:
    """For each pair (a, b), the chance f(r) that pixel x is of phase a and pixel x + r of phase b.

    Args:
        phases: Phase numbers on a grid.
        pairs: The pairs of phases.
        cutoff: The largest offset on each axis, which is also held to half of the axis.
        periodic: Whether x + r wraps round. If not, only pixel pairs inside the grid count.

    Returns:
        (pairs, *offsets), with r = 0 at the centre.
    """
    reach = [size // 2 if cutoff is None else min(cutoff, size // 2) for size in phases.shape]
    offsets = np.ix_(*(np.arange(-most, most + 1) for most in reach))
    grid: Sequence[int] = phases.shape
    trials: Array | int = phases.size
    if not periodic:
        trials = math.prod(size - np.abs(r) for size, r in zip(grid, offsets, strict=True))
        grid = [scipy.fft.next_fast_len(int(size), real=True) for size in np.add(grid, reach)]
    waves = {phase: scipy.fft.rfftn(phases == phase, grid) for phase in set().union(*pairs)}
    counts = [scipy.fft.irfftn(waves[a].conj() * waves[b], grid)[offsets] for a, b in pairs]
    return np.rint(counts) / trials


@dataclass(kw_only=True)
class TwoPoint(Featuriser):
    """Unwhitened principal-component scores of the `correlations`, as columns pc1, pc2, ...

    Attributes:
        n_components: How many to keep; fewer come back if the pool does not span so many.
        cutoff: The largest offset in pixels, held to half of each axis; None for that half.
        periodic: Whether the structures wrap round on every axis.
        n_phases: The number of phases.
        pairs: The pairs of phases to correlate. None takes all pairs without the last phase, which
            fills the rest; of two phases, that is the autocorrelation of phase 0.
    """

    revision: ClassVar[int | None] = 1

    n_components: int = 15
    cutoff: int | None = 20
    periodic: bool = True
    n_phases: int = 2
    pairs: Sequence[Sequence[int]] | None = None

    def __post_init__(self) -> None:
        self.n_components = options.whole_number("n_components", self.n_components, 1)
        if self.cutoff is not None:
            self.cutoff = options.whole_number("cutoff", self.cutoff, 0)
        self.periodic = options.flag("periodic", self.periodic)
        self.n_phases = options.whole_number("n_phases", self.n_phases, 2, MAX_PHASES)
        if self.pairs is not None:
            self.pairs = [
                [
                    options.whole_number("each phase in pairs", phase, 0, self.n_phases - 1)
                    for phase in options.items("each of pairs", pair, 2, 2)
                ]
                for pair in options.items("pairs", self.pairs, 1)
            ]

    def reading(self) -> str:
        pairs = ", ".join(f"{a}-{b}" for a, b in self._pairs())
        sides = "periodic on every axis" if self.periodic else "not periodic"
        return f"phases 0 to {self.n_phases - 1}; correlations of {pairs}; {sides}"

    def fit_transform(self, pool: Pool) -> Pool:
        shape = pool.structures("two_point").shape[1:]
        too_few = "two_point needs at least two structures with different statistics to fit its PCA"
        if len(pool) < 2:
            raise InputError(too_few)
        with SpooledTemporaryFile(BYTES_IN_MEMORY) as scratch:
            rows = CentredRows(self._statistics(pool), scratch)
            axes = principal_axes(rows, self.n_components)
            if not len(axes):
                raise InputError(too_few)
            self.state = {"grid": np.array(shape), "mean": rows.mean, "axes": axes}
            return self._table(pool, rows.map(lambda chunk: chunk @ axes.T))

    def transform(self, pool: Pool) -> Pool:
        shape = pool.structures("two_point").shape[1:]
        if not self.state:
            raise InputError("two_point has no PCA basis yet: call fit_transform first")
        if shape != (fitted := tuple(self.state["grid"].tolist())):
            raise InputError(f"two_point was fitted on structures of shape {fitted}, not {shape}")
        mean, axes = self.state["mean"], self.state["axes"]
        return self._table(pool, ((chunk - mean) @ axes.T for chunk in self._statistics(pool)))

    def _table(self, pool: Pool, scores: Iterable[Floats]) -> Pool:
        columns = [f"pc{k + 1}" for k in range(len(self.state["axes"]))]
        return Pool(pool.ids, np.vstack([np.empty((0, len(columns))), *scores]), columns)

    def _pairs(self) -> Sequence[Sequence[int]]:
        independent = range(self.n_phases - 1)
        return self.pairs or list(itertools.combinations_with_replacement(independent, 2))

    def _statistics(self, pool: Pool) -> Iterator[Array]:
        pairs = self._pairs()
        pixels = len(pairs) * math.prod(pool.values.shape[1:])
        blocks = pieces(len(pool), pixels, least=1, entries=PIXELS_PER_JOB)
        jobs = [(pool.ids[block], pool.values[block]) for block in blocks]
        rows = functools.partial(_rows, self.n_phases, pairs, self.cutoff, self.periodic)
        return parallel_map(rows, jobs, "Correlating")


def _rows(
    n_phases: int,
    pairs: Sequence[Sequence[int]],
    cutoff: int | None,
    periodic: bool,
    job: tuple[Sequence[str], Array],
) -> Array:
    """Single-precision rows, as far apart as the structures' correlations are."""
    rows = []
    for id_, structure in zip(*job, strict=True):
        try:
            phases = phase_indices(structure, n_phases)
        except InputError as error:
            raise InputError(f"structure {id_!r}: {error}") from None
        parts = []
        for (a, b), values in zip(
            pairs, correlations(phases, pairs, cutoff, periodic), strict=True
        ):
            flat, centre = values.ravel(), values.size // 2
            # An autocorrelation is even, so half of it with twice the weight has the same PCA.
            parts += [flat[:centre] * math.sqrt(2), flat[[centre]]] if a == b else [flat]
        rows.append(np.concatenate(parts, dtype=np.float32))
    return np.array(rows)
