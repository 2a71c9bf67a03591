import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components, shortest_path

from fewsim.errors import InputError
from fewsim.learning.pool import Pool
from fewsim.microstructure.descriptors import NAMES, Descriptors


def describe(structure, **options):
    return dict(zip(NAMES, Descriptors(**options).describe(structure), strict=True))


def by_definition(structure, pixel_size, periodic):
    """The path and connectivity descriptors from SciPy's all-pairs shortest paths."""
    n, ny = structure.size, len(structure)
    lengths, start = np.zeros((n, n)), np.full(n, np.inf)
    edges = []
    for i, pixel in enumerate(np.ndindex(structure.shape)):
        for step in itertools.product((-1, 0, 1), repeat=structure.ndim):
            other = np.add(pixel, step)
            if periodic:
                other[1:] %= structure.shape[1:]
            if any(step) and np.all((other >= 0) & (other < structure.shape)):
                j, length = np.ravel_multi_index(other, structure.shape), np.linalg.norm(step)
                if structure.flat[i] == structure.flat[j]:
                    lengths[i, j] = min(length, lengths[i, j] or np.inf)
                else:
                    start[i] = min(start[i], length / 2)
                    edges += [(i, j)] * bool(length == 1 and structure.flat[i] == 0)
    paths, component = shortest_path(lengths), connected_components(lengths)[1]
    row = np.indices(structure.shape)[0].ravel()
    values, connected = {}, np.zeros(n, bool)
    for phase, name, electrode, height in [(0, "D", "An", ny - 1 - row), (1, "A", "Ca", row)]:
        own = structure.ravel() == phase
        path = paths[:, own & (height == 0)].min(axis=1, initial=np.inf)
        reaches = np.isfinite(path)
        connected |= reaches
        straight = reaches & ((height == 0) | (path / np.maximum(height, 1) < 1 + 1 / ny))
        values[f"STAT_CC_{name}"] = len(set(component[own]))
        values[f"STAT_CC_{name}_{electrode}"] = len(set(component[reaches]))
        values[f"CT_f_conn_{name}_{electrode}"] = reaches.sum() / max(own.sum(), 1)
        values[f"CT_e_{name}_{electrode}"] = np.isfinite(start[reaches]).sum()
        values[f"CT_f_{name}_tort1"] = straight.sum() / max(reaches.sum(), 1)
    distance = (paths + start).min(axis=1)[structure.ravel() == 0] * pixel_size
    weights = 6.265 * np.exp(-(((distance[distance < 10] + 23) / 17.17) ** 2))
    return values | {
        "DISS_f10_D": len(weights) / max(len(distance), 1),
        "DISS_wf10_D": weights.sum() / max(len(distance), 1),
        "STAT_e": len(edges),
        "CT_e_conn": sum(connected[i] and connected[j] for i, j in edges),
    }


@settings(max_examples=60)
@given(
    shape=st.tuples(*[st.integers(1, 12)] * 2) | st.tuples(*[st.integers(1, 5)] * 3),
    acceptor=st.sampled_from([0.03, 0.2, 0.5, 0.85]),
    pixel_size=st.sampled_from([0.7, 1, 2.9, 4]),
    periodic=st.booleans(),
    seed=st.integers(0, 999),
)
def test_random_structures_follow_the_definitions(shape, acceptor, pixel_size, periodic, seed):
    structure = (np.random.default_rng(seed).random(shape) < acceptor).astype(int)
    expected = by_definition(structure, pixel_size, periodic)
    values = describe(structure, pixel_size=pixel_size, periodic=periodic)
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def test_a_small_case_as_graspi_gives_it():
    structure = np.array([list(map(int, row)) for row in ["11011", "10010", "01110", "00100"]])
    expected = [
        0.5,
        0.956175,
        16,
        10,
        10,
        2,
        1,
        2,
        1,
        0.489636,
        1,
        1,
        1,
        1,
        16,
        10,
        10,
        0.8,
        1,
        5,
        5,
    ]
    np.testing.assert_allclose(Descriptors().describe(structure), expected, atol=1e-6)


def test_the_published_table_is_reproduced(reference):
    data = dict(np.load(reference("opv_morphologies.npz")))
    assert list(data["descriptor_names"]) == list(NAMES)
    counts = np.array(
        ["_f_" not in name and "f10" not in name and "wf" not in name for name in NAMES]
    )
    for periodic, structures, table in [
        (False, data["structures"], data["descriptors"]),
        (True, data["structures"][data["periodic_index"]], data["periodic_descriptors"]),
    ]:
        values = np.array([Descriptors(periodic=periodic).describe(s) for s in structures])
        np.testing.assert_array_equal(values[:, counts], table[:, counts])
        np.testing.assert_allclose(values, table, rtol=0, atol=1e-5)


def test_a_3d_bilayer():
    structure = np.zeros((30, 4, 5), int)
    structure[:6] = 1
    values = describe(structure, pixel_size=2)
    assert values["STAT_e"] == values["CT_e_conn"] == values["CT_e_D_An"] == 20
    assert values["CT_n_D_adj_An"] == values["CT_n_A_adj_Ca"] == 21
    assert values["CT_f_D_tort1"] == values["CT_f_conn_A_Ca"] == 1
    assert values["DISS_f10_D"] == pytest.approx(5 / 24)
    assert values["ABS_wf_D"] == pytest.approx(np.exp(-0.02 * np.arange(1, 25)).sum() / 30)
    upside_down = describe(structure[::-1])
    assert upside_down["CT_e_conn"] == upside_down["CT_f_conn_D_An"] == 0


def test_voxels_that_share_only_a_corner_are_connected():
    structure = np.zeros((4, 4, 4), int)
    structure[range(4), range(4), range(4)] = 1
    values = describe(structure)
    assert values["STAT_CC_A"] == values["CT_f_conn_A_Ca"] == 1
    assert values["CT_f_A_tort1"] == 1 / 4


@pytest.mark.parametrize(("phase", "name"), [(0, "D"), (1, "A")])
def test_one_phase_gives_finite_values(phase, name):
    values = describe(np.full((5, 7), phase))
    assert np.isfinite(list(values.values())).all()
    assert values[f"STAT_CC_{name}"] == values[f"CT_f_{name}_tort1"] == 1
    assert values["STAT_e"] == values["CT_f_e_conn"] == values["DISS_wf10_D"] == 0


def test_a_pool_keeps_the_named_columns_and_names_an_unfit_structure():
    structures = np.array([np.eye(3), np.ones((3, 3))])
    table = Descriptors(keep=["STAT_n_A", "STAT_e"]).transform(Pool(["a", "b"], structures))
    np.testing.assert_array_equal(table.values, [[3, 8], [9, 0]])
    with pytest.raises(InputError, match=r"structure 'a'.*0\.5"):
        Descriptors().transform(Pool(["a", "b"], structures / 2))


def test_selecting_from_a_table_does_not_load_numba():
    script = (
        "import sys, numpy\n"
        "from fewsim.microstructure.descriptors import Descriptors\n"
        "from fewsim.learning.pool import Pool\n"
        "Descriptors(keep=['b']).transform(Pool.numbered(numpy.eye(2), ['a', 'b']))\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("name", "value"),
    [("pixel_size", 0), ("pixel_size", np.nan), ("pixel_size", "1nm"), ("periodic", "no")],
)
def test_bad_options_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        Descriptors(**{name: value})
