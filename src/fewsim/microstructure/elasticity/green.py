"""The inverse stiffness of a uniform material on a periodic grid, by Fourier transforms.

The operator has one m × m block per wave vector. The element is mirror-symmetric, so with each
node's phase taken at its true position, and a quarter turn for the component along the axis, the
blocks are real, and the sines and cosines of each axis share them.
"""

import math

import numpy as np
import scipy.fft
from numba import njit

from fewsim.arrays import Array, Floats
from fewsim.microstructure.elasticity import element

LONGEST_DENSE_AXIS, LONGEST_DENSE_SMOOTH_AXIS = 256, 80
"""A matrix product beats the FFT up to the first length, or the second if its factors are small."""
SINGLE_PRECISION_CONDITION = 2e4
"""Blocks that are conditioned worse than this need double precision. The transforms need it only
beyond the square of this, because their rounding enters the energy squared."""
WAVES_PER_BATCH = 512


class Green:
    """Maps a field of forces to the displacement of a material with λ = `lame` and μ = 1."""

    def __init__(self, shape: tuple[int, ...], order: int, lame: float) -> None:
        dimension = len(shape)
        anisotropy = max(lame + 2, 1 / (lame + 2 / dimension))
        condition = anisotropy * (order * max(shape) / (2 * math.pi)) ** 2
        block_dtype = np.float32 if condition < SINGLE_PRECISION_CONDITION else np.float64
        self._dtype = np.float32 if condition < SINGLE_PRECISION_CONDITION**2 else np.float64
        self._transforms = [
            [
                _AxisTransform(shape[axis], node[axis] / order, axis == component, self._dtype)
                for axis in range(dimension)
            ]
            for component, *node in np.ndindex(dimension, *[order] * dimension)
        ]
        self._blocks = _inverse_blocks(shape, order, lame, block_dtype)
        waves = [size // 2 + 1 for size in shape[:-1]]
        # The lines of a spectrum (sine or cosine on each leading axis) that share their blocks.
        lines = np.arange(math.prod(waves) * 2 ** len(waves))
        lines = lines.reshape([size for count in waves for size in (count, 2)])
        lines = lines.transpose(*range(0, lines.ndim, 2), *range(1, lines.ndim, 2))
        self._lines = np.ascontiguousarray(lines.reshape(math.prod(waves), -1))

    def apply(self, forces: Floats, displacement: Floats) -> None:
        """Write the response to `forces` (m, *grid) into `displacement`."""
        spectrum = np.empty((len(forces), self._lines.size, self._blocks.shape[-1]), self._dtype)
        for plane, transforms in enumerate(self._transforms):
            values = forces[plane].astype(self._dtype, copy=False)
            for transform in transforms:
                values = transform.forward(values)
            spectrum[plane] = values.reshape(spectrum.shape[1:])
        _multiply_blocks(spectrum, self._blocks, self._lines)
        for plane, transforms in enumerate(self._transforms):
            values = spectrum[plane]
            for transform in reversed(transforms):
                values = transform.backward(values)
            displacement[plane] = values.reshape(forces.shape[1:])


class _AxisTransform:
    """The real Fourier transform of nodes at j + `position`, along one axis."""

    def __init__(self, length: int, position: float, quarter_turn: bool, dtype: type) -> None:
        self._length = length
        self._phase = np.exp(-1j * _wave_numbers(length) * position) * (1j if quarter_turn else 1)
        self._phase = self._phase.astype(np.result_type(dtype, np.complex64))
        self._dense: tuple[Array, Array] | None = None
        smooth = scipy.fft.next_fast_len(length) == length
        if length <= (LONGEST_DENSE_SMOOTH_AXIS if smooth else LONGEST_DENSE_AXIS):
            forward = self.forward(np.eye(length, dtype=dtype))
            backward = self.backward(np.eye(2 * len(self._phase), dtype=dtype))
            self._dense = forward, backward

    def forward(self, values: Array) -> Array:
        """(length, rest) to (rest, 2·waves): transform the first axis, and make it the last."""
        lines = values.reshape(self._length, -1).T
        if self._dense:
            return lines.dot(self._dense[0])
        waves = np.ascontiguousarray(scipy.fft.rfft(lines))
        waves *= self._phase
        return waves.view(values.dtype)

    def backward(self, values: Array) -> Array:
        """The inverse of `forward`. It may overwrite the values."""
        lines = values.reshape(-1, 2 * len(self._phase))
        if self._dense:
            return self._dense[1].dot(lines.T)
        waves = lines.view(self._phase.dtype)
        waves *= self._phase.conj()
        return scipy.fft.irfft(waves.T, self._length, axis=0)


def _wave_numbers(length: int) -> Floats:
    return 2 * np.pi * np.arange(length // 2 + 1) / length


def _line_symbols(length: int, order: int) -> Array:
    """The 1D integrals (2, 2, waves, order, order) between the waves on a pixel's own nodes."""
    node = np.arange(order + 1)
    waves = np.exp(1j * np.outer(_wave_numbers(length), node / order))
    basis = waves[:, :, None] * np.eye(order)[node % order]
    return np.einsum("kap,ijab,kbq->ijkpq", basis.conj(), element.line_integrals(order), basis)


def _inverse_blocks(shape: tuple[int, ...], order: int, lame: float, dtype: type) -> Array:
    """(leading waves, m, m, 2·last waves): the last axis has each block for cosine and sine."""
    *leading, last = (_line_symbols(length, order) for length in shape)
    leading_waves = np.indices([line.shape[2] for line in leading]).reshape(len(leading), -1)
    nodes = order ** len(shape)
    translation = np.kron(np.eye(len(shape)), np.full((nodes, nodes), 1 / nodes))
    blocks: Array = np.empty((leading_waves.shape[1], *translation.shape, last.shape[2], 2), dtype)
    batch = max(1, WAVES_PER_BATCH // last.shape[2])
    for first in range(0, len(blocks), batch):
        chosen = leading_waves[:, first : first + batch]
        symbols = [line[:, :, waves, None] for line, waves in zip(leading, chosen, strict=True)]
        stiffness = element.stiffness([*symbols, last], lame, 1)
        if first == 0:  # translations cost no energy: invert without them
            stiffness[0, 0] += translation
        inverse = np.linalg.inv(stiffness)
        if first == 0:
            inverse[0, 0] -= translation
        blocks[first : first + batch, ..., 0] = np.moveaxis(inverse, 1, -1)
        blocks[first : first + batch, ..., 1] = blocks[first : first + batch, ..., 0]
    return blocks.reshape(*blocks.shape[:3], -1)


@njit(cache=True, fastmath=True)
def _multiply_blocks(spectrum: Array, blocks: Array, lines: Array) -> None:
    size, _, length = spectrum.shape
    product = np.empty((size, length), blocks.dtype)
    for wave in range(len(lines)):
        for line in lines[wave]:
            for i in range(size):
                for k in range(length):
                    product[i, k] = blocks[wave, i, 0, k] * spectrum[0, line, k]
                for j in range(1, size):
                    for k in range(length):
                        product[i, k] += blocks[wave, i, j, k] * spectrum[j, line, k]
            for i in range(size):
                for k in range(length):
                    spectrum[i, line, k] = product[i, k]
