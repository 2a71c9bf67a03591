"""C11 from SfePy (through PyMKS) or muGrid, in that package's interpreter. elastic.py calls this.

    PYTHON benchmarks/elastic_peers.py {sfepy,mugrid} STRUCTURES.npy RESULT.json REPEATS

The result maps each setting that was tried to its `c11` values and mean CPU `seconds`, in
the quickest of the repeats.
"""

import functools
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

MODULI = np.array([120.0, 2.4])
POISSON_RATIO = 0.3
MUGRID_TOLERANCES = (3e-3, 2e-3, 1e-3, 7e-4, 5e-4, 3e-4)
MUGRID_DEFAULT_TOLERANCE = 1e-6

Solve = Callable[[np.ndarray], float]


def sfepy_settings(shape: tuple[int, ...]) -> Iterator[tuple[str, Solve]]:
    """The call that made the published labels."""
    import pymks

    def solve(structure: np.ndarray) -> float:
        fields = pymks.solve_fe(structure[None].astype(int), MODULI, (POISSON_RATIO,) * 2, 1.0)
        return float(np.asarray(fields["stress"])[..., 0].mean())

    yield "solve_fe", solve


def mugrid_settings(shape: tuple[int, ...]) -> Iterator[tuple[str, Solve]]:
    """The fused Q1 operator with the Green preconditioner, in each precision and tolerance."""
    for dtype in (np.float64, np.float32):
        solve = mugrid_solver(shape, dtype)
        for tolerance in MUGRID_TOLERANCES:
            yield f"{dtype.__name__}, rtol {tolerance:g}", functools.partial(solve, tolerance)
        if dtype is np.float64:
            yield "defaults", functools.partial(solve, MUGRID_DEFAULT_TOLERANCE)


def mugrid_solver(shape: tuple[int, ...], dtype: type) -> Callable[[float, np.ndarray], float]:
    import muGrid
    from muGrid.Preconditioners import make_reference_stiffness_preconditioner
    from muGrid.Solvers import conjugate_gradients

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


def main(peer: str, structures_path: str, result_path: str, repeats: str) -> None:
    structures = np.load(structures_path)
    settings = {"sfepy": sfepy_settings, "mugrid": mugrid_settings}[peer](structures.shape[1:])
    results = {}
    for name, solve in settings:
        solve(structures[0])  # set-up is left out on both sides
        seconds = []
        for _ in range(int(repeats)):
            started = time.process_time()
            c11 = [solve(structure) for structure in structures]
            seconds.append((time.process_time() - started) / len(c11))
        results[name] = {"c11": c11, "seconds": min(seconds)}
    Path(result_path).write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
