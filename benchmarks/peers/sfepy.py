"""C11 from SfePy, through the call of PyMKS 0.4.1 that made the published labels."""

import numpy as np
import pymks

from peers import Settings


def settings(structures: np.ndarray) -> Settings:
    c11(structures[0][:8, :8])
    yield "SfePy", lambda: list(map(c11, structures))


def c11(structure: np.ndarray) -> float:
    fields = pymks.solve_fe(structure[None].astype(int), (120.0, 2.4), (0.3, 0.3), 1.0)
    return float(np.asarray(fields["stress"])[..., 0].mean())
