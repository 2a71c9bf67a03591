"""The refined gap: how far above a 161 × 161 grid's it gets, its invariance and its cost.

OMP_NUM_THREADS=1 python benchmarks/band_solver_gaps.py
"""

import argparse
import time

import numpy as np
import pandas as pd

from band_solver_cells import trial_cells
from fewsim.arrays import Array
from fewsim.photonics.balanced import BalancedCells
from fewsim.photonics.bands import BandStructure, centred_grid
from fewsim.photonics.gaps import grid_edges, largest_gap, signed_gaps
from fewsim.photonics.oracle import TMBands

FINE_GRID = centred_grid(161, 1 / 160)


def measure(cell: Array, rng: np.random.Generator) -> dict[str, float]:
    row, values = {}, {}
    for k_grid in ("paper", "refined"):
        started = time.process_time()
        values[k_grid] = TMBands(k_grid).simulate(cell)
        row[f"{k_grid}, ms"] = 1e3 * (time.process_time() - started)
    gap, *edges = values["refined"].values()
    refined = np.reshape(edges, (-1, 2)).T
    fine = grid_edges(BandStructure(cell), FINE_GRID)
    turned = np.rot90(cell.T if rng.random() < 0.5 else cell, int(rng.integers(4)))
    copy = np.roll(turned, rng.integers(len(cell), size=2), axis=(0, 1)) * rng.uniform(0.1, 10)
    return row | {
        "gap above the fine grid's": gap - float(largest_gap(*fine)),
        "any signed gap above it": (signed_gaps(*refined) - signed_gaps(*fine)).max(),
        "change in a moved, scaled copy": abs(TMBands().simulate(copy)["gap"] - gap),
        "paper's gap above the refined": values["paper"]["gap"] - gap,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    pools = {
        "Balanced pool": BalancedCells().generate(options.cells, options.seed).values,
        "Trial cells": trial_cells(options.cells, options.seed)[1],
    }
    for title, cells in pools.items():
        TMBands().simulate(cells[0])  # loading the code is not timed
        table = pd.DataFrame(measure(cell, rng) for cell in cells)
        cost = table["refined, ms"].sum() / table["paper, ms"].sum()
        print(f"\n{title}: {len(cells)} cells; refining takes {cost:.2f} times the grid's time")
        print(table.agg(["mean", "max"]).T.round(4).to_string())


if __name__ == "__main__":
    main()
