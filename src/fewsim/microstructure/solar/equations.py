"""The steady equations of potential ψ, electrons n, holes p and excitons X in one film.

    ∇·(ε∇ψ) = q (n - p)
    -∇·(μn (Vt ∇n - n ∇ψ)) = -∇·(μp (Vt ∇p + p ∇ψ)) = kd X - R
    -∇·(μx Vt ∇X) + (1/τx + kd) X = G + R,   R = γ (n p - ni²)

Fluxes are Scharfetter-Gummel's. In the Slotboom variables u = n e^(-ψ/Vt) / ni and
v = p e^(ψ/Vt) / ni, each equation alone is symmetric and positive definite, and its solution
positive. A state is the array (3, *shape) of ψ / Vt, ln u and ln v.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.constants import e as CHARGE
from scipy.special import exprel

from fewsim.arrays import Array, Floats
from fewsim.microstructure.solar.cell import Cell, Film
from fewsim.microstructure.solar.grid import (
    Grid,
    around_faces,
    at_centres,
    face_conductances,
    solve_sparse,
    with_electrodes,
)

ELECTRONS, HOLES = 1, -1
"""The sign of ψ in a carrier's Boltzmann factor."""
LONGEST_STEP = 3.0
"""The most that a Newton step changes ψ, in Vt."""


@dataclass(frozen=True)
class Carrier:
    """Electrons or holes in a given potential. Lists are per axis, on the faces.

    Attributes:
        slotboom: u or v.
        conductances: The flux per difference of `slotboom`.
        fluxes: Towards higher indices, per m³ of a pixel and second.
    """

    slotboom: Floats
    conductances: list[Floats]
    fluxes: list[Floats]


@dataclass(frozen=True)
class Sweep:
    """Excitons, electrons and holes, each solved once with the others held.

    Attributes:
        state: The new state, with the potential of the old one.
        dissociation: kd, in 1/s.
        excitons: X, per m³.
        excited: The part of R, per m³ and second, that the excitons' equation was given.
        unmet: The part of R that the electrons' equation was not given.
    """

    state: Floats
    dissociation: Floats
    excitons: Floats
    electrons: Carrier
    holes: Carrier
    excited: Floats
    unmet: Floats


