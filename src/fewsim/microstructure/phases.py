"""The one check that an array is a structure of numbered phases."""

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError, some_of

WHITE = 255
"""Phase 1 of a black-and-white image."""
MAX_PHASES = 256


def phase_indices(structure: Array, n_phases: int) -> Array:
    """The phase numbers 0 to n_phases - 1 of a 2D or 3D structure, as a new C-ordered uint8 array.

    Any real dtype will do, and two phases may be stored as 0 and 255.

    Raises:
        InputError: For another number of axes, or any other value.
    """
    structure = np.asarray(structure)
    if structure.ndim not in (2, 3) or structure.size == 0:
        raise InputError(f"a structure must be a 2D or 3D grid, but its shape is {structure.shape}")
    if structure.dtype.kind not in "biuf":
        raise InputError(f"a structure must hold real numbers, but its type is {structure.dtype}")
    lowest, highest = structure.min().item(), structure.max().item()
    if lowest >= 0 and highest < min(n_phases, MAX_PHASES):
        phases = structure.astype(np.uint8, order="C")
        if structure.dtype.kind != "f" or np.array_equal(phases, structure):
            return phases
    elif n_phases == 2 and highest == WHITE:
        white = structure == WHITE
        if np.array_equal(white, structure != 0):
            return white.astype(np.uint8, order="C")
    expected = "0 and 1 (or 0 and 255)" if n_phases == 2 else f"0 to {n_phases - 1}"
    found = some_of(list(np.unique(structure)))
    raise InputError(f"a structure must hold the phase numbers {expected}, but it holds {found}")
