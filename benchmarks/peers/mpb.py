"""TM bands from MPB, through pymeep."""

import meep
import numpy as np
from meep import mpb

from peers import Settings

DEFAULT_TOLERANCE = 1e-7


def settings(cells: np.ndarray, k: np.ndarray, tolerance: float = DEFAULT_TOLERANCE) -> Settings:
    bands(cells[0], k[:2], float(tolerance))
    yield "MPB", lambda: [bands(cell, k, float(tolerance)) for cell in cells]


def bands(cell: np.ndarray, k: np.ndarray, tolerance: float) -> np.ndarray:
    """The ten lowest frequencies (points, 10), with one sample of ε per pixel."""
    meep.verbosity(0)
    size = len(cell)
    media = [[meep.Medium(epsilon=float(value)) for value in row] for row in cell]

    def medium(point: meep.Vector3) -> meep.Medium:
        return media[round((point.x + 0.5) * size) % size][round((point.y + 0.5) * size) % size]

    solver = mpb.ModeSolver(
        geometry_lattice=meep.Lattice(size=meep.Vector3(1, 1)),
        default_material=medium,
        k_points=[meep.Vector3(*point) for point in k],
        resolution=size,
        mesh_size=1,
        num_bands=10,
        tolerance=tolerance,
    )
    solver.run_tm()
    return np.array(solver.all_freqs)
