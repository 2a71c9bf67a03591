import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from fewsim.errors import InputError
from fewsim.microstructure.composites import Composites, composite


@pytest.mark.parametrize("case", range(3))
def test_the_same_noise_gives_the_pixels_of_pymks(reference, case):
    data = np.load(reference("generator_cases.npz"))
    made = composite(data[f"noise_{case}"], data[f"grain_{case}"], 0.4)
    np.testing.assert_array_equal(made, data[f"structure_{case}"])


def test_a_pool_resembles_the_published_one(reference):
    published = np.load(reference("data-500.npz"))["x_data"]
    ours = Composites().generate(500, seed=0).values
    for statistic in (
        lambda x: x,
        lambda x: x != np.roll(x, 1, 1),
        lambda x: x != np.roll(x, 1, 2),
    ):
        samples = [statistic(pool).mean(axis=(1, 2)) for pool in (published, ours)]
        assert ks_2samp(*samples).pvalue > 0.01


@given(st.lists(st.integers(3, 12), min_size=2, max_size=3), st.floats(0.1, 0.9))
def test_any_grid_gets_the_stiff_fraction_to_a_pixel(shape, fraction):
    pool = Composites(shape=shape, stiff_fraction=[fraction] * 2).generate(2, seed=1)
    assert pool.values.shape == (2, *shape)
    assert pool.values.dtype == np.uint8
    for structure in pool.values:
        assert abs(np.sum(structure == 0) - fraction * structure.size) <= 1.5


def test_grains_are_long_on_the_axis_with_the_large_grain_size():
    structure = composite(np.random.default_rng(0).random((40, 40)), [19, 2], 0.5)
    along, across = (np.mean(structure != np.roll(structure, 1, axis)) for axis in (0, 1))
    assert 3 * along < across


def test_a_structure_depends_only_on_the_seed_and_its_index():
    generator = Composites(shape=[12, 9])
    few, many, other = (generator.generate(n, seed).values for n, seed in [(3, 0), (8, 0), (8, 1)])
    np.testing.assert_array_equal(few, many[:3])
    assert len({structure.tobytes() for structure in [*many, *other]}) == 16


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("shape", 51),
        ("shape", [4, 4, 4, 4]),
        ("shape", [4, 0]),
        ("shape", [4, 2.5]),
        ("grain_size", [0, 3]),
        ("stiff_fraction", [20, 80]),
    ],
)
def test_bad_options_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        Composites(**{name: value})
