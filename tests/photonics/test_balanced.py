import numpy as np
import pytest

from fewsim.errors import InputError
from fewsim.files.cache import CachedOracle
from fewsim.photonics import balanced
from fewsim.photonics.balanced import SCREEN_MARGIN, BalancedCells, rough_gap
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.oracle import TMBands

PAPER = TMBands(k_grid="paper")


def has_gap(cell):
    return PAPER.simulate(cell)["gap"] > 0


def test_each_half_is_the_first_draws_of_its_kind():
    pool = BalancedCells().generate(13, 2)
    draws = LevelSetCells().generate(80, 2).values
    gapped = np.array([has_gap(cell) for cell in draws])
    expected = [*draws[gapped][:6], *draws[~gapped][:7]]
    assert sorted(cell.tobytes() for cell in pool.values) == sorted(c.tobytes() for c in expected)
    assert np.count_nonzero(np.diff([has_gap(cell) for cell in pool.values])) > 1


def test_an_interrupted_build_resumes_and_leaves_its_labels(monkeypatch):
    solved, simulate = [], TMBands.simulate

    def counted(self, cell):
        solved.append(cell.tobytes())
        if len(solved) == 5:
            raise KeyboardInterrupt
        return simulate(self, cell)

    monkeypatch.setattr(TMBands, "simulate", counted)
    with pytest.raises(KeyboardInterrupt):
        BalancedCells().generate(6, 9)
    pool = BalancedCells().generate(6, 9)
    count = len(solved)
    assert count == len(set(solved)) + 1
    assert sum(result.values["gap"] > 0 for result in CachedOracle(PAPER).label(pool)) == 3
    assert BalancedCells().generate(6, 9).checksum == pool.checksum
    assert len(solved) == count


def test_the_screen_keeps_every_gap_that_mpb_finds(reference):
    data = np.load(reference("mpb_tm_bands.npz"))
    rough = np.array([rough_gap(cell) for cell in data["structures"]])
    assert (rough[data["gap"] > 0] > SCREEN_MARGIN).all()
    assert (rough[data["gap"] == 0] < SCREEN_MARGIN).mean() > 0.5


def test_a_range_without_gaps_is_refused(monkeypatch):
    monkeypatch.setattr(balanced, "MAX_DRAWS_PER_GAP", 30)
    with pytest.raises(InputError, match="only 0 of"):
        BalancedCells(max_permittivity=1.2).generate(4, 0)
