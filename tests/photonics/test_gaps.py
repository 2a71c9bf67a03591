import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewsim.errors import InputError
from fewsim.learning.pool import Pool
from fewsim.photonics.bands import BandStructure, centred_grid
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.gaps import grid_edges, largest_gap, refined_edges, signed_gaps
from fewsim.photonics.oracle import TMBands

FINE_GRID = centred_grid(161, 1 / 160)
COARSE_GRID = centred_grid(25, 1 / 24)


def rod(radius, permittivity, size=32):
    fine = np.hypot(*(np.indices((8 * size, 8 * size)) + 0.5) / (8 * size) - 0.5) < radius
    return 1 + (permittivity - 1) * fine.reshape(size, 8, size, 8).mean(axis=(1, 3))


def cells_with_a_gap_on_the_coarse_grid(count, transform=np.asarray):
    for index in range(10_000):
        cell = transform(LevelSetCells().draw(11, index))
        bands = BandStructure(cell)
        if largest_gap(*grid_edges(bands, COARSE_GRID)) > 0.01:
            yield bands
            if not (count := count - 1):
                return


def test_alumina_rods_have_the_textbook_gap():
    """Rods of ε = 8.9 and radius 0.2a in air have a well-known gap of 31.4%."""
    values = TMBands().simulate(rod(0.2, 8.9, size=64))
    assert values["gap"] == pytest.approx(31.4, abs=0.1)
    names = [f"band{band}_{end}" for band in range(1, 11) for end in ("min", "max")]
    assert list(values) == ["gap", *names]
    low, high = values["band1_max"], values["band2_min"]
    assert values["gap"] == pytest.approx(200 * (high - low) / (high + low))


@pytest.mark.parametrize("k_grid", ["refined", "paper"])
def test_a_uniform_cell_has_no_gap(k_grid):
    values = TMBands(k_grid).simulate(np.full((32, 32), 4.0))
    assert values["gap"] == values["band1_min"] == 0
    reach = 0.5 if k_grid == "refined" else 0.48
    assert values["band1_max"] == pytest.approx(np.hypot(reach, reach) / 2, rel=1e-5)


class TiltedCone:
    """Bands one and two touch at ±`apex`, on a sharp ridge between grid points."""

    def __init__(self, apex):
        self.apex = np.array(apex)

    def squares(self, k, count):
        offsets = np.array([k - self.apex, -k - self.apex])
        x, y = np.sin(np.pi * (offsets - offsets.round())).transpose(2, 0, 1)
        nearer = np.hypot(x, y).argmin(axis=0), np.arange(len(k))
        x, y = x[nearer], y[nearer]
        splitting = np.hypot(0.3 * (x - 2 * y), 0.05 * (2 * x + y))
        cone = 2 + 0.03 * x[:, None] + splitting[:, None] * [-1, 1]
        return np.hstack([cone, np.tile(np.arange(3.0, count + 1) + 1, (len(k), 1))])


@given(st.floats(0.15, 0.35), st.floats(-0.5, 0.5))
def test_bands_that_touch_between_grid_points_leave_no_gap(x, y):
    assert 0 <= signed_gaps(*refined_edges(TiltedCone((x, y))))[0] < 0.01


def check_against_the_fine_grid(bands):
    refined, fine = refined_edges(bands), grid_edges(bands, FINE_GRID)
    assert largest_gap(*refined) < largest_gap(*fine) + 0.005
    np.testing.assert_allclose(refined, fine, rtol=5e-3)


def test_the_gap_is_not_above_a_fine_grids():
    for bands in cells_with_a_gap_on_the_coarse_grid(4):
        check_against_the_fine_grid(bands)


@pytest.mark.slow
@pytest.mark.parametrize(
    "transform",
    [np.square, lambda cell: np.minimum(cell, cell.T), lambda cell: cell + cell[::-1, ::-1]],
    ids=["high contrast", "mirror", "inversion"],
)
def test_nor_is_it_with_symmetry_or_high_contrast(transform):
    for bands in cells_with_a_gap_on_the_coarse_grid(15, transform):
        check_against_the_fine_grid(bands)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(0, 7), st.integers(0, 31), st.floats(1e-3, 1e3))
def test_moving_and_scaling_a_cell_keeps_its_gaps(index, symmetry, shift, scale):
    cell = LevelSetCells().draw(3, index) + rod(0.2, 30)
    turned = np.rot90(cell.T if symmetry > 3 else cell, symmetry)
    copy = scale * np.roll(turned, (shift, index), axis=(0, 1))
    edges, copy_edges = (np.array(refined_edges(BandStructure(c))) for c in (cell, copy))
    assert largest_gap(*copy_edges) == pytest.approx(largest_gap(*edges), abs=0.003)
    np.testing.assert_allclose(copy_edges * np.sqrt(scale), edges, rtol=2e-4)


def test_an_unfit_cell_fails_its_id_alone():
    cells = np.array([rod(0.2, 9)] * 6)
    cells[1:, 3, 3] = 0, -2, np.nan, np.inf, 1e-9
    results = list(TMBands().label(Pool(list("abcdef"), cells)))
    assert results[0].error is None
    assert [result.id for result in results if "positive and finite" in str(result.error)] == [
        *"bcde"
    ]
    assert "contrast" in results[5].error


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (np.ones((1, 8, 9)), "square"),
        (np.ones((1, 4, 4, 4)), "square"),
        (np.ones((1, 8, 8)) * 1j, "real"),
    ],
)
def test_other_grids_fail_with_the_reason(cells, reason):
    (result,) = TMBands().label(Pool.numbered(cells))
    assert reason in result.error


def test_an_unknown_grid_is_refused():
    with pytest.raises(InputError, match="k_grid"):
        TMBands("dense")
