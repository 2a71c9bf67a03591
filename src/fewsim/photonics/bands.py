"""TM bands by reduced Bloch modes."""

import numpy as np
import scipy.linalg

from fewsim.arrays import Array, Floats


def frequencies(cell: Array, k: Floats) -> Floats:
    """The ten lowest frequencies (points, 10), in 2πc/a, at wave vectors (points, 2) in 2π/a."""
    size = len(cell)
    orders = np.fft.fftfreq(size, 1 / size).astype(int)
    waves = np.stack(np.meshgrid(orders, orders, indexing="ij"), -1).reshape(-1, 2)
    waves = waves[(waves**2).sum(1) <= 26]
    steps = waves[:, None] - waves
    mass = (np.fft.fft2(cell.astype(float)) / size**2)[steps[..., 0], steps[..., 1]]
    anchors = [(0, 0), (0.5, 0), (0, 0.5), (0, -0.5), (0.5, 0.5), (0.5, -0.5)]
    modes = [scipy.linalg.eigh(np.diag(((waves + a) ** 2).sum(1)), mass)[1] for a in anchors]
    basis = np.hstack([mode[:, :14] for mode in modes])
    weights, mix = np.linalg.eigh(basis.conj().T @ mass @ basis)
    basis = basis @ mix[:, -36:] / np.sqrt(weights[-36:])
    k = k - np.round(k)
    k = np.where(k[:, :1] < 0, -k, k)
    x, y = waves.T
    a, bx, by, c = (basis.conj().T * w @ basis for w in (x * x + y * y, 2 * x, 2 * y, 1))
    kx, ky = k.T[:, :, None, None]
    squares = np.linalg.eigvalsh(a + kx * bx + ky * by + (kx**2 + ky**2) * c)[:, :10]
    return np.sqrt(squares.clip(0))
