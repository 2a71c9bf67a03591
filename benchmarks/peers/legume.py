"""TM bands from legume."""

import legume
import numpy as np

from peers import Settings

GMAX = 4


def settings(cells: np.ndarray, k: np.ndarray) -> Settings:
    bands(cells[0], k[:2])
    yield "legume", lambda: [bands(cell, k) for cell in cells]


def bands(cell: np.ndarray, k: np.ndarray) -> np.ndarray:
    """legume's plane-wave expansion, with the grid's FFT as the layer's Fourier transform."""
    spectrum = np.fft.fft2(cell.astype(float)) / cell.size

    class PixelLayer(legume.ShapesLayer):
        def compute_ft(self, gvec: np.ndarray) -> np.ndarray:
            x, y = np.round(gvec / (2 * np.pi)).astype(int)
            return spectrum[x, y]

    expansion = legume.PlaneWaveExp(PixelLayer(legume.Lattice("square")), gmax=GMAX)
    expansion.run(kpoints=2 * np.pi * k.T, pol="tm", numeig=10)
    return np.array(expansion.freqs)
