"""The isotropic Lagrange element on a unit square or cube, as a product of 1D elements.

Its unknowns are ordered by displacement component, then by node with the last axis fastest.
"""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import Polynomial

from fewsim.arrays import Array, Floats

VOIGT_AXES = {
    2: {1: (0, 0), 2: (1, 1), 6: (0, 1)},
    3: {1: (0, 0), 2: (1, 1), 3: (2, 2), 4: (1, 2), 5: (0, 2), 6: (0, 1)},
}
"""For each dimension, the pair of axes that each Voigt index stands for."""


@functools.cache
def line_integrals(order: int) -> Floats:
    """[i, j, a, b] = ∫ N_a^(i) N_b^(j) dx on [0, 1], for the derivatives i, j of order 0 or 1."""
    nodes = np.linspace(0, 1, order + 1)
    shapes = [Polynomial(column) for column in np.linalg.inv(np.vander(nodes, increasing=True)).T]
    integrals = np.empty((2, 2, order + 1, order + 1))
    for i, j, a, b in np.ndindex(integrals.shape):
        integrals[i, j, a, b] = (shapes[a].deriv(i) * shapes[b].deriv(j)).integ()(1.0)
    return integrals


def stiffness(integrals: Sequence[Array], lame: float, shear: float) -> Array:
    """The matrices (..., m, m) of ∫ λ div v div u + 2μ ε(v):ε(u).

    Args:
        integrals: For each axis, (2, 2, ..., a, a): the `line_integrals`, or their Fourier symbols.
        lame: λ.
        shear: μ.
    """
    axes = range(len(integrals))

    def gradients(i: int, j: int) -> Array:
        factors = [line[int(axis == i), int(axis == j)] for axis, line in enumerate(integrals)]
        return functools.reduce(_kronecker, factors).real

    products = [[gradients(i, j) for j in axes] for i in axes]
    laplacian = sum(products[i][i] for i in axes)
    return np.block(
        [
            [lame * products[i][j] + shear * (products[j][i] + (i == j) * laplacian) for j in axes]
            for i in axes
        ]
    )


def unknowns(dimension: int, nodes_per_axis: int) -> tuple[Array, Array]:
    """The component (m,) and the node (dimension, m) of each unknown."""
    indices = np.indices([dimension] + [nodes_per_axis] * dimension).reshape(dimension + 1, -1)
    return indices[0], indices[1:]


def unit_strain(axes: Sequence[int], order: int, voigt_index: int) -> Floats:
    """The element's unknowns (m,) under a unit strain; shear strains are engineering ones.

    The element's axis i is axis `axes[i]` of the structure.
    """
    along, across = map(axes.index, VOIGT_AXES[len(axes)][voigt_index])
    component, node = unknowns(len(axes), order + 1)
    return (component == along) * node[across] / order


def _kronecker(left: Array, right: Array) -> Array:
    product = left[..., :, None, :, None] * right[..., None, :, None, :]
    size = left.shape[-1] * right.shape[-1]
    return product.reshape(*product.shape[:-4], size, size)
