import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import lagrange

from fewsim.errors import InputError, SimulationError
from fewsim.learning.pool import Pool
from fewsim.microstructure.composites import Composites
from fewsim.microstructure.elasticity.oracle import Elastic

VOIGT = {1: (0, 0), 2: (1, 1), 3: (2, 2), 4: (1, 2), 5: (0, 2), 6: (0, 1)}
INDICES = {2: [1, 2, 6], 3: [1, 2, 3, 4, 5, 6]}
orders = st.sampled_from([1, 2])
seeds = st.integers(0, 999)
materials = st.lists(
    st.tuples(st.floats(-2, 3).map(lambda power: 10**power), st.floats(-0.5, 0.49)),
    min_size=2,
    max_size=4,
)


def isotropic(modulus, ratio, dimension):
    compliance = np.diag([1 + ratio] * 3 + [2 + 2 * ratio] * 3)
    compliance[:3, :3] -= ratio
    kept = np.array(INDICES[dimension]) - 1
    return modulus * np.linalg.inv(compliance)[np.ix_(kept, kept)]


def tensor(structure, phases, **options):
    moduli, ratios = zip(*phases, strict=True)
    solver = Elastic(youngs_moduli=moduli, poisson_ratios=ratios, tensor=True, **options)
    values, indices = solver.simulate(structure), INDICES[structure.ndim]
    return np.array([[values[f"c{min(i, j)}{max(i, j)}"] for j in indices] for i in indices])


def assembled(structure, phases, order):
    """The textbook solve: Gauss points, a dense global matrix and one pinned node."""
    dimension, grid = structure.ndim, order * np.array(structure.shape)
    nodes = np.array(list(np.ndindex(*[order + 1] * dimension)))
    shapes = [lagrange(np.linspace(0, 1, order + 1), unit) for unit in np.eye(order + 1)]
    points, weights = np.polynomial.legendre.leggauss(3)
    size, count = len(INDICES[dimension]), dimension * grid.prod()
    matrices = np.zeros((len(phases), size + nodes.size, size + nodes.size))
    for point in itertools.product(range(3), repeat=dimension):
        x = (points[list(point)] + 1) / 2
        strain = np.zeros((size, len(nodes), dimension))
        for row, index in enumerate(INDICES[dimension]):
            for i, j in {VOIGT[index], VOIGT[index][::-1]}:
                factors = [[f.deriv(int(d == j))(x[d]) for f in shapes] for d in range(dimension)]
                strain[row, :, i] = np.array(factors)[range(dimension), nodes].prod(axis=1)
        b = np.hstack([np.eye(size), strain.reshape(size, -1)])
        for matrix, phase in zip(matrices, phases, strict=True):
            matrix += np.prod(weights[list(point)] / 2) * b.T @ isotropic(*phase, dimension) @ b
    whole = np.zeros((size + count, size + count))
    for pixel in np.ndindex(structure.shape):
        numbers = np.ravel_multi_index((order * np.array(pixel) + nodes).T, grid, mode="wrap")
        at = np.r_[:size, size + (dimension * numbers[:, None] + np.arange(dimension)).ravel()]
        np.add.at(whole, np.ix_(at, at), matrices[structure[pixel]])
    free = slice(size + dimension, None)
    relaxation = whole[:size, free] @ np.linalg.solve(whole[free, free], whole[free, :size])
    return (whole[:size, :size] - relaxation) / structure.size


def assert_within(actual, expected, tolerance):
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    np.testing.assert_allclose(actual / scale, expected / scale, rtol=0, atol=tolerance)


@given(
    st.tuples(*[st.integers(1, 7)] * 2) | st.tuples(*[st.integers(1, 3)] * 3),
    materials,
    orders,
    seeds,
)
def test_the_tensor_is_within_the_tolerance_of_a_direct_solve(shape, phases, order, seed):
    structure = np.random.default_rng(seed).integers(len(phases), size=shape)
    assert_within(tensor(structure, phases, order=order), assembled(structure, phases, order), 1e-5)


@pytest.mark.parametrize(
    ("shape", "order", "soft"),
    [
        ((258, 2), 1, (2.4, 0.3)),
        ((1, 259), 2, (2.4, 0.45)),
        ((96, 3), 2, (2.4, 0.3)),
        ((400, 2), 1, (1.2e-4, 0.3)),
        ((12, 11), 2, (1.2e-4, 0.3)),
        ((12, 11), 2, (1.2e-6, 0.3)),
        ((12, 11), 2, (1e-3, 0.4999)),
    ],
)
def test_long_grids_pores_and_rubber_are_within_the_tolerance(shape, order, soft):
    structure = Composites(shape=shape, grain_size=[2, 5]).generate(1, seed=3).values[0]
    phases = [(120, 0.3), soft]
    assert_within(tensor(structure, phases, order=order), assembled(structure, phases, order), 1e-5)


