import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewsim.microstructure.spectral import Spectral

shapes = st.lists(st.integers(2, 9), min_size=2, max_size=3)


def features(structure):
    return dict(zip(Spectral().columns(), Spectral().describe(structure), strict=True))


@pytest.mark.parametrize("shape", [(10, 7), (10, 4, 6)])
def test_laminates_have_the_series_and_parallel_moduli(shape):
    across = np.ones(shape, dtype=int)
    across[:4] = 0
    series, parallel = features(across), features(across.swapaxes(0, 1))
    for bound in ("log_upper", "log_lower_1"):
        assert series[bound] == pytest.approx(-np.log(0.4 + 0.6 * 50))
        assert parallel[bound] == pytest.approx(np.log(0.4 + 0.6 / 50))
    assert (series["cos_2theta"], parallel["cos_2theta"]) == pytest.approx((1, -1))
    assert series["stiff_fraction"] == pytest.approx(0.4)


@given(shape=shapes, seed=st.integers(0, 1000))
def test_the_spectrum_equals_a_full_transform_and_ignores_shifts_and_mirrors(shape, seed):
    structure = np.random.default_rng(seed).integers(2, size=shape)
    structure.flat[:2] = 0, 1
    ours = features(structure)
    k = np.array(np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")).reshape(len(shape), -1)
    angle = np.arccos(k[0, 1:] / np.linalg.norm(k[:, 1:], axis=0))
    power = np.abs(np.fft.fftn(structure).ravel()[1:]) ** 2
    assert ours["cos_4theta"] == pytest.approx(
        np.average(np.cos(4 * angle), weights=power), abs=1e-6
    )
    assert features(np.flip(np.roll(structure, 1, axis=1), 0)) == pytest.approx(ours, abs=1e-9)
    assert ours["log_lower_1"] <= ours["log_upper"] + 1e-12


def test_one_phase_gives_finite_values():
    assert np.isfinite(Spectral().describe(np.ones((5, 5)))).all()
