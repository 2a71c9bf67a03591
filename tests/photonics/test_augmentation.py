from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from fewsim.errors import InputError
from fewsim.photonics.augmentation import LatticeSymmetries

augment = LatticeSymmetries()


def orbit(cell):
    """The bytes of every shifted, rotated and mirrored copy."""
    shifts = product(range(len(cell)), repeat=2)
    return {
        np.roll(np.rot90(side, turns), shift, (0, 1)).tobytes()
        for side, turns, shift in product([cell, cell[::-1]], range(4), shifts)
    }


def copies(cell, n):
    uniform = torch.rand(n, augment.draws, generator=torch.Generator().manual_seed(0))
    return augment(torch.tensor(cell).expand(n, -1, -1), uniform).numpy()


@pytest.mark.parametrize("size", [3, 4])
def test_every_symmetry_is_equally_likely(size):
    cell = np.arange(size**2, dtype=np.float32).reshape(size, size)
    counts = Counter(copy.tobytes() for copy in copies(cell, 10_000))
    assert set(counts) == orbit(cell)
    assert len(counts) == 8 * size**2
    assert chisquare(list(counts.values())).pvalue > 0.001


@given(st.integers(1, 9), st.sampled_from([0.0, 0.5, 1 - 2**-24]), st.integers(0, 100))
def test_each_cell_becomes_a_copy_of_itself_even_at_the_ends_of_the_draws(size, draw, seed):
    cells = np.random.default_rng(seed).random((3, size, size))
    moved = augment(torch.tensor(cells), torch.full((3, augment.draws), draw)).numpy()
    assert all(copy.tobytes() in orbit(cell) for cell, copy in zip(cells, moved, strict=True))


@pytest.mark.parametrize("shape", [(54,), (8, 9), (8, 8, 8)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(InputError, match="square 2D cells"):
        augment.check(shape)
