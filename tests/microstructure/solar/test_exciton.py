import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.constants import e
from scipy.stats import spearmanr

from fewsim.errors import InputError
from fewsim.microstructure.solar.exciton import Exciton


@pytest.mark.parametrize("sides", [(1,), (3,), (2, 3)])
def test_a_bilayer_follows_the_closed_form(sides):
    structure = np.zeros((400, *sides))
    structure[:200] = 1
    jsc = Exciton(pixel_size=0.1, diffusion_length=8).simulate(structure)["jsc"]
    assert jsc == pytest.approx(e * 1e28 * 8e-9 * np.tanh(10 / 8), rel=1e-4)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=3, max_side=9), fill=st.nothing()))
def test_no_more_excitons_arrive_than_are_made_and_mirrors_agree(structure):
    harvest = Exciton().interface_yield(structure)
    assert 0 <= harvest <= np.mean(~structure)
    assert Exciton().interface_yield(np.flip(structure)) == pytest.approx(harvest)


@pytest.mark.parametrize("column", [[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1]])
def test_no_matching_contact_gives_nothing(column):
    assert Exciton().simulate(np.array(column)[:, None]) == {"jsc": 0}


def test_bad_input_is_named():
    with pytest.raises(InputError, match="diffusion_length"):
        Exciton(diffusion_length=0)
    with pytest.raises(InputError, match="phase numbers"):
        Exciton().simulate(np.full((4, 4), 0.5))


def test_real_morphologies_match_the_reference_and_rank_as_published(reference):
    data = np.load(reference("opv_morphologies.npz"))
    structures = data["structures"][::8]
    yields = [Exciton().interface_yield(structure) for structure in structures[:5]]
    np.testing.assert_allclose(yields, data["exciton_yield_L5"][::8][:5], rtol=1e-6)
    currents = [Exciton().simulate(structure)["jsc"] for structure in structures]
    assert spearmanr(currents, -data["jsc"][::8]).statistic > 0.97
