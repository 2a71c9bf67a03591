"""The elastic solver against the reference labels, and its CPU time beside SfePy's and muGrid's.

    python benchmarks/elastic.py $FEWSIM_DATA --sfepy-python PYTHON --mugrid-python PYTHON

Set OMP_NUM_THREADS=1. The first interpreter needs SfePy 2021.4 with PyMKS 0.4.1, and the second
muGrid. muGrid runs at several settings, so that times can be compared at equal errors.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np

from fewsim.arrays import Array, Floats
from fewsim.microstructure.composites import Composites
from fewsim.microstructure.elasticity.oracle import Elastic


def timed(solver: Elastic, structures: Array, repeats: int = 1) -> tuple[Floats, float]:
    """C11 of each structure, and the quickest repeat's mean CPU seconds after the grid's set-up."""
    solver.simulate(np.zeros_like(structures[0]))

    def run() -> None:
        c11[:] = [solver.simulate(structure)["c11"] for structure in structures]

    c11 = np.empty(len(structures))
    seconds = timeit.repeat(run, timer=time.process_time, repeat=repeats, number=1)
    return c11, min(seconds) / len(c11)


def peer_results(python: Path, peer: str, structures: Array, repeats: int = 1) -> dict[str, Any]:
    script = Path(__file__).resolve().with_name("elastic_peers.py")
    with tempfile.TemporaryDirectory() as folder:
        job, result = Path(folder, "structures.npy"), Path(folder, "result.json")
        np.save(job, structures)
        command = [python.absolute(), script, peer, job, result, str(repeats)]
        # SfePy writes its solution into the working folder.
        subprocess.run(list(map(str, command)), cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return json.loads(result.read_text())


def error(values: Array, reference: Array) -> float:
    return float(np.abs(np.divide(values, reference) - 1).max())


def report_accuracy(folder: Path) -> None:
    published, small = np.load(folder / "data-500.npz"), np.load(folder / "elastic3d_small.npz")
    plane_strain = np.load(folder / "elastic2d_c11.npz")["c11_plane_strain"]
    for name, convention, structures, reference in [
        ("published labels", "pymks", published["x_data"], 1e3 * published["y_data"]),
        ("plane-strain values", "physical", published["x_data"], plane_strain),
        ("3D SfePy labels", "physical", small["structures"], 1e3 * small["labels"]),
    ]:
        c11, seconds = timed(Elastic(convention=convention), structures)
        print(f"{len(c11)} {name}: error {error(c11, reference):.1e}, {1e3 * seconds:.1f} ms each")


def report_size(structures: Array) -> None:
    started = time.process_time()
    Elastic().simulate(np.zeros_like(structures[0]))
    set_up = time.process_time() - started
    _, seconds = timed(Elastic(), structures)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"Q2 {structures.shape}: {seconds:.2f} s each, set-up {set_up:.2f} s, peak {peak:.2f} GB")


def compare_with_sfepy(python: Path, structures: Array) -> None:
    c11, seconds = timed(Elastic(convention="pymks"), structures)
    theirs = peer_results(python, "sfepy", structures)["solve_fe"]
    print(
        f"Q2 {structures.shape}: SfePy {theirs['seconds']:.2f} s, fewsim {1e3 * seconds:.2f} ms, "
        f"ratio {theirs['seconds'] / seconds:.0f}; they differ by {error(c11, theirs['c11']):.1e}"
    )


def compare_with_mugrid(python: Path, structures: Array, repeats: int) -> None:
    exact, _ = timed(Elastic(order=1, tolerance=1e-10), structures)
    c11, seconds = timed(Elastic(order=1), structures, repeats)
    print(f"Q1 {structures.shape}: fewsim {1e3 * seconds:.2f} ms, error {error(c11, exact):.1e}")
    for name, theirs in peer_results(python, "mugrid", structures, repeats).items():
        print(
            f"  muGrid {name}: {1e3 * theirs['seconds']:.2f} ms, "
            f"error {error(theirs['c11'], exact):.1e}, ratio {theirs['seconds'] / seconds:.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("--sfepy-python", type=Path)
    parser.add_argument("--mugrid-python", type=Path)
    arguments = parser.parse_args()
    images = np.load(arguments.data / "data-500.npz")["x_data"]
    volumes = Composites(shape=(51, 51, 51)).generate(3, seed=0).values

    report_accuracy(arguments.data)
    report_size(Composites(shape=(25, 25, 25)).generate(10, seed=0).values)
    report_size(volumes)
    if arguments.sfepy_python:
        compare_with_sfepy(arguments.sfepy_python, images[:4])
    if arguments.mugrid_python:
        compare_with_mugrid(arguments.mugrid_python, images[:100], repeats=5)
        compare_with_mugrid(arguments.mugrid_python, volumes, repeats=1)


if __name__ == "__main__":
    main()
