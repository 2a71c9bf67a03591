"""The TM bands of a square photonic crystal at any wave vectors."""

import numpy as np
from numpy.typing import ArrayLike

from fewsim.arrays import Array, Floats
from fewsim.errors import InputError
from fewsim.photonics.cells import as_permittivity
from fewsim.photonics.eigenvalues import lowest_eigenvalues
from fewsim.photonics.reduced_basis import BANDS, k_weights, quadrant_operators

MAX_CONTRAST = 1e6


class BandStructure:
    """One cell's ten lowest TM bands. Building it is most of the cost; a k point is then cheap.

    Raises:
        InputError: If the cell is no square grid of positive permittivities.
        SimulationError: If its bands do not converge.
    """

    def __init__(self, cell: Array) -> None:
        permittivity = as_permittivity(cell)
        peak = permittivity.max()
        permittivity /= peak
        if permittivity.min() * MAX_CONTRAST < 1 - 1e-6:
            raise InputError(f"the permittivity's contrast is above the limit of {MAX_CONTRAST:g}")
        self._mean = peak * permittivity.mean()
        self._operators = quadrant_operators(permittivity / permittivity.mean())

    def frequencies(self, k: ArrayLike) -> Floats:
        """ω (points, 10) in 2πc/a, at wave vectors (points, 2) in 2π/a, in any Brillouin zone."""
        k = np.asarray(k, dtype=np.float64)
        if k.ndim != 2 or k.shape[1] != 2 or not np.isfinite(k).all():
            raise InputError(f"k must be finite numbers of shape (points, 2), not {k.shape}")
        return np.sqrt(self.squares(k, BANDS))

    def squares(self, k: Floats, count: int) -> Floats:
        """The lowest ω² (points, count). Past ten, only those close to the tenth are accurate."""
        k = (k - np.round(k)).round(12)
        border = ((k == 0) | (np.abs(k) == 0.5)).any(axis=1)
        squares = np.full((len(k), count), np.inf)
        for sign, terms in zip((1, -1), self._operators, strict=True):
            here = border | (sign * k.prod(axis=1) > 0)  # ω(-k) = ω(k)
            distinct, copies = np.unique(np.abs(k[here]) @ [1, 1j], return_inverse=True)
            weights = k_weights(np.column_stack([distinct.real, distinct.imag]))
            # Both quadrants give upper bounds on their border, so the lower is the better.
            squares[here] = np.minimum(
                squares[here], lowest_eigenvalues(terms, weights, count)[copies]
            )
        squares[~k.any(axis=1), 0] = 0
        return squares / self._mean


def frequencies(cell: Array, k: ArrayLike) -> Floats:
    """The ten lowest TM frequencies (points, 10) of a cell; see `BandStructure.frequencies`."""
    return BandStructure(cell).frequencies(k)


def centred_grid(points: int, spacing: float) -> Floats:
    """The half of a square k grid about Γ that time reversal leaves: ((points² + 1) // 2, 2)."""
    k = (np.indices((points, points)).reshape(2, -1).T - (points - 1) / 2) * spacing
    return k[len(k) // 2 :]


PAPER_GRID = centred_grid(25, 1 / 25)
"""The 313 k points of the paper. They stop short of the zone's edge."""
