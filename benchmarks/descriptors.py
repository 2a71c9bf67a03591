"""The 21 descriptors against the published table, and their CPU time beside py-graspi's.

    python benchmarks/descriptors.py $FEWSIM_DATA --graspi-python PYTHON

PYTHON is an interpreter with `pip install py-graspi`.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from fewsim.arrays import Array, Floats
from fewsim.microstructure.descriptors import NAMES, Descriptors


def timed(featuriser: Descriptors, structures: Array) -> tuple[Floats, Floats]:
    """The descriptors and the CPU seconds of each structure."""
    rows, seconds = [], []
    for structure in structures:
        started = time.process_time()
        rows.append(featuriser.describe(structure))
        seconds.append(time.process_time() - started)
    return np.array(rows), np.array(seconds)


def graspi(python: Path, structures: Array) -> tuple[Floats, Floats]:
    """The same from py-graspi, whose time includes its text input and output."""
    script = Path(__file__).resolve().with_name("descriptors_peer.py")
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "structures.npy"), structures)
        subprocess.run([python.absolute(), script], cwd=folder, check=True)
        result = json.loads(Path(folder, "result.json").read_text())
    rows = [[row[name] for name in NAMES] for row in result["rows"]]
    return np.array(rows), np.array(result["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with opv_morphologies.npz")
    parser.add_argument("--graspi-python", type=Path)
    parser.add_argument("--graspi-images", type=int, default=6)
    arguments = parser.parse_args()
    data = dict(np.load(arguments.data / "opv_morphologies.npz"))
    structures = data["structures"]

    Descriptors().describe(structures[0])  # compiles
    values, seconds = timed(Descriptors(), structures)
    periodic, _ = timed(Descriptors(periodic=True), structures[data["periodic_index"]])
    print(f"{len(values)} images: largest error {np.abs(values - data['descriptors']).max():.1e}")
    error = np.abs(periodic - data["periodic_descriptors"]).max()
    print(f"{len(periodic)} periodic images: largest error {error:.1e}")
    print(f"fewsim: mean {1e3 * seconds.mean():.2f} ms, slowest {1e3 * seconds.max():.2f} ms")
    if arguments.graspi_python:
        chosen = np.linspace(0, len(structures) - 1, arguments.graspi_images).astype(int)
        theirs, their_seconds = graspi(arguments.graspi_python, structures[chosen])
        ours = seconds[chosen].mean()
        print(
            f"{len(chosen)} images: py-graspi {their_seconds.mean():.2f} s, fewsim "
            f"{1e3 * ours:.2f} ms, ratio {their_seconds.mean() / ours:.0f}"
        )
        for name, gap in zip(NAMES, np.abs(theirs - values[chosen]).max(axis=0), strict=True):
            if gap > 1e-5:
                print(f"  py-graspi's {name} differs by up to {gap:.3g}")


if __name__ == "__main__":
    main()
