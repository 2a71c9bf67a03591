"""C11 from muGrid: the fused Q1 operator with the Green preconditioner."""

from collections.abc import Callable
from functools import partial

import muGrid
import numpy as np
from muGrid.Preconditioners import make_reference_stiffness_preconditioner
from muGrid.Solvers import conjugate_gradients

from peers import Settings

MODULI = np.array([120.0, 2.4])
POISSON_RATIO = 0.3
TOLERANCES = (3e-3, 2e-3, 1e-3, 7e-4, 5e-4, 3e-4, 1e-4)


def settings(structures: np.ndarray) -> Settings:
    """Each precision and tolerance, so that times can be compared at equal errors."""
    for dtype in (np.float64, np.float32):
        solve = solver(structures.shape[1:], dtype)
        solve(TOLERANCES[0], structures[0])
        for tolerance in TOLERANCES:
            each = partial(solve, tolerance)
            yield f"{dtype.__name__}, {tolerance:g}", lambda each=each: list(map(each, structures))


def solver(shape: tuple[int, ...], dtype: type) -> Callable[[float, np.ndarray], float]:
    dimension, spacing = len(shape), [1.0] * len(shape)
    shear = MODULI / (2 * (1 + POISSON_RATIO))
    lame = shear * 2 * POISSON_RATIO / (1 - 2 * POISSON_RATIO)
    communicator = muGrid.Communicator()
    engine = muGrid.FFTEngine(shape, communicator, ghosts=1)
    operator = muGrid.IsotropicStiffnessOperator(dimension, spacing)
    green = make_reference_stiffness_preconditioner(
        engine,
        dtype=dtype,
        element=muGrid.FEMElement.q1,
        grid_spacing=spacing,
        lambda_ref=lame.mean(),
        mu_ref=shear.mean(),
    )
    lames, shears = (engine.real_space_field(name, dtype=dtype) for name in ("lame", "shear"))
    field, load = (engine.real_space_field(name, (dimension,), dtype=dtype) for name in "ub")
    strain = np.eye(1, dimension**2)[0]

    def forces(given: muGrid.Field, result: muGrid.Field) -> None:
        engine.communicate_ghosts(given)
        operator.apply(given, lames, shears, result)

    def solve(tolerance: float, structure: np.ndarray) -> float:
        for pixels, values in ((lames, lame), (shears, shear)):
            pixels.p[...] = values[structure]
            engine.communicate_ghosts(pixels)
        operator.apply_macro_rhs(lames._cpp, shears._cpp, -strain, load._cpp)
        field.p[...] = 0
        fields = engine.real_space_collection
        conjugate_gradients(communicator, fields, load, field, forces, green, rtol=tolerance)
        engine.communicate_ghosts(field)
        return (
            operator.average_stress(field._cpp, lames._cpp, shears._cpp, strain)[0] / structure.size
        )

    return solve
