"""The lowest eigenvalues of many small Hermitian matrices, one matrix per SIMD lane.

LAPACK makes little use of vector instructions at 30 to 50 rows. Here every innermost loop runs
over `LANES` matrices that take the same steps. An entry of theirs is `LANES` real parts followed by
`LANES` imaginary parts. The flat arrays, unsigned offsets and the lane count as an argument are
what lets the compiler vectorise these loops.
"""

import numba
import numpy as np

from fewsim.arrays import Array, Floats

LANES = 32
VECTOR_WIDTH = 8
ENTRY, IMAG = np.uint64(2 * LANES), np.uint64(LANES)
DYNAMIC_RANGE = 1e20
"""Eigenvalues are sought between the trace and this fraction of it."""
BISECTIONS = 28
"""Steps on a logarithmic scale, which leave a relative error of 1e-7."""
TINY = 1e-100
CACHE_LINE_BYTES = 64

_compiled = numba.njit(cache=True, error_model="numpy", fastmath={"contract"})


def lowest_eigenvalues(terms: Array, weights: Floats, count: int) -> Floats:
    """The lowest eigenvalues (points, count) of Σ_t weights[point, t]·terms[t], in rising order.

    Args:
        terms: Hermitian matrices (t, n, n), whose weighted sums are positive semidefinite.
        weights: Real coefficients (points, t).
        count: How many eigenvalues, n at most.
    """
    size = terms.shape[1]
    lower = terms[:, np.tri(size, dtype=bool)].astype(np.complex128, order="C")
    packed = lower.view(np.float64).T
    values = np.empty((len(weights), count))
    factors, matrices = np.zeros((len(terms), LANES)), _aligned(len(packed) * LANES)
    for start in range(0, len(weights), LANES):
        block = weights[start : start + LANES]
        lanes = -(-len(block) // VECTOR_WIDTH) * VECTOR_WIDTH
        factors[:, : len(block)] = block.T
        np.matmul(packed, factors, out=matrices.reshape(-1, LANES))
        diagonal, coupling = _tridiagonalise(matrices, size, lanes)
        found = _bisect(diagonal, coupling, diagonal[:, :lanes].sum(axis=0), count, lanes)
        values[start : start + LANES] = found.T[: len(block)]
    return values


@_compiled
def _aligned(length: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    spare = np.zeros(length + CACHE_LINE_BYTES // 8)
    skip = (CACHE_LINE_BYTES - np.int64(spare.ctypes.data) % CACHE_LINE_BYTES) // 8
    return spare[skip : skip + length]


@_compiled
def _offset(row: int, column: int) -> np.uint64:
    """Where an entry of a packed lower triangle starts; a vector's entries are in row 0."""
    return np.uint64(row * (row + 1) // 2 + column) * ENTRY


@_compiled
def _tridiagonalise(a: Floats, size: int, lanes: int) -> tuple[Floats, Floats]:
    """Householder's reduction A ← (I - v·v*)·A·(I - v·v*), from the last row up, in place.

    Returns:
        The diagonal (size, LANES), and the squared modulus of the entry left of it.
    """
    diagonal, coupling = np.empty((size, LANES)), np.zeros((size, LANES))
    v, p = _aligned(size * 2 * LANES), _aligned(size * 2 * LANES)
    total, width = _aligned(2 * LANES), np.uint64(lanes)
    for row in range(size - 1, 0, -1):
        _reflector(a, row, v, coupling[row], width)
        _multiply(a, row, v, p, total, width)
        _reflect(a, row, v, p, total, width)
    for row in range(size):
        for s in range(width):
            diagonal[row, s] = a[_offset(row, row) + s]
    return diagonal, coupling


@_compiled
def _reflector(a: Floats, row: int, v: Floats, squared_norm: Floats, lanes: np.uint64) -> None:
    """Set v, with |v|² = 2, so that it clears this row but for the entry next to the diagonal."""
    for j in range(row):
        at, vj = _offset(row, j), _offset(0, j)
        for s in range(lanes):
            re, im = a[at + s], a[at + s + IMAG]
            v[vj + s], v[vj + s + IMAG] = re, -im
            squared_norm[s] += re * re + im * im
    scale, vj = np.empty(LANES), _offset(0, row - 1)
    for s in range(lanes):
        re, im = v[vj + s] + TINY, v[vj + s + IMAG]
        last, norm = np.sqrt(re * re + im * im), np.sqrt(squared_norm[s])
        v[vj + s], v[vj + s + IMAG] = re + re / last * norm, im + im / last * norm
        scale[s] = 1 / np.sqrt(norm * (norm + last)) if norm > np.sqrt(TINY) else 0.0
    for j in range(row):
        vj = _offset(0, j)
        for s in range(lanes):
            v[vj + s] *= scale[s]
            v[vj + s + IMAG] *= scale[s]


@_compiled
def _multiply(a: Floats, rows: int, v: Floats, p: Floats, total: Floats, lanes: np.uint64) -> None:
    """p = A·v over the leading rows."""
    for i in range(rows):
        at, vi = _offset(i, i), _offset(0, i)
        for s in range(lanes):
            total[s], total[s + IMAG] = a[at + s] * v[vi + s], a[at + s] * v[vi + s + IMAG]
        for j in range(i):
            at, vj = _offset(i, j), _offset(0, j)
            for s in range(lanes):
                re, im = a[at + s], a[at + s + IMAG]
                re_i, im_i, re_j, im_j = v[vi + s], v[vi + s + IMAG], v[vj + s], v[vj + s + IMAG]
                total[s] += re * re_j - im * im_j
                total[s + IMAG] += re * im_j + im * re_j
                p[vj + s] += re * re_i + im * im_i
                p[vj + s + IMAG] += re * im_i - im * re_i
        for s in range(ENTRY):
            p[vi + s] = total[s]


@_compiled
def _reflect(a: Floats, rows: int, v: Floats, p: Floats, total: Floats, lanes: np.uint64) -> None:
    """A ← A - v·q* - q·v* over the leading rows, where q = p - (v*·p / 2)·v replaces p."""
    total[:] = 0
    for i in range(rows):
        vi = _offset(0, i)
        for s in range(lanes):
            total[s] += 0.5 * (v[vi + s] * p[vi + s] + v[vi + s + IMAG] * p[vi + s + IMAG])
    for i in range(rows):
        vi = _offset(0, i)
        for s in range(lanes):
            p[vi + s] -= total[s] * v[vi + s]
            p[vi + s + IMAG] -= total[s] * v[vi + s + IMAG]
        for j in range(i + 1):
            at, vj = _offset(i, j), _offset(0, j)
            for s in range(lanes):
                re_vi, im_vi, re_vj, im_vj = (
                    v[vi + s],
                    v[vi + s + IMAG],
                    v[vj + s],
                    v[vj + s + IMAG],
                )
                re_qi, im_qi, re_qj, im_qj = (
                    p[vi + s],
                    p[vi + s + IMAG],
                    p[vj + s],
                    p[vj + s + IMAG],
                )
                a[at + s] -= re_vi * re_qj + im_vi * im_qj + re_qi * re_vj + im_qi * im_vj
                a[at + s + IMAG] -= im_vi * re_qj - re_vi * im_qj + im_qi * re_vj - re_qi * im_vj


@_compiled
def _bisect(diagonal: Floats, coupling: Floats, trace: Floats, count: int, lanes: int) -> Floats:
    """The lowest eigenvalues (count, lanes). T - x has a negative pivot for each one below x."""
    values = np.zeros((count, lanes))
    pivots, below = np.zeros((count, lanes)), np.zeros((count, lanes))
    step = np.sqrt(DYNAMIC_RANGE)
    for b in range(count):  # assigning an array to a slice would take seconds to compile
        for s in range(lanes):
            values[b, s] = trace[s] / step
    for _ in range(BISECTIONS):
        step = np.sqrt(step)
        pivots[:], below[:] = 1, 0
        for i in range(len(diagonal)):
            for b in range(count):
                for s in range(lanes):
                    pivot = diagonal[i, s] - values[b, s] - (coupling[i, s] + TINY) / pivots[b, s]
                    pivots[b, s] = pivot
                    below[b, s] += pivot < 0
        for b in range(count):
            for s in range(lanes):
                values[b, s] *= step if below[b, s] <= b else 1 / step
    return values
