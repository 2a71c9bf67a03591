"""A pool in which every second cell has a band gap."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from fewsim import options
from fewsim.arrays import Array
from fewsim.errors import InputError
from fewsim.files.cache import CachedOracle
from fewsim.learning.contracts import Oracle
from fewsim.learning.pool import Pool
from fewsim.parallel import parallel_map
from fewsim.photonics.bands import centred_grid
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.eigenvalues import lowest_eigenvalues
from fewsim.photonics.gaps import signed_gaps
from fewsim.photonics.oracle import TMBands
from fewsim.photonics.plane_waves import PlaneWaves
from fewsim.photonics.reduced_basis import BANDS, k_weights, whitening
from fewsim.progress import progress

SCREEN_NORM = 10
"""The screen's 37 plane waves have |G|² up to this."""
SCREEN_GRID = centred_grid(7, 4 / 25)
"""Points of the paper's grid: a gap on that grid is at least as wide on these."""
SCREEN_MARGIN = -1.0
"""A cell whose rough gap is below this, in percent, is taken to have none."""
DRAWS_PER_GAP = 8
"""About how many draws it takes to find a gap. It only sets the size of a round."""
MAX_DRAWS_PER_GAP = 1000
LARGEST_ROUND = 4096


@dataclass
class BalancedCells(LevelSetCells):
    """Level-set cells, half with a gap on the paper's k grid and half without, in random order.

    Each half is the first draws of its kind. Once the half without gaps is full, a cheap screen
    picks the draws worth solving. Every label goes to the cache, so an interrupted build resumes,
    and a run with `k_grid=paper` finds the pool solved.
    """

    revision: ClassVar[int | None] = 1

    def generate(self, n: int, seed: int) -> Pool:
        n, seed = options.whole_number("n", n, 1), options.whole_number("seed", seed, 0)
        oracle = CachedOracle(TMBands(k_grid="paper"))
        kept: dict[bool, list[Array]] = {True: [], False: []}
        missing = {True: n // 2, False: n - n // 2}
        drawn = gaps_seen = 0
        with progress("Balancing the pool", n) as advance:
            while any(missing.values()):
                if drawn > MAX_DRAWS_PER_GAP * (gaps_seen + 1):
                    raise InputError(
                        f"only {gaps_seen} of {drawn} cells have a gap: "
                        "widen the range from min_permittivity to max_permittivity"
                    )
                size = min(missing[False] or DRAWS_PER_GAP * missing[True], LARGEST_ROUND)
                draw = partial(self.draw if missing[False] else self._draw_screened, seed)
                cells = parallel_map(draw, range(drawn, drawn + size), "Drawing cells")
                drawn += size
                for cell, has_gap in _classified([c for c in cells if c is not None], oracle):
                    gaps_seen += has_gap
                    if missing[has_gap]:
                        kept[has_gap].append(cell)
                        missing[has_gap] -= 1
                        advance(1)
        (rng,) = np.random.default_rng(seed).spawn(1)
        return Pool.numbered(rng.permutation(np.array(kept[True] + kept[False])))

    def _draw_screened(self, seed: int, index: int) -> Array | None:
        cell = self.draw(seed, index)
        return cell if rough_gap(cell) > SCREEN_MARGIN else None


def _classified(cells: list[Array], oracle: Oracle) -> list[tuple[Array, bool]]:
    """Each cell, in order, with whether it has a gap."""
    if not cells:
        return []
    pool = Pool.numbered(np.array(cells))
    results = {result.id: result for result in oracle.label(pool)}
    solved = [row for row, id_ in enumerate(pool.ids) if results[id_].error is None]
    return [(cells[row], results[pool.ids[row]].values["gap"] > 0) for row in solved]


def rough_gap(cell: Array) -> float:
    """The largest signed gap in percent, from a few plane waves at a few k points."""
    waves = PlaneWaves(cell.astype(np.float64) / cell.mean())
    low = np.flatnonzero(waves.kinetic(np.zeros(2)) <= SCREEN_NORM)
    whiten, (x, y) = whitening(waves.coupling(low)), waves.vectors[low].T
    diagonals = np.array([x * x + y * y, 2 * x, 2 * y, np.ones(len(low))])
    terms = (whiten * diagonals[:, None]) @ whiten.conj().T
    bands = np.sqrt(lowest_eigenvalues(terms, k_weights(SCREEN_GRID), BANDS))
    return float(signed_gaps(bands.min(axis=0), bands.max(axis=0)).max())
