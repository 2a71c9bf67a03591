"""The effective stiffness of a composite, as an oracle."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewsim import options
from fewsim.arrays import Array
from fewsim.errors import InputError
from fewsim.learning.contracts import Solver
from fewsim.microstructure.elasticity.element import VOIGT_AXES
from fewsim.microstructure.phases import MAX_PHASES, phase_indices

MAX_CONTRAST = 1e8
MAX_UNKNOWNS = 200_000_000
"""About 14 GB for c11: 202³ pixels with quadratic elements."""


@dataclass(kw_only=True)
class Elastic(Solver):
    """Periodic homogenisation of isotropic phases, with one finite element per pixel.

    A 2D structure is in plane strain. Voigt index 1 is array axis 0, and stiffnesses have the
    unit of the moduli.

    Attributes:
        youngs_moduli: E of each phase, in GPa.
        poisson_ratios: ν of each phase, or one for all.
        convention: "physical", or "pymks", which scales the shear modulus by 2/3 in 2D.
        order: 2 for quadratic elements; 1 for linear ones, which are quicker and too stiff.
        tensor: Whether to return the upper triangle of the whole tensor, or only `c11`.
        tolerance: The bound on a stiffness's relative error against the exact solve on this mesh.
        max_iterations: A load case that needs more conjugate-gradient steps fails.
    """

    revision: ClassVar[int | None] = 1

    youngs_moduli: Sequence[float] = (120.0, 2.4)
    poisson_ratios: float | Sequence[float] = 0.3
    convention: str = "physical"
    order: int = 2
    tensor: bool = False
    tolerance: float = 1e-5
    max_iterations: int = 5000

    def __post_init__(self) -> None:
        self.youngs_moduli = [
            options.number("each of youngs_moduli", modulus, above=0)
            for modulus in options.items("youngs_moduli", self.youngs_moduli, 1, MAX_PHASES)
        ]
        if max(self.youngs_moduli) > MAX_CONTRAST * min(self.youngs_moduli):
            raise InputError(f"youngs_moduli may differ by a factor of at most {MAX_CONTRAST:g}")
        n_phases = len(self.youngs_moduli)
        given = self.poisson_ratios
        ratios = [given] * n_phases if np.isscalar(given) else given
        self.poisson_ratios = [
            options.number("each of poisson_ratios", ratio, above=-1, below=0.5)
            for ratio in options.items("poisson_ratios", ratios, n_phases, n_phases)
        ]
        self.convention = options.choice("convention", self.convention, "physical", "pymks")
        self.order = options.whole_number("order", self.order, 1, 2)
        self.tensor = options.flag("tensor", self.tensor)
        self.tolerance = options.number("tolerance", self.tolerance, above=0, below=1)
        self.max_iterations = options.whole_number("max_iterations", self.max_iterations, 1)

    def reading(self) -> str:
        materials = zip(self.youngs_moduli, np.ravel(self.poisson_ratios), strict=True)
        phases = [f"{k} has E = {e:g} GPa, ν = {nu:g}" for k, (e, nu) in enumerate(materials)]
        plane = "plane strain" + (
            " with PyMKS's 2/3 shear modulus" if self.convention == "pymks" else ""
        )
        return f"phase {'; '.join(phases)}; c11 is along axis 0; periodic; 2D is {plane}"

    def simulate(self, structure: Array) -> dict[str, float]:
        from fewsim.microstructure.elasticity.homogenise import UnitCell  # loads numba

        phases = phase_indices(structure, len(self.youngs_moduli))
        unknowns = phases.size * phases.ndim * self.order**phases.ndim
        if unknowns > MAX_UNKNOWNS:
            raise InputError(
                f"a grid of {phases.shape} has {unknowns:,} unknowns at order {self.order}, and "
                f"the limit is {MAX_UNKNOWNS:,}: crop or coarsen it"
            )
        modulus, ratio = np.array(self.youngs_moduli), np.array(self.poisson_ratios)
        unit = modulus.max()  # keeps any unit of the moduli within single precision's range
        shear = modulus / unit / (2 * (1 + ratio))
        lame = shear * 2 * ratio / (1 - 2 * ratio)
        if self.convention == "pymks":
            shear *= phases.ndim / 3
        indices = list(VOIGT_AXES[phases.ndim]) if self.tensor else [1]
        cell = UnitCell(phases, lame, shear, self.order)
        stiffness = unit * cell.stiffness(indices, self.tolerance, self.max_iterations)
        return {
            f"c{indices[i]}{indices[j]}": float(stiffness[i, j])
            for i, j in itertools.combinations_with_replacement(range(len(indices)), 2)
        }
