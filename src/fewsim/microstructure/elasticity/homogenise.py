"""Periodic homogenisation: u = mean strain·x + periodic part, at the least elastic energy."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from fewsim.arrays import Array, Floats
from fewsim.errors import SimulationError
from fewsim.microstructure.elasticity import element
from fewsim.microstructure.elasticity.green import Green
from fewsim.microstructure.elasticity.mesh import Mesh

ROUNDING = 1e-15
EIGENVALUE_MARGIN = 0.99
"""Keeps the bound on the spectrum true under the preconditioner's rounding."""


@functools.lru_cache(maxsize=1)
def _set_up(shape: tuple[int, ...], order: int, lame: float) -> tuple[Mesh, Green]:
    return Mesh(shape, order), Green(shape, order, lame)


class UnitCell:
    """A periodic structure of isotropic phases, with one element per pixel.

    Args:
        phases: Phase numbers on a 2D or 3D grid.
        lame: λ of each phase.
        shear: μ of each phase.
        order: The elements' polynomial order, 1 or 2.
    """

    def __init__(self, phases: Array, lame: Floats, shear: Floats, order: int) -> None:
        self._order, self._size = order, phases.size
        # The inner loops run along the last axis, so that is made the longest.
        self._axes = sorted(range(phases.ndim), key=phases.shape.__getitem__)
        phases = np.ascontiguousarray(phases.transpose(self._axes))
        bulk = lame + 2 * shear / phases.ndim
        # The reference material for which the preconditioned spectrum is narrowest.
        reference_bulk = math.sqrt(bulk.min() / shear.min() * bulk.max() / shear.max())
        reference_lame = reference_bulk - 2 / phases.ndim
        self._mesh, self._green = _set_up(phases.shape, order, reference_lame)
        present = np.bincount(phases.ravel(), minlength=len(shear)) > 0
        softest = np.minimum(bulk / reference_bulk, shear)[present].min()
        self._least_eigenvalue = EIGENVALUE_MARGIN * float(softest)

        reference = self._mesh.shear_matrix + reference_lame * self._mesh.lame_matrix
        self._terms = [(reference, shear[phases])]
        excess = lame - reference_lame * shear
        if np.any(np.abs(excess) > 10 * ROUNDING * (bulk + shear)):  # unequal Poisson ratios
            self._terms.append((self._mesh.lame_matrix, excess[phases]))

    def stiffness(self, indices: Sequence[int], tolerance: float, max_iterations: int) -> Floats:
        """The effective stiffness (k, k) between these Voigt indices.

        Each entry is within tolerance·√(C_ii·C_jj) of the exact finite-element value.

        Raises:
            SimulationError: If that takes more than `max_iterations`.
        """
        strains = np.array([element.unit_strain(self._axes, self._order, i) for i in indices])
        mean_matrix = sum(matrix * weights.sum() for matrix, weights in self._terms)
        voigt = strains @ mean_matrix @ strains.T
        work, gram = np.empty_like(voigt), np.empty_like(voigt)  # b_i·u_j and u_i·K·u_j
        loads, fields = [], []
        for j, strain in enumerate(strains):
            field = np.zeros(self._mesh.field_shape)
            load = self._forces(field, -strain, np.empty_like(field))
            residual = load.copy()
            self._relax(field, residual, voigt[j, j], tolerance, max_iterations)
            loads.append(load)
            fields.append(field)
            for i in range(j + 1):
                work[i, j], work[j, i] = np.vdot(loads[i], field), np.vdot(load, fields[i])
                gram[i, j] = gram[j, i] = work[j, i] - np.vdot(fields[i], residual)
        energy = voigt - work - work.T + gram
        if len(strains) > 1:
            # The least energy over all mixtures of the fields obeys the Voigt bound as a matrix.
            unbalanced = work - gram
            energy -= unbalanced @ np.linalg.pinv(gram, 100 * ROUNDING) @ unbalanced.T
        return energy / self._size

    def _forces(self, field: Floats, offset: Floats, forces: Floats) -> Floats:
        forces.fill(0)
        for matrix, weights in self._terms:
            self._mesh.add_forces(forces, matrix, weights, field, offset)
        return forces

    def _relax(
        self, field: Floats, residual: Floats, voigt: float, tolerance: float, max_iterations: int
    ) -> None:
        """Preconditioned conjugate gradients in place, from a zero field with energy `voigt`.

        A small residual says little when one phase is far softer. So this stops on the
        Gauss-Radau upper bound of the energy's error, which needs only the least eigenvalue.
        """
        no_strain = np.zeros(len(self._mesh.lame_matrix))
        direction, work = np.empty_like(field), np.empty_like(field)
        self._green.apply(residual, direction)
        norm = float(np.vdot(residual, direction))
        gain, radau = 0.0, 1 / self._least_eigenvalue
        for iteration in range(max_iterations + 1):
            error = radau * norm
            # Relative to the gain too, so that a slight contrast is still resolved.
            if error <= max(tolerance * min(voigt - gain - error, gain), ROUNDING * voigt):
                return
            if iteration == max_iterations:
                break
            step = norm / float(np.vdot(direction, self._forces(direction, no_strain, work)))
            gain += step * norm
            _advance(field.ravel(), residual.ravel(), direction.ravel(), work.ravel(), step)
            self._green.apply(residual, work)
            previous_norm, norm = norm, float(np.vdot(residual, work))
            ratio = norm / previous_norm
            _turn(direction.ravel(), work.ravel(), ratio)
            slack = radau - step
            if slack > 0:
                radau = slack / (self._least_eigenvalue * slack + ratio)
            else:  # rounding has spoilt the recurrence; the plain bound always holds
                radau = 1 / self._least_eigenvalue
        raise SimulationError(
            f"the elastic solver did not converge in {max_iterations} iterations: "
            "raise max_iterations, or lower the contrast between the phases"
        )


@njit(cache=True, fastmath=True)
def _advance(
    field: Floats, residual: Floats, direction: Floats, forces: Floats, step: float
) -> None:
    for k in range(len(field)):
        field[k] += step * direction[k]
        residual[k] -= step * forces[k]


@njit(cache=True, fastmath=True)
def _turn(direction: Floats, response: Floats, ratio: float) -> None:
    for k in range(len(direction)):
        direction[k] = response[k] + ratio * direction[k]
