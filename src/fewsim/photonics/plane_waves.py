"""The TM wave equation |k + G|²·E_G = ω²·Σ ε(G - G')·E_G' on a cell's plane waves."""

import numpy as np
import scipy.fft

from fewsim.arrays import Array, Floats, Rows
from fewsim.errors import SimulationError

COARSEST_GRID = 16
"""A coarser grid has too few waves for ten bands, so its pixels are split."""
SPLIT_GRID = 32
WAVES_PER_SIDE = (16, 20, 24, 28, 32, 40, 48, 64, 96, 128, 192, 256, 384, 512)
CUTOFF_TOLERANCE = 4e-6
"""The largest Σ |ε_G|² / |G|² over the waves left out. It shifts ω² by about ten times as much."""
SINGLE_PRECISION_CONTRAST = 2000


class PlaneWaves:
    """A square set of plane waves, centred for 0 <= kx, ky <= 1/2, and ε acting on them.

    A field is a row of coefficients. With all the grid's waves this is MPB's problem at
    `mesh_size=1`; the finest are left out where ε has next to nothing to excite them.

    Attributes:
        vectors: The reciprocal lattice vectors G (waves, 2), in 2π/a.
        origin: The position of G = 0.
        peak: The largest permittivity.
        dtype: The type of a field: single precision unless the contrast is high.
    """

    def __init__(self, cell: Floats) -> None:
        """`cell` is a permittivity (m, m) with mean 1."""
        self.peak = cell.max()
        single = self.peak <= SINGLE_PRECISION_CONTRAST * cell.min()
        self.dtype = np.dtype(np.complex64 if single else np.complex128)
        if len(cell) < COARSEST_GRID:
            parts = -(-SPLIT_GRID // len(cell))
            cell = cell.repeat(parts, axis=0).repeat(parts, axis=1)
        spectrum = scipy.fft.fft2(cell, norm="forward")
        self._side = _waves_per_side(spectrum)
        if len(cell) > 2 * self._side:  # no difference of two kept waves reaches further
            kept = np.r_[: self._side, -self._side : 0]
            spectrum = spectrum[np.ix_(kept, kept)]
            cell = scipy.fft.ifft2(spectrum, norm="forward").real
        self._spectrum, self._permittivity = spectrum, cell.astype(self.dtype)
        orders = np.indices((self._side, self._side), dtype=self._permittivity.real.dtype)
        self.vectors = orders.reshape(2, -1).T - self._side // 2
        self.origin = self._side // 2 * (self._side + 1)

    def kinetic(self, k: Floats) -> Array:
        """|k + G|² (..., waves) for k (..., 2)."""
        k, (x, y) = k.astype(self.vectors.dtype), self.vectors.T
        return (k[..., :1] + x) ** 2 + (k[..., 1:] + y) ** 2

    def coupling(self, waves: Rows) -> Array:
        """The matrix ε(G - G') among a few waves."""
        x, y = self.vectors[waves].T.astype(np.intp)
        grid = len(self._spectrum)
        return self._spectrum[(x[:, None] - x) % grid, (y[:, None] - y) % grid]

    def times_permittivity(self, fields: Array) -> Array:
        """ε·E for fields (n, waves)."""
        side, grid = self._side, len(self._permittivity)
        values = scipy.fft.ifft(fields.reshape(-1, side, side), grid, axis=2)
        values = scipy.fft.ifft(values, grid, axis=1, overwrite_x=True)
        values *= self._permittivity
        values = scipy.fft.fft(values, axis=1, overwrite_x=True)[:, :side]
        return scipy.fft.fft(values, axis=2, overwrite_x=True)[..., :side].reshape(fields.shape)

    def mirrored(self, fields: Array, ky: Floats) -> Array:
        """Modes at ky (n,) = 0 or 1/2 as modes of `cell[:, -j]` at the same k: Gy → -Gy - 2·ky."""
        grids = fields.reshape(-1, self._side, self._side)
        images = np.empty_like(grids)
        for edge in (0, 1):
            sources = (self._side // 2 * 2 - edge - np.arange(self._side)) % self._side
            images[2 * ky == edge] = grids[2 * ky == edge][..., sources]
        return images.reshape(fields.shape)


def _waves_per_side(spectrum: Array) -> int:
    grid = len(spectrum)
    orders = np.minimum(np.arange(grid), np.arange(grid, 0, -1))
    shifts = np.abs(spectrum) ** 2 / np.maximum(np.add.outer(orders**2, orders**2), 1)
    by_ring = np.bincount(np.maximum.outer(orders, orders).ravel(), shifts.ravel())
    for side in WAVES_PER_SIDE:
        if side >= grid or by_ring[side // 2 :].sum() < CUTOFF_TOLERANCE:
            return min(side, grid)
    raise SimulationError(f"the cell's finest features need more than {side}² plane waves")
