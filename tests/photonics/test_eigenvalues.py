import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewsim.photonics.eigenvalues import lowest_eigenvalues


@given(st.integers(1, 45), st.integers(0, 70))
def test_equals_lapack(size, points):
    rng = np.random.default_rng([size, points])
    roots = rng.normal(size=(3, size, 2 * size)).view(complex)
    terms, weights = roots @ roots.conj().transpose(0, 2, 1), rng.random((points, 3))
    count = min(size, 11)
    expected = np.linalg.eigvalsh(np.tensordot(weights, terms, 1))[:, :count]
    np.testing.assert_allclose(lowest_eigenvalues(terms, weights, count), expected, rtol=2e-7)


def test_diagonal_matrices_with_repeated_and_zero_eigenvalues():
    terms = np.diag([4.0, 1, 0, 1, 1e-9, 1e5])[None]
    values = lowest_eigenvalues(terms, np.ones((1, 1)), 6)
    np.testing.assert_allclose(values, [[0, 1e-9, 1, 1, 4, 1e5]], rtol=2e-7, atol=1e-14)
