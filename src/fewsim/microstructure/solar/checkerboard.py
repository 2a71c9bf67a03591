"""A direct solver for symmetric positive definite matrices that link only a grid's neighbours.

On a checkerboard no two white pixels are linked, so each is eliminated on its own. That leaves a
banded system on the black ones, of half the size and the same band.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import solveh_banded

from fewsim.arrays import Floats


class Checkerboard:
    """Solves on grids of one shape. The band is narrowest when axis 0 is the longest.

    The other axes are padded to odd lengths, so that the colours alternate in the flattened grid.
    """

    def __init__(self, shape: Sequence[int]) -> None:
        self._pixels = tuple(slice(side) for side in shape)
        self._padded = (shape[0] + shape[0] % 2, *(side | 1 for side in shape[1:]))
        self._strides = [math.prod(self._padded[axis + 1 :]) for axis in range(len(shape))]
        rows = max(self._strides[0] + 1, 3)  # with two, SciPy's solver rejects a single pixel
        # Kept between solves: mapping this memory takes longer than factorising in it.
        self._band = np.empty((rows, math.prod(self._padded) // 2), order="F")

    def solve(self, diagonal: Floats, to_next: Sequence[Floats], source: Floats) -> Floats:
        """The solution on the grid.

        Args:
            diagonal: Each pixel's own entry of the matrix.
            to_next: Per axis, its entry with the next pixel, which is 0 for the last.
            source: The right-hand side.
        """
        white_diagonal, black_diagonal = self._flat(diagonal, fill=1).reshape(-1, 2).T
        white_source, black_source = self._flat(source).reshape(-1, 2).T
        links = []  # the entries between each white pixel k and the black pixel k + shift
        for stride, entries in zip(self._strides, map(self._flat, to_next), strict=True):
            links += [(stride // 2, entries[::2]), (-stride // 2, np.roll(entries, stride)[::2])]
        shares = [(shift, link / white_diagonal) for shift, link in links]

        self._band.fill(0)
        self._band[0] = black_diagonal
        for (row, link), (column, share) in itertools.product(links, shares):
            if row >= column:
                self._band[row - column] -= np.roll(link * share, column)
        black_source -= sum(np.roll(share * white_source, shift) for shift, share in shares)
        black = solveh_banded(
            self._band, black_source, overwrite_ab=True, lower=True, check_finite=False
        )
        white = white_source / white_diagonal
        white -= sum(share * np.roll(black, -shift) for shift, share in shares)
        return np.column_stack([white, black]).reshape(self._padded)[self._pixels]

    def _flat(self, values: Floats, fill: float = 0) -> Floats:
        padded = np.full(self._padded, fill, dtype=np.float64)
        padded[self._pixels] = values
        return padded.ravel()
