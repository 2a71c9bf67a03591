import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.constants import e, epsilon_0, k
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr

from fewsim.errors import InputError
from fewsim.learning.pool import Pool
from fewsim.microstructure.composites import Composites
from fewsim.microstructure.solar import grid
from fewsim.microstructure.solar.device import GUMMEL_STEPS
from fewsim.microstructure.solar.drift_diffusion import DriftDiffusion
from fewsim.microstructure.solar.equations import Equations
from fewsim.microstructure.solar.figure import fields_figure

THERMAL_VOLTAGE = k * 300 / e


def blend(shape=(50, 16), seed=0):
    return (gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3) > 0).astype(np.uint8)


def bilayer(rows=100):
    return (np.arange(rows) < rows // 2).astype(np.uint8)[:, None]


def island():
    row, column = np.mgrid[:50, :24]
    return (np.hypot(row - 25, column - 12) < 9).astype(np.uint8)


def generated_current(solution, pixel_size=1.0):
    return e * solution.net_generation.mean() * len(solution.excitons) * pixel_size * 1e-9


@given(
    shape=st.sampled_from([(50, 16), (20, 45), (24, 5, 7)]),
    seed=st.integers(0, 1000),
    pixel_size=st.sampled_from([0.5, 1.0, 3.0]),
    voltage=st.sampled_from([-0.5, 0.0, 0.3]),
)
def test_every_row_carries_the_net_generation(shape, seed, pixel_size, voltage):
    solution = DriftDiffusion(pixel_size=pixel_size).solve(blend(shape, seed), voltage)
    expected = generated_current(solution, pixel_size)
    np.testing.assert_allclose(solution.row_currents, expected, rtol=0.005, atol=1e-6)


def test_absorbing_contacts_lose_the_carriers_that_reach_the_wrong_one():
    solution = DriftDiffusion(selective_contacts=False, tolerance=1e-6).solve(blend())
    lost = -solution.electron_current[0][-1].mean() - solution.hole_current[0][0].mean()
    assert lost > 0.01
    assert solution.current == pytest.approx(generated_current(solution) - lost, rel=1e-5)


@pytest.mark.parametrize("selective", [True, False])
def test_no_light_gives_no_current(selective):
    solution = DriftDiffusion(generation=0, selective_contacts=selective).solve(blend())
    assert np.abs(solution.row_currents).max() < 1e-6
    np.testing.assert_allclose(
        solution.electrons * solution.holes, 2.5e25**2 * np.exp(-1.1 / THERMAL_VOLTAGE), rtol=1e-6
    )


def test_a_dark_film_is_an_ideal_diode():
    # With few carriers, recombination is too weak to bend the quasi-Fermi levels.
    langevin = e * 3.5e-7 / (3.0 * epsilon_0)
    saturation = e * langevin * 1e21**2 * np.exp(-1.1 / THERMAL_VOLTAGE) * 0.84 * 100e-9
    oracle = DriftDiffusion(generation=0, minority_mobility=1, density_of_states=1e21)
    current = oracle.solve(np.zeros((100, 1)), 0.6).current
    assert current == pytest.approx(-saturation * np.expm1(0.6 / THERMAL_VOLTAGE), rel=0.005)


def test_the_excitons_of_a_bilayer_follow_the_closed_form():
    # Fast carriers make the band a perfect sink and leave nothing to recombine.
    oracle = DriftDiffusion(
        pixel_size=0.05, electron_mobility=1e-3, hole_mobility=1e-3, dark_margin=0
    )
    solution = oracle.solve(bilayer(2000))
    length = np.sqrt(3.9e-9 * THERMAL_VOLTAGE * 1e-6) * 1e9
    depth = (np.arange(1020, 2000) + 0.5) * 0.05
    exact = 1e22 * (1 - np.cosh((depth - 75.5) / length) / np.cosh(24.5 / length))
    np.testing.assert_allclose(solution.excitons[1020:, 0], exact, atol=0.005 * exact.max())
    harvest = e * 1e28 * 1e-9 * (length * np.tanh(24.5 / length) + 1)
    assert solution.current == pytest.approx(harvest, rel=0.005)


def test_the_current_converges_as_the_grid_is_refined():
    structure = blend((40, 10))
    currents = [
        DriftDiffusion(pixel_size=1 / factor, tolerance=1e-5)
        .solve(np.kron(structure, np.ones((factor, factor))))
        .current
        for factor in (1, 2, 4, 8)
    ]
    changes = np.abs(np.diff(currents))
    assert changes[0] > changes[1] > changes[2]
    assert changes[2] < changes[0] / 4  # first order at least
    assert currents[0] == pytest.approx(currents[-1], rel=0.05)


def test_mirrored_repeated_and_extruded_films_give_the_same_values():
    oracle, structure = DriftDiffusion(), blend((30, 12))
    expected = pytest.approx(oracle.simulate(structure), rel=1e-3)
    assert oracle.simulate(np.hstack([structure, structure[:, ::-1]] * 2)) == expected
    assert oracle.simulate(np.stack([structure] * 3, axis=1)) == expected
    assert oracle.simulate(structure[:, ::-1] * 255.0) == expected


def test_wide_films_get_the_same_answer_from_the_sparse_solver(monkeypatch):
    banded = DriftDiffusion().simulate(blend())
    monkeypatch.setattr(grid, "WIDEST_BAND_2D", 0)
    assert DriftDiffusion().simulate(blend()) == pytest.approx(banded, rel=1e-6)


def test_a_thick_film_gets_newtons_answer_without_its_costly_steps(monkeypatch):
    film = Composites(shape=(632, 12), grain_size=(6, 19)).generate(1, seed=1).values[0]
    by_newton = DriftDiffusion(max_iterations=30).solve(film)
    monkeypatch.delattr(Equations, "coupled_step")
    by_gummel = DriftDiffusion().solve(film)
    assert by_gummel.iterations > GUMMEL_STEPS + 1
    assert by_gummel.current == pytest.approx(by_newton.current, rel=1e-3)


@pytest.mark.parametrize("structure", [island(), 1 - island(), blend(), blend((24, 6, 6))])
@pytest.mark.parametrize(
    "options",
    [{"minority_mobility": 1e-6}, {"hole_mobility": 2e-12}, {"generation": 1e31}],
)
def test_trapped_charge_converges(structure, options):
    solution = DriftDiffusion(pixel_size=2, **options).solve(structure)
    expected = generated_current(solution, 2)
    np.testing.assert_allclose(solution.row_currents, expected, rtol=0.005, atol=1e-3)
    assert solution.iterations < 35


@pytest.mark.parametrize("structure", [np.zeros((40, 5)), np.ones((40, 5)), np.ones((1, 1))])
def test_a_single_phase_gives_nothing(structure):
    values = DriftDiffusion(voltages=[0]).simulate(structure)
    assert values.pop("j_at_0V") == pytest.approx(0, abs=1e-6)
    assert values == {"jsc": 0, "jsc_matched": 0, "voc": 0, "fill_factor": 0}


def test_only_matching_contacts_count_for_the_matched_current():
    oracle = DriftDiffusion(matched_minority_mobility=0.1)
    upright, inverted = oracle.simulate(bilayer()), oracle.simulate(1 - bilayer())
    assert upright["jsc_matched"] == pytest.approx(upright["jsc"], rel=0.005)
    assert inverted["jsc_matched"] == 0
    assert 0 < inverted["jsc"] < upright["jsc"]


def test_voc_and_fill_factor_are_those_of_the_curve():
    voltages = np.arange(71) / 100
    values = DriftDiffusion(voltages=voltages).simulate(blend((50, 6)))
    curve = np.array([values[f"j_at_{voltage:g}V"] for voltage in voltages])
    assert curve[0] == values["jsc"]
    assert (np.diff(curve) < 0).all()
    assert values["voc"] == pytest.approx(np.interp(0, -curve, voltages), abs=0.002)
    power = values["fill_factor"] * values["voc"] * values["jsc"]
    assert power == pytest.approx((voltages * curve).max(), rel=0.005)


def test_voc_rises_by_kt_for_each_e_fold_of_light():
    flat_fermi_levels = {"density_of_states": 2.5e23, "minority_mobility": 1}
    dim, bright = (
        DriftDiffusion(generation=light, voltages=[0], **flat_fermi_levels).simulate(bilayer())[
            "voc"
        ]
        for light in (1e23, 1e25)
    )
    assert bright - dim == pytest.approx(THERMAL_VOLTAGE * np.log(100), rel=0.05)


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"max_iterations": 2}, "within max_iterations=2"), ({"temperature": 1}, "broke down")],
)
def test_a_failure_belongs_to_its_id(options, reason):
    pool = Pool(["blend", "three phases"], np.stack([blend(), blend() * 2]))
    unfinished, unfit = DriftDiffusion(**options).label(pool)
    assert reason in unfinished.error
    assert "phase numbers" in unfit.error


