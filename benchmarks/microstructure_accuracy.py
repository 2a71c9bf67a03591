"""The descriptors and the elastic solver against the reference data in FEWSIM_DATA."""

import os
from pathlib import Path

import numpy as np

from fewsim.learning.pool import Pool
from fewsim.microstructure.descriptors import Descriptors
from fewsim.microstructure.elasticity.oracle import Elastic


def descriptors(folder: Path) -> None:
    data = dict(np.load(folder / "opv_morphologies.npz"))
    for periodic, structures, reference in [
        (False, data["structures"], data["descriptors"]),
        (True, data["structures"][data["periodic_index"]], data["periodic_descriptors"]),
    ]:
        values = Descriptors(periodic=periodic).transform(Pool.numbered(structures)).values
        error = np.abs(values - reference).max()
        print(f"{len(values)} images, periodic={periodic}: largest difference {error:.1e}")


def stiffness(folder: Path) -> None:
    published, small = np.load(folder / "data-500.npz"), np.load(folder / "elastic3d_small.npz")
    plane_strain = np.load(folder / "elastic2d_c11.npz")["c11_plane_strain"]
    for name, convention, structures, reference in [
        ("published labels", "pymks", published["x_data"], 1e3 * published["y_data"]),
        ("plane-strain values", "physical", published["x_data"], plane_strain),
        ("3D SfePy labels", "physical", small["structures"], 1e3 * small["labels"]),
    ]:
        results = Elastic(convention=convention).label(Pool.numbered(structures))
        error = np.abs([result.values["c11"] for result in results] / reference - 1).max()
        print(f"{len(structures)} {name}: largest relative difference {error:.1e}")


if __name__ == "__main__":
    descriptors(data_folder := Path(os.environ["FEWSIM_DATA"]))
    stiffness(data_folder)
