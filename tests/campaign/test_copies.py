from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fewsim.campaign.copies import SYMMETRIES, find_copies
from fewsim.campaign.outside import outside_pool


def orbit(structure, symmetry):
    """Every copy, found by applying the generating moves until nothing new comes."""
    axes = range(structure.ndim)
    free = axes if "turns" in symmetry else axes[1:] if "sides" in symmetry else ()
    moves = [lambda s, a=a: np.flip(s, a) for a in [*free, *[0] * ("flip" in symmetry)]]
    moves += [lambda s, a=a: np.roll(s, 1, a) for a in axes if "shifts" in symmetry]
    for a, b in permutations(free, 2):
        if structure.shape[a] == structure.shape[b]:
            moves.append(lambda s, a=a, b=b: s.swapaxes(a, b))
    found, fresh = {structure.tobytes()}, [structure]
    while fresh:
        images = {(s := move(old)).tobytes(): s for old, move in product(fresh, moves)}
        fresh = [s for key, s in images.items() if key not in found]
        found |= images.keys()
    return found


@given(
    st.sampled_from([(3, 3), (2, 4), (2, 2, 2), (3, 2, 2)]),
    st.sets(st.sampled_from(SYMMETRIES)),
    st.sampled_from([np.uint8, np.int64, np.float32]),
    st.integers(0, 99),
)
def test_copies_are_those_that_a_search_of_every_move_finds(shape, symmetry, dtype, seed):
    pool = (np.random.default_rng(seed).random((40, *shape)) < 0.3).astype(dtype)
    orbits = [orbit(structure, symmetry) for structure in pool]
    firsts = [next(i for i in range(40) if s.tobytes() in orbits[i]) for s in pool]
    assert find_copies(pool, symmetry) == {row: i for row, i in enumerate(firsts) if i != row}


def test_a_shifted_and_turned_cell_is_a_copy_but_a_retouched_one_is_not():
    cell = np.random.default_rng(0).uniform(1, 20, (32, 32))
    moved = np.roll(np.rot90(cell), (5, 11), (0, 1))
    retouched = moved.copy()
    retouched[3, 3] += 1e-9
    assert find_copies(np.array([cell, retouched, moved]), ["turns", "shifts"]) == {2: 0}


@pytest.mark.parametrize("rows, columns", [(50, 3), (300, 54), (3000, 10)])
def test_rows_like_the_pool_are_inside_and_distant_ones_outside(rows, columns):
    rng, false_alarms = np.random.default_rng(0), []
    for _ in range(3000 // rows):
        pool, alike = rng.normal(size=(2, rows, columns)) * np.logspace(-3, 3, columns)
        assert not outside_pool(pool, pool).any()
        false_alarms.append(outside_pool(pool, alike).mean())
        alike[:, 0] += 12e-3
        assert outside_pool(pool, alike).all()
    assert np.mean(false_alarms) < 0.03


@pytest.mark.parametrize("shape", [(1, 3), (2, 3), (7, 2), (2500, 2), (2500, 6), (1200, 3, 4)])
def test_outside_is_what_all_pairs_of_distances_say(shape):
    rng = np.random.default_rng(1)
    pool, rows = rng.normal(size=shape), rng.normal(0, 1.5, (1500, *shape[1:]))
    axis = 0 if pool.ndim == 2 else None
    low, span = pool.min(axis), np.maximum(np.ptp(pool, axis), 1e-5)
    ours, theirs = (((x - low) / span).reshape(len(x), -1) for x in (pool, rows))
    sample = np.random.default_rng(0).choice(len(pool), min(len(pool), 1000), replace=False)
    within = cdist(ours, ours[sample])
    within[sample, range(len(sample))] = np.inf
    is_far = cdist(theirs, ours[sample]).min(axis=1) > 1.25 * within.min(axis=1).max()
    expected = is_far | (abs(theirs - 0.5) > 0.75).any(axis=1)
    np.testing.assert_array_equal(outside_pool(pool, rows), expected)


def test_a_new_combination_or_a_changed_constant_is_outside():
    x = np.linspace(0, 1, 200)
    pool = np.c_[x, x, np.full(200, 7.0)]
    rows = np.array([[0.501, 0.501, 7], [0.1, 0.9, 7], [0.5, 0.5, 7.1]])
    assert outside_pool(pool, rows).tolist() == [False, True, True]