@pytest.mark.parametrize("shape", [(2000, 2000), (64, 64, 64)])
def test_a_film_that_is_too_large_is_refused(shape):
    with pytest.raises(InputError, match="too large"):
        DriftDiffusion().simulate(np.zeros(shape, np.uint8))


@pytest.mark.parametrize(
    "options",
    [
        {"hole_mobility": 0},
        {"generation": -1},
        {"temperature": float("nan")},
        {"inert_margin": 0.7},
        {"voltages": ["high"]},
        {"selective_contacts": "no"},
        {"max_iterations": 0},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        DriftDiffusion(**options)


@pytest.mark.parametrize("structure", [blend(), blend((20, 3, 8)), np.ones((10, 1))])
def test_the_figure_shows_the_solved_fields(structure, tmp_path):
    figure = fields_figure(structure)
    figure.savefig(tmp_path / "fields.png", dpi=30)
    shown = {axes.get_title(): axes.images[0].get_array() for axes in figure.axes if axes.images}
    excitons = DriftDiffusion().solve(structure).excitons
    assert list(shown) == ["Morphology", "Excitons", "Electron current", "Hole current"]
    np.testing.assert_allclose(shown["Excitons"], excitons[:, 1] if excitons.ndim > 2 else excitons)


@pytest.mark.slow
def test_real_morphologies_rank_as_published(reference):
    data = np.load(reference("opv_morphologies.npz"))
    rows = np.argsort(data["jsc"])[6::19]
    values = [DriftDiffusion().simulate(structure) for structure in data["structures"][rows]]
    for name, least in {"jsc": 0.88, "jsc_matched": 0.96}.items():
        assert spearmanr([row[name] for row in values], -data["jsc"][rows]).statistic > least
