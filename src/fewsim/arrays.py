"""Array types shared by the whole package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.intp]
"""Positions in the whole pool."""
State: TypeAlias = dict[str, Array]
"""What an object has learned, as named numeric arrays, so that storing it needs no pickle."""
