"""A few numbers that govern a composite's stiffness: slice bounds and the spectrum's shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter

from fewsim import options
from fewsim.arrays import Array, Floats
from fewsim.learning.contracts import StructureFeaturiser
from fewsim.microstructure.phases import phase_indices

SMOOTHING_WIDTHS = (3, 9)
"""In pixels, across the load."""


@dataclass(kw_only=True)
class Spectral(StructureFeaturiser):
    """Features of a periodic 2D or 3D composite for a load along array axis 0.

    With E the modulus of each pixel, k a wave vector in cycles per pixel and θ its angle to the
    load, they are the share of the stiffest phase; the means of cos 2θ, cos 4θ and log|k| under
    E's normalised power spectrum; and the logarithms of slice estimates of the stiffness. The
    upper one averages E across the load and then harmonically along it. The lower ones take the
    other order, after smoothing E across the load over 1, 3 and 9 pixels.

    Attributes:
        youngs_moduli: Of phase 0, 1, ...; only their ratios matter.
    """

    revision: ClassVar[int | None] = 1
    youngs_moduli: Sequence[float] = (120.0, 2.4)

    def __post_init__(self) -> None:
        for modulus in options.items("features.youngs_moduli", self.youngs_moduli, 2):
            options.number("each of features.youngs_moduli", modulus, above=0)

    def reading(self) -> str:
        moduli = ", ".join(f"phase {i}: {e:g}" for i, e in enumerate(self.youngs_moduli))
        return f"Moduli {moduli}; periodic, with the load along array axis 0."

    def columns(self) -> list[str]:
        spectrum = ["cos_2theta", "cos_4theta", "log_wavenumber"]
        lower = [f"log_lower_{width}" for width in (1, *SMOOTHING_WIDTHS)]
        return ["stiff_fraction", *spectrum, "log_upper", *lower]

    def describe(self, structure: Array) -> Floats:
        moduli = np.array(self.youngs_moduli) / max(self.youngs_moduli)
        modulus = moduli[phase_indices(structure, len(moduli))]
        across = tuple(range(1, modulus.ndim))
        smoothed = [uniform_filter(modulus, w, mode="wrap", axes=across) for w in SMOOTHING_WIDTHS]
        upper = _harmonic_along_load(modulus.mean(axis=across))
        lower = [_harmonic_along_load(field).mean() for field in (modulus, *smoothed)]
        return np.array(
            [np.mean(modulus == 1), *_spectrum_means(modulus), *np.log([upper, *lower])]
        )


def _harmonic_along_load(field: Floats) -> Floats:
    return 1 / np.mean(1 / field, axis=0)


def _spectrum_means(field: Floats) -> Floats:
    """A uniform field has no spectrum, and gets the means of a flat one."""
    kernels = _spectrum_kernels(field.shape)
    uniform = np.ptp(field) == 0
    power = np.ones(kernels.shape[1]) if uniform else np.abs(fft.rfftn(field).ravel()) ** 2
    total, *sums = kernels @ power
    return np.array(sums) / (total or 1.0)


@lru_cache(maxsize=2)
def _spectrum_kernels(shape: tuple[int, ...]) -> Floats:
    """1, cos 2θ, cos 4θ and log|k| on the half spectrum, times how often each k stands in all."""
    axes = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    k = np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(shape), -1)
    squared = (k**2).sum(axis=0)
    count = np.where((k[-1] == 0) | (k[-1] == 0.5), 1.0, 2.0)
    count[0], squared[0] = 0.0, 1.0
    cos_2theta = 2 * k[0] ** 2 / squared - 1
    return count * [np.ones_like(count), cos_2theta, 2 * cos_2theta**2 - 1, np.log(squared) / 2]
