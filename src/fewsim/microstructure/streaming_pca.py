"""Principal components of more rows than fit in memory."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO

import numpy as np

from fewsim.arrays import Array, Floats, pieces
from fewsim.parallel import threaded_map

ENTRIES_PER_CHUNK, LEAST_CHUNK_ROWS = 2**19, 64
"""A chunk stays in the processor's cache, unless it would then be too low for a quick product."""
RESIDUAL_TOLERANCE = 1e-6
"""Of each eigenpair of the covariance, relative to its variance."""
MAX_PASSES = 100
"""Only variances that are all but equal need so many, and their axes are then interchangeable."""
SPARE_VECTORS = 15


class CentredRows:
    """Rows that are written once to a scratch file, and read back in chunks less their mean.

    Args:
        chunks: Single-precision rows (rows, width), in at least one chunk.
        scratch: An empty binary file, open for writing and reading.
    """

    def __init__(self, chunks: Iterable[Array], scratch: IO[bytes]) -> None:
        self._scratch, self._lock = scratch, threading.Lock()
        self.count, total = 0, np.zeros(1)
        for chunk in chunks:
            scratch.write(chunk.tobytes())
            self.count += len(chunk)
            total = total + chunk.sum(axis=0, dtype=np.float64)
        self.mean: Floats = total / self.count

    def map(self, function: Callable[[Floats], Floats]) -> Iterator[Floats]:
        """`function` of each centred chunk, in order, on all cores."""
        width = len(self.mean)
        row_bytes = width * np.dtype(np.float32).itemsize

        def of_chunk(rows: slice) -> Floats:
            with self._lock:
                self._scratch.seek(rows.start * row_bytes)
                data = self._scratch.read((rows.stop - rows.start) * row_bytes)
            return function(np.frombuffer(data, np.float32).reshape(-1, width) - self.mean)

        return threaded_map(
            of_chunk, pieces(self.count, width, LEAST_CHUNK_ROWS, ENTRIES_PER_CHUNK)
        )


def principal_axes(rows: CentredRows, n_components: int) -> Floats:
    """The leading axes (k, width), each with its largest entry positive.

    Axes whose variance is mere rounding are left out, so k may be under `n_components`. This is a
    restarted block Krylov iteration on the covariance, with one pass over the rows a step.
    """
    width = len(rows.mean)
    n_components = min(n_components, width, rows.count)
    block_size = min(n_components + SPARE_VECTORS, width)
    block = np.random.default_rng(0).standard_normal((block_size, width))
    basis = images = np.empty((0, width))
    for _ in range(MAX_PASSES):
        block = _orthonormal_complement(block, basis)
        image = sum(rows.map(partial(_through_covariance, block))) / rows.count
        basis, images = np.vstack([basis, block]), np.vstack([images, image])
        variances, rotation = np.linalg.eigh(basis @ images.T)
        variances, rotation = variances[::-1], rotation.T[::-1][: 3 * block_size]
        basis, images = rotation @ basis, rotation @ images
        leading = variances[:block_size]
        residuals = images[:block_size] - leading[:, None] * basis[:block_size]
        rounding = 1e-12 * variances[0] + 1e-14 * rows.mean @ rows.mean
        unsettled = np.linalg.norm(residuals, axis=1) > RESIDUAL_TOLERANCE * leading + rounding
        if not unsettled[:n_components].any():
            break
        block = residuals[unsettled]
    axes = basis[:n_components][variances[:n_components] > rounding]
    return axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(1, keepdims=True), 1))


def _through_covariance(block: Floats, chunk: Floats) -> Floats:
    return (block @ chunk.T) @ chunk


def _orthonormal_complement(block: Floats, basis: Floats) -> Floats:
    """Orthonormal rows for what the block adds to the orthonormal rows of `basis`."""
    block = block / np.linalg.norm(block, axis=1, keepdims=True)
    for _ in range(2):  # the second round removes the rounding of the first
        block = block - (block @ basis.T) @ basis
        squares, rotation = np.linalg.eigh(block @ block.T)
        independent = squares > 1e-10
        block = (rotation[:, independent] / np.sqrt(squares[independent])).T @ block
    return block
