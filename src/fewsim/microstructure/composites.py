"""Two-phase composites, cut from periodic random fields."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewsim import options
from fewsim.arrays import Array, Floats
from fewsim.learning.contracts import Generator
from fewsim.learning.pool import Pool
from fewsim.parallel import parallel_map


def composite(noise: Floats, grain_sizes: Sequence[int], stiff_fraction: float) -> Array:
    """Blur the noise periodically, and make its lowest `stiff_fraction` phase 0, the rest 1.

    On an axis with grain size g, the kernel is g taps of a Gaussian with deviation g/2π pixels,
    placed as in PyMKS's `generate_multiphase`.
    """
    field = noise
    for axis, (length, grain) in enumerate(zip(noise.shape, grain_sizes, strict=True)):
        taps = np.arange(grain)
        offsets = taps + (length - grain + 1) // 2 - length // 2
        weights = np.exp(-2 * np.pi**2 * ((taps - grain // 2) / grain) ** 2)
        kernel = np.bincount(offsets % length, weights, minlength=length)
        waves = np.fft.rfft(np.moveaxis(field, axis, -1)) * np.fft.rfft(kernel)
        field = np.moveaxis(np.fft.irfft(waves, length), -1, axis)
    return (field > np.quantile(field, stiff_fraction, method="nearest")).astype(np.uint8)


@dataclass(kw_only=True)
class Composites(Generator):
    """Equiaxed to lamellar composites. Structure i depends only on the seed and on i.

    Attributes:
        shape: The grid, with two or three axes.
        grain_size: The range, ends included, from which each axis draws its grain size in pixels.
        stiff_fraction: The range from which the share of phase 0 is drawn.
    """

    revision: ClassVar[int | None] = 1

    shape: Sequence[int] = (51, 51)
    grain_size: Sequence[int] = (2, 19)
    stiff_fraction: Sequence[float] = (0.2, 0.8)

    def __post_init__(self) -> None:
        self.shape = [
            options.whole_number("each entry of shape", size, 1)
            for size in options.items("shape", self.shape, 2, 3)
        ]
        self.grain_size = sorted(
            options.whole_number("each end of grain_size", size, 1)
            for size in options.items("grain_size", self.grain_size, 2, 2)
        )
        self.stiff_fraction = sorted(
            options.number("each end of stiff_fraction", fraction, above=0, below=1)
            for fraction in options.items("stiff_fraction", self.stiff_fraction, 2, 2)
        )

    def reading(self) -> str:
        return "0 is the stiff phase and 1 the soft one; periodic on every axis"

    def generate(self, n: int, seed: int) -> Pool:
        n, seed = options.whole_number("n", n, 0), options.whole_number("seed", seed, 0)
        drawn = parallel_map(functools.partial(self._draw, seed), range(n), "Generating")
        return Pool.numbered(np.fromiter(drawn, (np.uint8, tuple(self.shape)), n))

    def _draw(self, seed: int, index: int) -> Array:
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))
        finest, coarsest = self.grain_size
        grain_sizes = rng.integers(finest, coarsest, len(self.shape), endpoint=True).tolist()
        least, most = self.stiff_fraction
        stiff_fraction = rng.uniform(least, most)
        return composite(rng.random(self.shape), grain_sizes, stiff_fraction)
