import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.fft import dctn
from scipy.integrate import solve_ivp
from scipy.ndimage import laplace
from scipy.optimize import brentq

from fewsim.errors import InputError
from fewsim.microstructure.solar import cahn_hilliard
from fewsim.microstructure.solar.cahn_hilliard import CahnHilliard
from fewsim.microstructure.solar.phase_field import CosineBasis, evolve

SMALL = {"shape": (16, 24), "kappa": 2.0, "first_snapshot": 5, "last_snapshot": 30}


def noisy(shape, mean=0.55, seed=0):
    return mean + np.random.default_rng(seed).uniform(-0.01, 0.01, shape)


def frames(start, chi, times, kappa=2.0, tolerance=5e-4):
    return list(evolve(torch.from_numpy(start[None]), [chi], [times], kappa, tolerance))


def free_energy(phi, chi, kappa):
    bulk = phi * np.log(phi) + (1 - phi) * np.log(1 - phi) + chi * phi * (1 - phi)
    gradients = sum((np.diff(phi, axis=axis) ** 2).sum() for axis in range(phi.ndim))
    return bulk.mean() + kappa / 2 * gradients / phi.size


def interface_edges(image):
    return sum(np.count_nonzero(np.diff(image, axis=axis)) for axis in range(image.ndim))


@pytest.mark.parametrize("shape", [(7, 12), (1, 5), (3, 4, 5)])
def test_the_basis_is_the_cosine_transform(shape):
    fields = noisy((2, *shape))
    expected = dctn(fields, axes=range(1, fields.ndim), norm="ortho")
    coefficients = CosineBasis(shape, torch.device("cpu")).forward(torch.from_numpy(fields))
    np.testing.assert_allclose(coefficients, expected, atol=1e-13)


@settings(max_examples=8)
@given(
    shape=st.sampled_from([(12, 19), (21, 8), (6, 7, 9)]),
    mean=st.floats(0.3, 0.7),
    chi=st.floats(2.0, 6.0),
    tolerance=st.sampled_from([5e-4, 1e-2]),
)
def test_mass_is_kept_and_free_energy_never_rises(shape, mean, chi, tolerance):
    start = noisy(shape, mean)
    steps = frames(start, chi, [30.0], tolerance=tolerance)
    fields = [start, *(frame.field.numpy() for frame in steps)]
    energies = [free_energy(field, chi, 2.0) for field in fields]
    np.testing.assert_allclose([field.mean() for field in fields], start.mean(), rtol=0, atol=1e-14)
    np.testing.assert_allclose([frame.energy for frame in steps], energies[1:], rtol=0, atol=1e-13)
    assert np.diff(energies).max() < 1e-14


def test_the_field_converges_to_that_of_a_general_ode_solver():
    start, chi, kappa = noisy((10, 14)), 3.0, 2.0

    def rate(_, flat):
        phi = flat.reshape(start.shape)
        potential = np.log(phi / (1 - phi)) + chi * (1 - 2 * phi) - kappa * laplace(phi)
        return laplace(potential).ravel()

    exact = solve_ivp(rate, (0, 25), start.ravel(), "LSODA", rtol=1e-8, atol=1e-11).y[:, -1]
    coarse, fine = (
        np.abs(frames(start, chi, [25.0], kappa, tolerance)[-1].field.numpy().ravel() - exact).max()
        for tolerance in (5e-4, 5e-5)
    )
    assert np.ptp(exact) > 0.7
    assert coarse < 0.01
    assert fine < coarse / 5


def test_a_long_run_ends_on_the_binodal_in_few_steps():
    start = np.where(np.arange(60) < 30, 0.3, 0.7)[None]
    steps = frames(start, 3.0, [1e7])
    binodal = brentq(lambda phi: np.log(phi / (1 - phi)) + 3.0 * (1 - 2 * phi), 1e-3, 0.4)
    np.testing.assert_allclose(steps[-1].field[0, [0, -1]], [binodal, 1 - binodal], atol=1e-6)
    assert len(steps) < 1000


def test_a_run_does_not_depend_on_its_batch():
    starts, chis, times = noisy((3, 10, 14)), [2.6, 5.0, 3.2], [[5.0], [2.0, 20.0], [10.0]]
    together = [f for f in evolve(torch.from_numpy(starts), chis, times, 2.0, 5e-4) if f.snapshot]
    for run in range(3):
        alone = [f for f in frames(starts[run], chis[run], times[run], 2.0, 5e-4) if f.snapshot]
        batched = [frame for frame in together if frame.run == run]
        assert [frame.time for frame in batched] == times[run]
        np.testing.assert_allclose(batched[-1].field, alone[-1].field, atol=1e-9)


