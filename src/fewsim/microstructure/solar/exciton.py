"""A cheap empirical model of the short-circuit current."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.constants import e as CHARGE
from scipy.constants import nano
from scipy.sparse.linalg import cg

from fewsim import options
from fewsim.arrays import Array, Floats
from fewsim.errors import SimulationError
from fewsim.learning.contracts import Solver
from fewsim.microstructure.phases import phase_indices
from fewsim.microstructure.solar.grid import CONVENTION, Grid, face_conductances, face_sides


@dataclass(kw_only=True)
class Exciton(Solver):
    """jsc = q · G · thickness · Y · c, in A/m²: a fit to published labels, not a device model.

    Y is the yield of excitons at the interface, and c the smaller of the donor's share of the
    anode and the acceptor's share of the cathode. No charge is transported.

    Attributes:
        diffusion_length: Of excitons, in nm.
        generation: G, excitons per m³ of donor and second.
        pixel_size: In nm.
    """

    revision: ClassVar[int | None] = 1

    diffusion_length: float = 5.0
    generation: float = 1e28
    pixel_size: float = 1.0

    def __post_init__(self) -> None:
        self.diffusion_length = options.number("diffusion_length", self.diffusion_length, above=0)
        self.generation = options.number("generation", self.generation, 0)
        self.pixel_size = options.number("pixel_size", self.pixel_size, above=0)

    def reading(self) -> str:
        return f"{CONVENTION}; pixels of {self.pixel_size:g} nm"

    def simulate(self, structure: Array) -> dict[str, float]:
        acceptor = phase_indices(structure, 2) == 1
        contact = min(np.mean(~acceptor[-1]), np.mean(acceptor[0]))
        thickness = len(acceptor) * self.pixel_size * nano
        harvest = self.interface_yield(acceptor)
        return {"jsc": float(CHARGE * self.generation * thickness * harvest * contact)}

    def interface_yield(self, structure: Array) -> float:
        """Y: the excitons that reach the acceptor, over those that a film of donor would make.

        In the donor, -∇²X + X / L² = 1, with X = 0 on the acceptor and on the electrodes.
        """
        donor = phase_indices(structure, 2) == 0
        conductances = face_conductances(np.ones(donor.shape))
        to_acceptor: Floats = np.zeros(donor.shape)
        for axis, faces in enumerate(conductances):
            before, after = face_sides(donor, axis)
            (faces if axis else faces[1:-1])[~(before & after)] = 0
            for side in face_sides(to_acceptor, axis):
                side += 2 * (before != after)  # the face is half a pixel away
        decay = (self.pixel_size / self.diffusion_length) ** 2
        grid = Grid(donor.shape)
        matrix = grid.matrix(conductances, to_acceptor + decay)
        density, unfinished = cg(matrix, grid.flatten(donor).astype(float), rtol=1e-9)
        if unfinished:
            raise SimulationError("the exciton density did not converge")
        return float(np.mean(grid.unflatten(density) * to_acceptor))
