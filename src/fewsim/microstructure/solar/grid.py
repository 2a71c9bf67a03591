"""Finite volumes on the pixels of a film that lies between two electrodes."""

import math
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fewsim.arrays import Array, Floats
from fewsim.microstructure.solar.checkerboard import Checkerboard

CONVENTION = (
    "0 is the donor and 1 the acceptor; the first row (axis 0) touches the cathode and the last "
    "the anode; closed sides"
)
WIDEST_BAND_2D = 400
"""Beyond this many pixels a side, a sparse factorisation is faster than a banded one."""
MAX_BAND_ENTRIES = 2**27
"""Pixels times bandwidth, which takes 512 MiB."""


def face_sides(values: Array, axis: int) -> tuple[Array, Array]:
    """Views of the values before and after each inner face that is normal to `axis`."""
    leading = (slice(None),) * axis
    return values[(*leading, slice(None, -1))], values[(*leading, slice(1, None))]


def with_electrodes(values: Array, cathode: float | Array, anode: float | Array) -> Floats:
    """The values with one more row at each end."""
    padded = np.empty((len(values) + 2, *values.shape[1:]))
    padded[0], padded[1:-1], padded[-1] = cathode, values, anode
    return padded


def around_faces(padded: Array) -> list[tuple[Array, Array]]:
    """Per axis, the values on both sides of each face; axis 0 has the electrodes' faces too."""
    return [face_sides(padded[1:-1] if axis else padded, axis) for axis in range(padded.ndim)]


def face_conductances(coefficient: Floats) -> list[Floats]:
    """Per axis, the two half pixels of each face in series. An electrode has no resistance."""
    resistance = with_electrodes(0.5 / coefficient, 0, 0)
    return [1 / (before + after) for before, after in around_faces(resistance)]


def at_centres(on_faces: list[Floats]) -> Floats:
    """A vector (axes, *shape) on the pixels, from its normal components on their faces."""
    components = []
    for axis, values in enumerate(on_faces):
        walls = [(int(0 < axis == other),) * 2 for other in range(values.ndim)]
        before, after = face_sides(np.pad(values, walls), axis)
        components.append((before + after) / 2)
    return np.stack(components)


def solve_sparse(matrix: sparse.sparray, source: Floats) -> Floats:
    """A direct solve that pivots on the diagonal, for a matrix whose pattern is symmetric."""
    factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    return factors.solve(source)


class Grid:
    """Solves Σ g (u - u_neighbour) + sink · u = source, with u given on the electrodes.

    Pixels are numbered with the longest axis slowest, which keeps the matrix's band narrow.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.size = math.prod(shape)
        self.bandwidth = self.size // max(shape)
        self._order = np.argsort(shape)[::-1]

    def flatten(self, values: Array) -> Array:
        return values.transpose(self._order).ravel()

    def unflatten(self, values: Array) -> Array:
        return values.reshape(np.take(self.shape, self._order)).transpose(np.argsort(self._order))

    def matrix(self, conductances: list[Floats], sink: Floats) -> sparse.dia_array:
        """The symmetric positive definite matrix over the flattened pixels."""
        diagonal, to_next = self._entries(conductances, sink)
        diagonals, stride = {0: diagonal.ravel()}, self.size
        for side, entries in zip(diagonal.shape, to_next, strict=True):
            stride //= side
            if side > 1:
                diagonals[stride] = diagonals[-stride] = entries.ravel()[:-stride]
        return sparse.diags_array(list(diagonals.values()), offsets=list(diagonals))

    def diagonal(self, values: Floats) -> sparse.dia_array:
        return sparse.diags_array(self.flatten(values))

    @cached_property
    def side_matrices(self) -> list[tuple[sparse.csr_array, sparse.csr_array]]:
        """`around_faces` as matrices (faces, pixels), for fields that are 0 on the electrodes."""
        pixels = sparse.eye_array(self.size + 1, self.size, format="csr")
        index = with_electrodes(self.unflatten(np.arange(self.size)), self.size, self.size)
        sides = around_faces(index.astype(np.intp))
        return [(pixels[before.ravel()], pixels[after.ravel()]) for before, after in sides]

    def outflow(self, fluxes: list[Floats]) -> Floats:
        """What leaves each pixel through its faces."""
        faces = zip(fluxes, self.side_matrices, strict=True)
        parts = [(before - after).T @ flux.ravel() for flux, (before, after) in faces]
        return self.unflatten(np.sum(parts, axis=0))

    def solve(
        self,
        conductances: list[Floats],
        sink: Floats,
        source: Floats,
        electrodes: tuple[float, float] = (0, 0),
    ) -> Floats:
        """u on the pixels, by a direct solve. `electrodes` is u on the cathode and the anode."""
        source = source.copy()
        source[0] += conductances[0][0] * electrodes[0]
        source[-1] += conductances[0][-1] * electrodes[1]
        wide = len(self.shape) == 2 and self.bandwidth > WIDEST_BAND_2D
        if wide or self.size * self.bandwidth > MAX_BAND_ENTRIES:
            matrix = self.matrix(conductances, sink)
            return self.unflatten(solve_sparse(matrix, self.flatten(source)))
        diagonal, to_next = self._entries(conductances, sink)
        solution = self._checkerboard.solve(diagonal, to_next, source.transpose(self._order))
        return self.unflatten(solution)

    @cached_property
    def _checkerboard(self) -> Checkerboard:
        return Checkerboard([self.shape[axis] for axis in self._order])

    def _entries(self, conductances: list[Floats], sink: Floats) -> tuple[Floats, list[Floats]]:
        """Each pixel's own entry, and per axis its entry with the next, longest axis first."""
        diagonal = sink.copy()
        diagonal[0] += conductances[0][0]
        diagonal[-1] += conductances[0][-1]
        to_next = []
        for axis in self._order:
            inner = conductances[axis] if axis else conductances[0][1:-1]
            for side in face_sides(diagonal, axis):
                side += inner
            entries = np.zeros(self.shape)
            face_sides(entries, axis)[0][:] = -inner
            to_next.append(entries.transpose(self._order))
        return diagonal.transpose(self._order), to_next