@pytest.mark.parametrize(("n", "shape"), [(1, (16, 24)), (7, (10, 12, 14)), (45, (16, 24))])
def test_any_number_of_two_phase_images(n, shape):
    pool = CahnHilliard(**SMALL | {"shape": shape}).generate(n, seed=0)
    assert pool.values.shape == (n, *shape)
    assert pool.values.dtype == np.uint8
    assert all(set(np.unique(image)) == {0, 1} for image in pool.values)


def test_ids_say_what_each_image_is():
    generator = CahnHilliard(**SMALL, blend_ratios=[0.35, 0.65], chis=[3.5, 4], snapshots_per_run=3)
    pool = generator.generate(12, seed=0)
    parsed = [re.fullmatch(r"phi(.+)_chi(.+)_nn(\d+)_run(\d+)", id_).groups() for id_ in pool.ids]
    ratio, chi, snapshot, _ = np.array(parsed, float).T
    assert len(set(zip(ratio, chi, strict=True))) == 4
    np.testing.assert_allclose(pool.values.mean(axis=(1, 2)), ratio, atol=0.06)
    lengths = np.reshape([interface_edges(image) for image in pool.values], (4, 3))
    assert (snapshot.reshape(4, 3)[:, -1] == 30).all()
    assert (lengths[:, 0] > lengths[:, -1]).all()


def test_a_narrow_range_of_snapshots_gets_more_runs():
    pool = CahnHilliard(**SMALL | {"first_snapshot": 29}).generate(9, seed=0)
    assert {id_.split("_")[2] for id_ in pool.ids} == {"nn29", "nn30"}


def test_the_seed_decides_and_the_device_is_no_part_of_the_cache_key():
    generator = CahnHilliard(**SMALL)
    first, again, other = (generator.generate(3, seed).checksum for seed in (0, 0, 1))
    assert first == again != other
    assert repr(generator) == repr(CahnHilliard(**SMALL | {"kappa": 2}, device="cuda"))


def test_a_pool_is_the_same_in_one_batch_and_in_many_on_any_core(monkeypatch):
    generator = CahnHilliard(**SMALL, snapshots_per_run=2, device="cpu")
    together = generator.generate(10, seed=0)
    monkeypatch.setitem(cahn_hilliard.BATCH_PIXELS, "cpu", together.values[0].size)
    assert generator.generate(10, seed=0).checksum == together.checksum


def test_a_blend_that_stays_mixed_is_left_out(caplog):
    pool = CahnHilliard(**SMALL, blend_ratios=[0.5, 0.9], chis=4.0).generate(4, seed=0)
    assert all(id_.startswith("phi0.5_") for id_ in pool.ids)
    assert "(0.9, 4.0)" in caplog.text


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"shape": [50]}, "shape"),
        ({"shape": [10, 10**5]}, "shape"),
        ({"shape": [999, 999, 999]}, "shape"),
        ({"shape": [3, 3]}, "no blend separates"),
        ({"chis": []}, "chis"),
        ({"chis": [float("nan")]}, "chis"),
        ({"blend_ratios": [1.2]}, "blend_ratios"),
        ({"first_snapshot": 2000}, "first_snapshot"),
        ({"kappa": "ten"}, "kappa"),
    ],
)
def test_bad_options_are_named(options, named):
    with pytest.raises(InputError, match=named):
        CahnHilliard(**options)


@pytest.mark.slow
@pytest.mark.parametrize("chi", [2.4, 2.8, 3.4, 4.0])
def test_interface_length_is_the_published_one(reference, chi):
    table = pd.read_csv(reference("CombinedPSP.csv")).query("CHI == @chi and 60 <= NN <= 1000")
    generator = CahnHilliard(chis=[chi], blend_ratios=[0.528], snapshots_per_run=3)
    pool = generator.generate(3, seed=2)
    snapshots = [int(re.search(r"nn(\d+)", id_)[1]) for id_ in pool.ids]
    lengths = [interface_edges(image) for image in pool.values]
    rows = table[table.PHI < 0.55]
    ours = np.exp(np.interp(np.log(rows.NN), np.log(snapshots), np.log(lengths)))
    assert np.median(ours / rows.STAT_e) == pytest.approx(1, abs=0.15)
