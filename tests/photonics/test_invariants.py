import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewsim.errors import InputError
from fewsim.learning.pool import Pool
from fewsim.photonics import invariants
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.invariants import FourierInvariants, symmetry_permutations

FEATURES = FourierInvariants()


def noise(size, seed=0):
    return np.random.default_rng(seed).uniform(1, 20, (size, size))


def test_three_waves_give_their_amplitudes_and_closing_phase():
    x, y = 2 * np.pi * np.indices((12, 12)) / 12
    cell = 5 * (1 + 0.2 * np.cos(x + 0.3) + 0.4 * np.cos(y + 0.5) + 0.1 * np.cos(x + y + 1.9))
    features = dict(zip(FEATURES.columns(), FEATURES.describe(cell), strict=True))
    assert len(features) == 54
    present = {name: value for name, value in features.items() if abs(value) > 1e-4}
    expected = {"amp_10": 0.1, "amp_01": 0.2, "amp_11": 0.05}
    expected |= {"re_11_0m1": 0.1 * np.cos(1.1), "im_11_0m1": 0.1 * np.sin(1.1)}
    assert present == pytest.approx(expected)


@given(st.integers(7, 40), st.integers(0, 40), st.integers(0, 40), st.floats(0.01, 100))
def test_shifts_and_scale_change_nothing(size, x, y, scale):
    moved = scale * np.roll(noise(size), (x, y), axis=(0, 1))
    np.testing.assert_allclose(FEATURES.describe(moved), FEATURES.describe(noise(size)), atol=1e-10)


@pytest.mark.parametrize("size", [7, 32])
def test_rotations_and_mirrors_permute_the_columns(size):
    cell = noise(size)
    copies = [np.rot90(image, turns) for image in (cell, cell.T) for turns in range(4)]
    permutations = symmetry_permutations()
    assert (np.sort(permutations) == np.arange(54)).all()
    assert len(np.unique(permutations, axis=0)) == 4
    expected = [FEATURES.describe(copy) for copy in copies]
    np.testing.assert_allclose(FEATURES.describe(cell)[permutations], expected, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_a_pool_in_blocks_equals_its_cells_one_by_one(monkeypatch, dtype):
    monkeypatch.setattr(invariants, "PIXELS_PER_BLOCK", 3 * 32**2)
    pool = Pool.numbered(LevelSetCells().generate(8, 0).values.astype(dtype))
    table = FEATURES.transform(pool)
    np.testing.assert_allclose(table.values, [*map(FEATURES.describe, pool.values)], atol=1e-12)
    kept = FourierInvariants(keep=["amp_11"])
    for source in (pool, table):
        np.testing.assert_array_equal(
            kept.transform(source).values, table.select(["amp_11"]).values
        )


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf])
def test_a_bad_pixel_is_refused_with_its_id(value):
    cells = np.ones((3, 8, 8))
    cells[2, 1, 1] = value
    with pytest.raises(InputError, match=r"'c'.*positive and finite"):
        FEATURES.transform(Pool(["a", "b", "c"], cells))


@pytest.mark.parametrize("shape", [(6, 6), (8, 9), (8, 8, 8)])
def test_unfit_grids_are_refused(shape):
    with pytest.raises(InputError, match=r"7 pixels|square"):
        FEATURES.transform(Pool.numbered(np.ones((2, *shape))))
