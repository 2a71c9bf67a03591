"""The stiffness operator of a periodic grid with one element per pixel, never assembled.

A pixel owns the nodes that are not on its far faces. A field has the shape (m, *grid), with a
plane for each of a pixel's m = dimension·order^dimension unknowns.
"""

import math

import numpy as np
from numba import njit

from fewsim.arrays import Array, Floats
from fewsim.microstructure.elasticity import element

ELEMENTS_PER_BATCH = 256
"""Enough for an efficient matrix product, and few enough to stay in the processor's cache."""


class Mesh:
    """Where each element finds its unknowns in a field.

    Attributes:
        field_shape: (m, *grid).
        lame_matrix: The element matrix for λ = 1, μ = 0.
        shear_matrix: The element matrix for λ = 0, μ = 1.
    """

    def __init__(self, shape: tuple[int, ...], order: int) -> None:
        dimension = len(shape)
        self.field_shape = (dimension * order**dimension, *shape)
        integrals = [element.line_integrals(order)] * dimension
        self.lame_matrix = element.stiffness(integrals, 1, 0)
        self.shear_matrix = element.stiffness(integrals, 0, 1)

        component, node = element.unknowns(dimension, order + 1)
        shift, own_node = np.divmod(node, order)
        plane = np.ravel_multi_index((component, *own_node), [dimension] + [order] * dimension)
        # A line runs along the last axis. Each line of elements reads one line per unknown.
        position = np.indices(shape[:-1]).reshape(dimension - 1, -1, 1) + shift[:-1, None]
        line = np.ravel_multi_index(tuple(position), shape[:-1], mode="wrap")
        self._lines = plane * math.prod(shape[:-1]) + line
        self._shifts = shift[-1]
        # Displacements are taken relative to the element's first corner, or the rounding of a
        # stiff grain's translation would swamp the energy of a very soft phase.
        self._corners = component * (order + 1) ** dimension

    def add_forces(
        self, forces: Floats, matrix: Floats, weights: Floats, field: Floats, offset: Floats
    ) -> None:
        """Add weight·matrix·(field + offset) of each element to its nodes' `forces`.

        Args:
            forces: A field, changed in place.
            matrix: An element matrix (k, k).
            weights: Its factor in each pixel (*grid).
            field: The periodic displacement.
            offset: A displacement (k,) added within every element: the mean strain's.
        """
        forces, weights, field = (a.reshape(-1, a.shape[-1]) for a in (forces, weights, field))
        _add_forces(
            forces, matrix, weights, field, offset, self._lines, self._shifts, self._corners
        )


@njit(cache=True)
def _add_forces(
    forces: Floats,
    matrix: Floats,
    weights: Floats,
    field: Floats,
    offset: Floats,
    lines: Array,
    shifts: Array,
    corners: Array,
) -> None:
    n_lines, length = weights.shape
    batch = min(n_lines, max(1, ELEMENTS_PER_BATCH // length))
    gathered = np.zeros((len(matrix), batch, length))
    product = np.empty_like(gathered)
    last = length - 1
    for first in range(0, n_lines, batch):
        count = min(batch, n_lines - first)
        for unknown in range(len(matrix)):
            constant = offset[unknown]
            for slot in range(count):
                here = first + slot
                line, corner = lines[here, unknown], lines[here, corners[unknown]]
                if shifts[unknown]:
                    for k in range(last):
                        relative = field[line, k + 1] - field[corner, k]
                        gathered[unknown, slot, k] = weights[here, k] * (relative + constant)
                    relative = field[line, 0] - field[corner, last]
                    gathered[unknown, slot, last] = weights[here, last] * (relative + constant)
                else:
                    for k in range(length):
                        relative = field[line, k] - field[corner, k]
                        gathered[unknown, slot, k] = weights[here, k] * (relative + constant)
        np.dot(matrix, gathered.reshape(len(matrix), -1), product.reshape(len(matrix), -1))
        for unknown in range(len(matrix)):
            for slot in range(count):
                line = lines[first + slot, unknown]
                if shifts[unknown]:
                    for k in range(last):
                        forces[line, k + 1] += product[unknown, slot, k]
                    forces[line, 0] += product[unknown, slot, last]
                else:
                    for k in range(length):
                        forces[line, k] += product[unknown, slot, k]
