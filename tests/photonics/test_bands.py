import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from hypothesis import given, settings
from hypothesis import strategies as st

from fewsim.errors import InputError, SimulationError
from fewsim.photonics import plane_waves, reduced_basis
from fewsim.photonics.bands import PAPER_GRID, frequencies
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.oracle import TMBands

K = np.array([[0.13, 0.41], [0.47, -0.22]])


def dense_bands(cell, k, side=None):
    """The ten lowest frequencies from the whole matrix, on the side² plane waves nearest to -k."""
    side = side or len(cell)
    waves = np.indices((side, side)).reshape(2, -1).T - np.round(k + (side - 1) / 2).astype(int)
    steps = waves[:, None] - waves
    coupling = np.fft.fft2(cell.astype(float), norm="forward")[steps[..., 0], steps[..., 1]]
    lengths = np.hypot(*(waves + k).T)
    return scipy.linalg.eigvalsh(coupling / np.outer(lengths, lengths))[:-11:-1] ** -0.5


def test_gaps_and_frequencies_equal_mpb(reference):
    """In cell 40 MPB skips one of two close bands, nine or ten; there a dense solve decides."""
    data = dict(np.load(reference("mpb_tm_bands.npz")))
    np.testing.assert_allclose(PAPER_GRID, data["k"][:313], atol=1e-7)
    gaps = [TMBands("paper").simulate(cell)["gap"] for cell in data["structures"]]
    np.testing.assert_allclose(gaps, data["gap"], atol=0.005)

    ours = np.array([frequencies(cell, data["k"]) for cell in data["structures"]])
    theirs = data["frequencies"]
    errors = np.abs(ours[:, 1:] / theirs[:, 1:] - 1)
    np.testing.assert_allclose(ours[:, 0, 1:], theirs[:, 0, 1:], rtol=2e-4)
    assert np.median(errors) < 1e-5
    cells, points, bands = np.nonzero(errors > 2e-4)
    assert (set(cells), set(bands)) == ({40}, {8, 9})
    for point in points[:: len(points) // 4] + 1:
        dense = dense_bands(data["structures"][40], data["k"][point].astype(float), side=16)
        np.testing.assert_allclose(ours[40, point], dense, rtol=2e-4)
        assert theirs[40, point, 9] > dense[9]  # though the dense value is an upper bound


@pytest.mark.parametrize(("size", "permittivity"), [(1, 1), (5, 2.25), (32, 13), (33, 0.5)])
def test_a_uniform_cell_has_the_empty_lattice_bands(size, permittivity):
    waves = np.indices((9, 9)).reshape(2, -1).T - 4
    k = np.vstack([PAPER_GRID, [[0.5, 0.5], [-1.3, 0.7], [1e-5, 0]]])
    light = np.sort(np.linalg.norm(k[:, None] + waves, axis=-1))[:, :10] / np.sqrt(permittivity)
    np.testing.assert_allclose(
        frequencies(np.full((size, size), permittivity), k), light, rtol=1e-5
    )


def test_layers_follow_the_kronig_penney_relation():
    cell = np.ones((256, 256))
    cell[:64] = 9

    def mismatch(frequency):
        dense, light = 2 * np.pi * frequency * np.array([3 * 0.25, 0.75])
        trace = np.cos(dense) * np.cos(light) - (3 + 1 / 3) / 2 * np.sin(dense) * np.sin(light)
        return trace - np.cos(2 * np.pi * 0.4)

    expected = scipy.optimize.brentq(mismatch, 0.01, 0.3)
    assert frequencies(cell, [[0.4, 0]])[0, 0] == pytest.approx(expected, rel=1e-4)


X, Y = np.indices((20, 20))
RADIUS = np.hypot(X - 9, Y - 9)
THIN = {
    "pixel": RADIUS < 0.5,
    "rod": RADIUS < 2.5,
    "ring": np.abs(RADIUS - 4) < 0.6,
    "wall": X == 0,
    "diagonal": X == Y,
    "air wall": X > 0,
    "25 dots": (X % 4 == 0) & (Y % 4 == 0),
    "speckle": np.random.default_rng(0).random(X.shape) < 0.1,
}


@pytest.mark.parametrize("contrast", [20, 1900, 1e6])
@pytest.mark.parametrize("shape", THIN)
def test_thin_features_and_high_contrast_equal_a_dense_solve(shape, contrast):
    cell = 1 + (contrast - 1) * THIN[shape]
    np.testing.assert_allclose(frequencies(cell, K), [dense_bands(cell, k) for k in K], rtol=2e-4)


@settings(max_examples=10)
@given(st.integers(16, 23), st.integers(0, 1000))
def test_odd_and_even_grids_equal_a_dense_solve(size, index):
    cell = LevelSetCells(size).draw(0, index)
    np.testing.assert_allclose(frequencies(cell, K), [dense_bands(cell, k) for k in K], rtol=2e-4)


def test_the_waves_left_out_of_a_fine_grid_do_not_matter(monkeypatch):
    cell = LevelSetCells(101).draw(0, 3)
    trimmed = frequencies(cell, K)
    monkeypatch.setattr(plane_waves, "CUTOFF_TOLERANCE", 0)
    np.testing.assert_allclose(trimmed, frequencies(cell, K), rtol=5e-5)


def test_the_pixels_of_a_coarse_grid_are_squares():
    cell = np.array([[1, 9], [4, 1]])
    fine = np.kron(cell, np.ones((64, 64)))
    np.testing.assert_allclose(frequencies(cell, K), frequencies(fine, K), rtol=5e-3)


def test_bands_are_periodic_and_even_in_k():
    bands = frequencies(LevelSetCells().draw(0, 1), [K[1], -K[1], K[1] + [3, -1]])
    np.testing.assert_allclose(bands, bands[[0, 0, 0]], rtol=1e-6)


def test_a_basis_that_cannot_grow_enough_fails(monkeypatch):
    monkeypatch.setattr(reduced_basis, "MAX_FIELDS", 12)
    with pytest.raises(SimulationError, match="did not converge"):
        frequencies(1 + 999 * THIN["wall"], K)


def test_features_too_fine_for_the_wave_limit_are_refused():
    cell = np.ones((600, 600))
    cell[0, 0] = 1e5
    with pytest.raises(SimulationError, match="finest features"):
        frequencies(cell, K)


@pytest.mark.parametrize("k", [[0.1, 0.2], [[0.1, 0.2, 0.3]], [[np.nan, 0]]])
def test_bad_wave_vectors_are_refused(k):
    with pytest.raises(InputError, match="points, 2"):
        frequencies(np.ones((16, 16)), k)
