import tracemalloc

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewsim import parallel
from fewsim.errors import InputError
from fewsim.files.archive import load_pool, save_pool
from fewsim.learning.pool import Pool
from fewsim.microstructure import streaming_pca, two_point
from fewsim.microstructure.composites import Composites
from fewsim.microstructure.two_point import TwoPoint, correlations


def counted(phases, a, b, cutoff, periodic):
    reach = np.minimum(np.array(phases.shape) // 2, 99 if cutoff is None else cutoff)
    pixels = np.argwhere(np.ones(phases.shape))
    result = np.empty(2 * reach + 1)
    for index in np.ndindex(result.shape):
        ends = pixels + index - reach
        inside = periodic | np.all((ends >= 0) & (ends < phases.shape), axis=1)
        hits = (phases.ravel() == a) & (phases[tuple((ends % phases.shape).T)] == b)
        result[index] = hits[inside].sum() / inside.sum()
    return result


@settings(max_examples=40)
@given(
    shape=st.lists(st.integers(1, 7), min_size=2, max_size=3),
    cutoff=st.none() | st.integers(0, 4),
    periodic=st.booleans(),
    seed=st.integers(0, 999),
)
def test_correlations_equal_a_count_of_pixel_pairs(shape, cutoff, periodic, seed):
    phases = np.random.default_rng(seed).integers(3, size=shape)
    pairs = [(0, 0), (0, 1), (2, 1)]
    expected = [counted(phases, a, b, cutoff, periodic) for a, b in pairs]
    np.testing.assert_array_equal(correlations(phases, pairs, cutoff, periodic), expected)


@pytest.mark.parametrize(
    ("n", "shape", "n_phases", "periodic", "n_columns"),
    [
        (150, (24, 17), 2, True, 15),
        (60, (6, 7, 8), 2, False, 15),
        (80, (10, 10), 3, True, 15),
        (5, (16, 16), 2, True, 4),
        (2, (9, 9), 2, False, 1),
        (60, (3, 3), 2, True, 5),
    ],
)
def test_scores_are_those_of_an_exact_pca(n, shape, n_phases, periodic, n_columns):
    structures = sum(
        Composites(shape=shape).generate(n, seed).values for seed in range(n_phases - 1)
    )
    pairs = [(0, 0)] if n_phases == 2 else [(0, 0), (0, 1), (1, 1)]
    rows = np.array([correlations(s, pairs, 20, periodic).ravel() for s in structures])
    left, singular, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    table = TwoPoint(n_phases=n_phases, periodic=periodic).fit_transform(Pool.numbered(structures))
    assert table.columns == [f"pc{k}" for k in range(1, n_columns + 1)]
    unit = table.values / singular[:n_columns]
    signs = np.sign(np.sum(unit * left[:, :n_columns], axis=0))
    np.testing.assert_allclose(unit * signs, left[:, :n_columns], atol=1e-4)


@pytest.fixture(scope="module")
def pool():
    return Composites(shape=[20, 15]).generate(40, seed=0)


def test_a_stored_basis_projects_new_structures(pool, tmp_path):
    fitted, restored = TwoPoint(), TwoPoint()
    table = fitted.fit_transform(pool)
    save_pool(tmp_path / "features.npz", table, fitted.state)
    restored.state = load_pool(tmp_path / "features.npz")[1]
    shifted = Pool(["new"], 255.0 * np.roll(pool.values[7:8], 3, axis=1))
    np.testing.assert_allclose(restored.transform(shifted).values, table.values[7:8], atol=1e-12)
    with pytest.raises(InputError, match=r"\(20, 15\), not \(15, 20\)"):
        restored.transform(Pool.numbered(pool.values.transpose(0, 2, 1)))


def test_a_fit_repeats_exactly_and_ignores_the_order_of_the_pool(pool):
    scores = TwoPoint().fit_transform(pool).values
    np.testing.assert_array_equal(TwoPoint().fit_transform(pool).values, scores)
    backwards = TwoPoint().fit_transform(pool.take(np.arange(len(pool))[::-1])).values
    np.testing.assert_allclose(backwards[::-1], scores, atol=1e-6)


def test_repeated_structures_add_no_columns_of_rounding_noise(pool):
    assert len(TwoPoint().fit_transform(Pool.numbered(pool.values[[0, 1, 2] * 9])).columns) == 2


def test_a_mapped_pool_streams_in_less_memory_than_it_takes(tmp_path, monkeypatch):
    structures = Composites(shape=[32, 32]).generate(100, seed=0).values.repeat(25, axis=0)
    np.save(tmp_path / "pool.npy", structures)
    expected = TwoPoint(n_components=3).fit_transform(Pool.numbered(structures[::25])).values
    monkeypatch.setattr(two_point, "PIXELS_PER_JOB", 2**15)
    monkeypatch.setattr(two_point, "BYTES_IN_MEMORY", 2**16)
    monkeypatch.setattr(streaming_pca, "ENTRIES_PER_CHUNK", 2**14)
    monkeypatch.setattr(parallel, "WORKER_START_SECONDS", 600)  # all is traced in this process
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)  # each thread holds a chunk
    mapped = Pool.numbered(np.load(tmp_path / "pool.npy", mmap_mode="r"))
    tracemalloc.start()
    scores = TwoPoint(n_components=3).fit_transform(mapped).values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < structures.nbytes
    np.testing.assert_allclose(scores[::25], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("unfit", "message"),
    [
        (Pool.numbered(np.eye(4)[None]), "at least two"),
        (Pool.numbered(np.array([np.eye(7)] * 3)), "at least two"),
        (Pool.numbered(np.array([np.eye(4), 2 * np.eye(4)])), "structure '1'"),
        (Pool.numbered(np.eye(2), ["a", "b"]), "table"),
    ],
)
def test_unfit_pools_are_refused(unfit, message):
    with pytest.raises(InputError, match=message):
        TwoPoint().fit_transform(unfit)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_components", 0), ("cutoff", -1), ("n_phases", 1), ("pairs", [0, 0]), ("pairs", [[0, 2]])],
)
def test_bad_options_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        TwoPoint(**{name: value})
