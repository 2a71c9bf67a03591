"""CPU time of the band solver beside MPB and legume, on the same cells and the paper's k points.

OMP_NUM_THREADS=1 python benchmarks/band_solver_speed.py --mpb PYTHON --legume PYTHON
"""

import argparse
import time

import numpy as np
from band_solver_cells import trial_cells
from band_solver_peers import run_peer

from fewsim.arrays import Array
from fewsim.photonics.bands import PAPER_GRID, frequencies
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.gaps import largest_gap

CELLS_PER_TURN = 4
"""The solvers take turns, so that a change in the machine's load meets all alike."""


def run_fewsim(cells: Array) -> dict[str, Array]:
    frequencies(cells[0], PAPER_GRID[:2])  # as for the peers, loading the code is not timed
    bands, seconds = [], []
    for cell in cells:
        started = time.process_time()
        bands.append(frequencies(cell, PAPER_GRID))
        seconds.append(time.process_time() - started)
    return {"frequencies": np.array(bands), "seconds": np.array(seconds)}


def compare(title: str, cells: Array, pythons: dict[str, str]) -> None:
    turns: dict[str, list[dict[str, Array]]] = {name: [] for name in ("fewsim", *pythons)}
    for start in range(0, len(cells), CELLS_PER_TURN):
        some = cells[start : start + CELLS_PER_TURN]
        turns["fewsim"].append(run_fewsim(some))
        for peer, python in pythons.items():
            turns[peer].append(run_peer(python, peer, some, PAPER_GRID))
    seconds, bands = (
        {name: np.concatenate([turn[key] for turn in parts]) for name, parts in turns.items()}
        for key in ("seconds", "frequencies")
    )
    gaps = {
        name: largest_gap(values.min(axis=1), values.max(axis=1)) for name, values in bands.items()
    }
    resamples = np.random.default_rng(0).integers(len(cells), size=(2000, len(cells)))

    print(f"\n{title}: {len(cells)} cells")
    print(
        "solver  CPU ms a cell  times fewsim's (95%)  against MPB: gap, points  ω, median  ω, worst"
    )
    for name, spent in seconds.items():
        ratios = spent[resamples].sum(axis=1) / seconds["fewsim"][resamples].sum(axis=1)
        low, high = np.quantile(ratios, [0.025, 0.975])
        errors = np.abs(bands[name][:, 1:] / bands["mpb"][:, 1:] - 1)
        print(
            f"{name:6}  {1e3 * spent.mean():13.1f}  {spent.sum() / seconds['fewsim'].sum():6.1f} "
            f"({low:5.1f}-{high:5.1f})  {np.abs(gaps[name] - gaps['mpb']).max():24.4f}  "
            f"{np.median(errors):9.5%}  {errors.max():8.3%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mpb", required=True, help="a Python that has pymeep")
    parser.add_argument("--legume", required=True, help="a Python that has legume-gme")
    parser.add_argument("--cells", type=int, default=24)
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    pythons = {"mpb": options.mpb, "legume": options.legume}
    compare("Generated", LevelSetCells().generate(options.cells, options.seed).values, pythons)
    compare("Trial cells", trial_cells(options.cells * 2 // 3, options.seed)[1], pythons)


if __name__ == "__main__":
    main()