class Equations:
    """The discrete equations of a film at one voltage, and the steps that solve them."""

    def __init__(self, cell: Cell, acceptor: Array, voltage: float) -> None:
        self.cell, self.film, self.grid = cell, Film(cell, acceptor), Grid(acceptor.shape)
        thermal, film = cell.thermal_voltage, self.film
        self.intrinsic = cell.density_of_states * math.exp(-cell.band_gap / (2 * thermal))
        self.thermal_generation = film.recombination * self.intrinsic**2
        on_cathode = (cell.band_gap - voltage) / (2 * thermal)
        self.electrode_potentials = on_cathode, -on_cathode
        self._half_bias = voltage / (2 * thermal)
        per_area = thermal / film.spacing**2
        self._capacitances = face_conductances(film.permittivity * per_area / CHARGE)
        self._field_per_drop = face_conductances(np.full(acceptor.shape, thermal / film.spacing))
        self._hopping = {
            ELECTRONS: face_conductances(film.electron_mobility * per_area),
            HOLES: face_conductances(film.hole_mobility * per_area),
        }
        if cell.selective_contacts:
            self._hopping[ELECTRONS][0][-1] = self._hopping[HOLES][0][0] = 0
        self._exciton_hopping = face_conductances(
            np.full(acceptor.shape, cell.exciton_mobility * per_area)
        )

    def densities(self, state: Floats) -> tuple[Floats, Floats]:
        """n and p, per m³."""
        psi, log_u, log_v = state
        return self.intrinsic * np.exp(log_u + psi), self.intrinsic * np.exp(log_v - psi)

    def recombination(self, state: Floats) -> Floats:
        """R, per m³ and second."""
        return self.thermal_generation * np.expm1(state[1] + state[2])

    def sweep(self, state: Floats) -> Sweep:
        psi, old_v = state[0], np.exp(state[2])
        dissociation = self.film.dissociation(np.linalg.norm(self._field(psi), axis=0))
        excited = self.recombination(state).clip(min=0)
        excitons = self.grid.solve(
            self._exciton_hopping,
            dissociation + 1 / self.cell.exciton_lifetime,
            self.film.generation + excited,
        )
        thermal = self.thermal_generation
        source = dissociation * excitons + thermal
        electrons = self._carrier(ELECTRONS, psi, thermal * old_v, source)
        holes = self._carrier(HOLES, psi, thermal * electrons.slotboom, source)
        unmet = thermal * electrons.slotboom * (holes.slotboom - old_v)
        state = np.stack([psi, np.log(electrons.slotboom), np.log(holes.slotboom)])
        return Sweep(state, dissociation, excitons, electrons, holes, excited, unmet)

    def poisson_step(self, state: Floats) -> Floats:
        """The state after a damped Newton step of ψ alone, which completes Gummel's iteration."""
        n, p = self.densities(state)
        psi = self.grid.solve(
            self._capacitances, n + p, p - n + (n + p) * state[0], self.electrode_potentials
        )
        return np.stack([state[0] + np.arcsinh(psi - state[0]), state[1], state[2]])

    def coupled_step(self, sweep: Sweep) -> Floats:
        """The state after a damped Newton step of all four fields."""
        grid, state = self.grid, sweep.state
        n, p = self.densities(state)
        faces = zip(self._capacitances, self._around_faces(state[0]), strict=True)
        residuals = [
            grid.outflow([c * (before - after) for c, (before, after) in faces]) + n - p,
            sweep.unmet,
            np.zeros(grid.shape),
            sweep.excited - self.recombination(state).clip(min=0),
        ]
        residual = np.concatenate([grid.flatten(part) for part in residuals])
        steps = np.split(solve_sparse(self.jacobian(sweep), -residual), 4)
        step = np.stack([grid.unflatten(part) for part in steps[:3]])
        psi, log_u, log_v = step / max(1, np.abs(step[0]).max() / LONGEST_STEP)
        # Densities, which drift carries, are nearer to linear than their logarithms.
        log_n, log_p = np.arcsinh(log_u + psi), np.arcsinh(log_v - psi)
        return state + np.stack([psi, log_n - psi, log_p + psi])

    def jacobian(self, sweep: Sweep) -> sparse.coo_array:
        """Of the four equations by ψ / Vt, ln u, ln v and X, on the flattened pixels."""
        grid, diagonal = self.grid, self.grid.diagonal
        psi, (n, p) = sweep.state[0], self.densities(sweep.state)
        u, v, kd = sweep.electrons.slotboom, sweep.holes.slotboom, sweep.dissociation
        thermal = self.thermal_generation
        poisson = grid.matrix(self._capacitances, n + p)
        electrons = grid.matrix(sweep.electrons.conductances, thermal * v) @ diagonal(u)
        holes = grid.matrix(sweep.holes.conductances, thermal * u) @ diagonal(v)
        excitons = grid.matrix(self._exciton_hopping, kd + 1 / self.cell.exciton_lifetime)
        recombining = diagonal(thermal * u * v)
        dissociating = diagonal(sweep.excitons) @ self._dissociation_by_potential(psi)
        electron_drift = self._outflow_by_potential(ELECTRONS, psi, sweep.electrons)
        hole_drift = self._outflow_by_potential(HOLES, psi, sweep.holes)
        return sparse.block_array(
            [
                [poisson, diagonal(n), diagonal(-p), None],
                [electron_drift - dissociating, electrons, recombining, diagonal(-kd)],
                [hole_drift - dissociating, recombining, holes, diagonal(-kd)],
                [dissociating, -recombining, -recombining, excitons],
            ]
        )

    def _around_faces(self, psi: Floats) -> list[tuple[Floats, Floats]]:
        return around_faces(with_electrodes(psi, *self.electrode_potentials))

    def _field(self, psi: Floats) -> Floats:
        """-∇ψ (axes, *shape) in V/m."""
        faces = zip(self._field_per_drop, self._around_faces(psi), strict=True)
        return at_centres([scale * (before - after) for scale, (before, after) in faces])

    def _carrier(self, sign: int, psi: Floats, sink: Floats, source: Floats) -> Carrier:
        conductances = [
            hopping * self.intrinsic * np.exp(sign * before) / exprel(sign * (before - after))
            for hopping, (before, after) in zip(
                self._hopping[sign], self._around_faces(psi), strict=True
            )
        ]
        ends = math.exp(sign * self._half_bias), math.exp(-sign * self._half_bias)
        slotboom = self.grid.solve(conductances, sink, source, ends)
        sides = around_faces(with_electrodes(slotboom, *ends))
        fluxes = [
            g * (before - after) for g, (before, after) in zip(conductances, sides, strict=True)
        ]
        return Carrier(slotboom, conductances, fluxes)

    def _outflow_by_potential(self, sign: int, psi: Floats, carrier: Carrier) -> sparse.csr_array:
        terms = []
        for flux, sides, (before, after) in zip(
            carrier.fluxes, self._around_faces(psi), self.grid.side_matrices, strict=True
        ):
            drop = sign * (sides[0] - sides[1]).ravel()
            drop[np.abs(drop) < 1e-6] = 1e-6  # the next line is 0 / 0 at no drop
            share_after = sparse.diags_array((1 / exprel(-drop) - 1) / drop)
            log_conductance = sign * (before + share_after @ (after - before))
            terms.append((before - after).T @ sparse.diags_array(flux.ravel()) @ log_conductance)
        return sum(terms[1:], terms[0])

    def _dissociation_by_potential(self, psi: Floats) -> sparse.csr_array:
        field = self._field(psi)
        strength = np.linalg.norm(field, axis=0)
        by_field = self.film.dissociation(strength, derivative=1) * field / strength.clip(min=1)
        terms = []
        for slope, scale, (before, after) in zip(
            by_field, self._field_per_drop, self.grid.side_matrices, strict=True
        ):
            on_faces = sparse.diags_array(scale.ravel()) @ (before - after)
            terms.append(self.grid.diagonal(slope / 2) @ (before + after).T @ on_faces)
        return sum(terms[1:], terms[0])