@given(st.lists(st.integers(1, 6), min_size=2, max_size=3), materials, orders, seeds)
def test_the_tensor_lies_between_the_reuss_and_voigt_bounds(shape, phases, order, seed):
    structure = np.random.default_rng(seed).integers(len(phases), size=shape)
    pixels = np.array([isotropic(*phase, len(shape)) for phase in phases])[structure.ravel()]
    voigt, reuss = pixels.mean(axis=0), np.linalg.inv(np.linalg.inv(pixels).mean(axis=0))
    stiffness = tensor(structure, phases, order=order)
    assert np.linalg.eigvalsh(voigt - stiffness).min() > -1e-10 * voigt.max()
    assert np.linalg.eigvalsh(stiffness - reuss).min() > -1e-10 * voigt.max()


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("shape", [(10, 7), (400, 2), (5, 4, 3)])
@pytest.mark.parametrize(
    "phases",
    [
        [(120, 0.3), (2.4, 0.3)],
        [(1, 0.3), (1.001, 0.3)],
        [(1e-6, 0.3), (1, 0.3)],
        [(70e9, 0.33), (3e9, 0.45), (400e9, 0.17)],
    ],
)
def test_laminates_have_their_closed_forms(shape, order, phases):
    layers = np.arange(shape[0]) ** 2 // 2 % len(phases)
    structure = np.broadcast_to(layers, shape[::-1]).T
    pixels = np.array([isotropic(*phase, len(shape)) for phase in phases])[layers]
    m, lame, shear = pixels[:, 0, 0], pixels[:, 0, 1], pixels[:, -1, -1]
    across = 1 / np.mean(1 / m)
    along = np.mean(m - lame**2 / m) + np.mean(lame / m) ** 2 * across
    expected = [across, along, np.mean(lame / m) * across, 1 / np.mean(1 / shear)]
    stiffness = tensor(structure, phases, order=order)
    np.testing.assert_allclose(stiffness[[0, 1, 0, -1], [0, 1, 1, -1]], expected, rtol=1e-8)


def test_the_pymks_convention_scales_the_shear_modulus_in_2d_only():
    lame, shear = 120 * 0.3 / (1.3 * 0.4), 120 / 2.6
    pymks = Elastic(convention="pymks")
    assert Elastic().simulate(np.zeros((3, 4))) == pytest.approx({"c11": lame + 2 * shear})
    assert pymks.simulate(np.zeros((3, 4))) == pytest.approx({"c11": lame + 4 / 3 * shear})
    assert pymks.simulate(np.zeros((3, 4, 2))) == pytest.approx({"c11": lame + 2 * shear})
    assert "2/3" in pymks.reading()
    assert repr(pymks) != repr(Elastic())  # the cache's key


@pytest.mark.parametrize("step", [20, pytest.param(1, marks=pytest.mark.slow)])
def test_the_published_composites(reference, step):
    published = np.load(reference("data-500.npz"))
    plane_strain = np.load(reference("elastic2d_c11.npz"))["c11_plane_strain"]
    for convention, expected in [("pymks", 1e3 * published["y_data"]), ("physical", plane_strain)]:
        solver = Elastic(convention=convention)
        c11 = [solver.simulate(structure)["c11"] for structure in published["x_data"][::step]]
        np.testing.assert_allclose(c11, expected[::step], rtol=5e-4)


def test_the_3d_sfepy_labels(reference):
    data = np.load(reference("elastic3d_small.npz"))
    c11 = [Elastic().simulate(structure)["c11"] for structure in data["structures"]]
    np.testing.assert_allclose(c11, 1e3 * data["labels"], rtol=1e-3)


def test_an_unconverged_solve_or_an_unknown_phase_fails_that_id_alone():
    rough = Composites(shape=[12, 12], grain_size=[3, 3]).generate(1, seed=0).values[0]
    solver = Elastic(max_iterations=3)
    with pytest.raises(SimulationError, match="did not converge in 3"):
        solver.simulate(rough)
    unconverged, unknown, uniform = solver.label(
        Pool.numbered(np.array([rough, 2 * rough, 0 * rough]))
    )
    assert "did not converge" in unconverged.error
    assert "phase numbers" in unknown.error
    assert not unconverged.values
    assert uniform.error is None


def test_a_used_solver_stays_small_to_send_to_workers():
    solver = Elastic()
    solver.simulate(np.eye(20))
    assert len(pickle.dumps(solver)) < 1000


def test_a_grid_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        Elastic().simulate(np.zeros((210, 210, 210), np.uint8))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("youngs_moduli", 120),
        ("youngs_moduli", [120, 0]),
        ("youngs_moduli", [1, 1e-12]),
        ("poisson_ratios", 0.5),
        ("poisson_ratios", None),
        ("poisson_ratios", [0.3, 0.3, 0.3]),
        ("convention", "plane_stress"),
        ("order", 3),
        ("tolerance", 0),
        ("max_iterations", 0),
    ],
)
def test_bad_options_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        Elastic(**{name: value})
