import numpy as np
import pytest

from fewsim.errors import InputError
from fewsim.photonics.cells import LevelSetCells


def test_a_pool_is_the_start_of_a_larger_one_and_depends_on_its_seed():
    small, large, other = (LevelSetCells().generate(*args) for args in [(3, 5), (8, 5), (3, 6)])
    assert large.values.shape == (8, 32, 32)
    assert large.values.dtype == np.float32
    np.testing.assert_array_equal(small.values, large.values[:3])
    assert not (small.values == other.values).any()


def test_a_cell_is_the_level_set_of_its_nine_waves():
    rng = np.random.default_rng([4, 2])
    moduli, phases = rng.random((3, 3)), 2 * np.pi * rng.random((3, 3))
    quantile, (below, above) = rng.uniform(0.01, 0.99), rng.uniform(1, 20, 2)
    x, y = (np.indices((128, 128)) + 0.5) / 128
    level = sum(
        moduli[i, j] * np.cos(phases[i, j] + 2 * np.pi * ((i - 1) * x + (j - 1) * y))
        for i, j in np.ndindex(3, 3)
    )
    fine = np.where(level > np.quantile(level, quantile), above, below)
    expected = fine.reshape(32, 4, 32, 4).mean(axis=(1, 3))
    np.testing.assert_allclose(LevelSetCells().draw(4, 2), expected, rtol=1e-6)


def test_tones_and_fill_are_uniform():
    cells = LevelSetCells(min_permittivity=2, max_permittivity=5).generate(400, 0).values
    low, high = cells.min(axis=(1, 2)), cells.max(axis=(1, 2))
    fill = (cells.mean(axis=(1, 2)) - low) / (high - low)
    assert 2 <= low.min() < high.max() <= 5
    assert (low.mean(), high.mean()) == pytest.approx((3, 4), abs=0.12)
    assert np.quantile(fill, [0.25, 0.5, 0.75]) == pytest.approx([0.25, 0.5, 0.75], abs=0.07)


def test_resolution_only_samples_the_same_shape_more_finely():
    coarse, fine = LevelSetCells(16).draw(1, 0), LevelSetCells(48).draw(1, 0)
    averaged = fine.reshape(16, 3, 16, 3).mean(axis=(1, 3))
    assert np.abs(averaged - coarse).mean() < 0.01 * np.ptp(coarse)


@pytest.mark.parametrize(
    "options",
    [
        {"resolution": 2},
        {"resolution": 32.5},
        {"resolution": 10**6},
        {"min_permittivity": 0},
        {"min_permittivity": 21},
        {"max_permittivity": float("nan")},
        {"max_permittivity": "high"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        LevelSetCells(**options)


@pytest.mark.parametrize(("n", "seed"), [(0, 0), (3, -1)])
def test_bad_requests_are_refused(n, seed):
    with pytest.raises(InputError, match=r"(n|seed) must be a whole number"):
        LevelSetCells().generate(n, seed)
