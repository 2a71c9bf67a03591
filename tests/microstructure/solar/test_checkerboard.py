import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fewsim.microstructure.solar.checkerboard import Checkerboard


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 6), min_size=2, max_size=3))
def test_it_agrees_with_a_dense_solve_on_any_grid(shape):
    rng = np.random.default_rng(shape)
    number = np.arange(np.prod(shape)).reshape(shape)
    diagonal = 6 + rng.random(shape)
    matrix, to_next = np.diag(diagonal.ravel()), -rng.random((len(shape), *shape))
    for axis, entries in enumerate(to_next):
        entries.swapaxes(0, axis)[-1] = 0
        here, there = number.swapaxes(0, axis)[:-1], number.swapaxes(0, axis)[1:]
        matrix[here, there] = matrix[there, here] = entries.swapaxes(0, axis)[:-1]
    solver = Checkerboard(shape)
    for source in rng.random((2, *shape)):
        expected = np.linalg.solve(matrix, source.ravel()).reshape(shape)
        np.testing.assert_allclose(solver.solve(diagonal, to_next, source), expected, rtol=1e-12)
