"""The data of Liu, Yucel, Ganapathysubramanian, Kalidindi, Wheeler and Wodo (2024).

Digital Discovery 3, 1997. The table is under Apache-2.0, the composites under NIST's terms of use.
"""

import os
from pathlib import Path

import numpy as np

from fewsim.arrays import Floats
from fewsim.errors import InputError
from fewsim.files.cache import cache_folder
from fewsim.files.reading import reading
from fewsim.files.tables import Table, read_table
from fewsim.learning.pool import Pool

SOURCES = {
    "CombinedPSP.csv": (
        "https://raw.githubusercontent.com/hliu56/Active-Learning-Using-various-representations/"
        "20b3717b4134b17d8bcfdb5227f1f21b8c09ee4d/Data/CombinedPSP.csv",
        "2ae208f9d0f500fb47a1afe20d6a6d4f7baebc9d363ec2d32e94008b96429c5c",
    ),
    "data-500.npz": (
        "https://raw.githubusercontent.com/usnistgov/active-learning/"
        "fc41a63cbb6531857e7ef30835d0b3044ea37cbc/2D/data-gen/data-500.npz",
        "b18ffcc6a930c291cced1515b55544e539153332c1dcd82ee8c0e84ae213b590",
    ),
}
"""The address and SHA-256 of each file."""
APPLIED_STRAIN = 0.001
"""The composites' published labels are the mean stress in GPa at this strain."""


def solar_cell_table() -> Table:
    """1,708 solar-cell morphologies: descriptors, and the short-circuit current `JSC` (< 0)."""
    return read_table(_fetch("CombinedPSP.csv"), required=["JSC"])


def composites() -> tuple[Pool, Floats]:
    """The 500 composites (500, 51, 51), and their C11 in GPa in PyMKS's convention."""
    path = _fetch("data-500.npz")
    with reading(path), np.load(path, allow_pickle=False) as arrays:
        return Pool.numbered(arrays["x_data"].astype(np.uint8)), arrays["y_data"] / APPLIED_STRAIN


def _fetch(name: str) -> Path:
    address, checksum = SOURCES[name]
    if folder := os.environ.get("FEWSIM_DATA"):
        if not (path := Path(folder) / name).is_file():
            raise InputError(
                f"{path} is missing; save {address} there, or unset FEWSIM_DATA to download it"
            )
        return path
    import pooch

    try:
        return Path(pooch.retrieve(address, f"sha256:{checksum}", name, cache_folder("downloads")))
    except (OSError, ValueError) as error:
        cause = "wrong checksum" if "SHA256" in str(error) else type(error).__name__
        raise InputError(
            f"{name} could not be downloaded ({cause}); "
            f"save {address} in a folder and set FEWSIM_DATA to that folder"
        ) from error
