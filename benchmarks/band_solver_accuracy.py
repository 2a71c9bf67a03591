"""The band solver against MPB on the trial cells, at the paper's k points.

    OMP_NUM_THREADS=1 python benchmarks/band_solver_accuracy.py --mpb PYTHON --store FOLDER

MPB runs at tolerance 1e-4, where it sometimes stops early or skips a band. So at each cell's worst
k point, if the two differ by more than 0.1%, a dense solve on all 1,024 plane waves decides.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg

from band_solver_cells import trial_cells
from fewsim.arrays import Array, Floats
from fewsim.photonics.bands import PAPER_GRID, frequencies
from fewsim.photonics.gaps import largest_gap
from peer import run_peer

CELLS_PER_FILE = 8
DISPUTE = 1e-3


def dense_bands(cell: Array, k: Floats) -> Floats:
    """The ten lowest frequencies at one nonzero k, from the whole matrix."""
    waves = np.indices(cell.shape).reshape(2, -1).T - np.round(k + (len(cell) - 1) / 2).astype(int)
    steps = waves[:, None] - waves
    coupling = np.fft.fft2(cell.astype(float), norm="forward")[steps[..., 0], steps[..., 1]]
    lengths = np.hypot(*(waves + k).T)
    return scipy.linalg.eigvalsh(coupling / np.outer(lengths, lengths))[:-11:-1] ** -0.5


def stored_mpb(python: str, store: Path, cells: Array, seed: int) -> Floats:
    store.mkdir(parents=True, exist_ok=True)
    parts = []
    for start in range(0, len(cells), CELLS_PER_FILE):
        some = cells[start : start + CELLS_PER_FILE]
        path = store / f"mpb-{seed}-{start}-{len(some)}.npy"
        if not path.exists():
            result = run_peer(python, "mpb", cells=some, k=PAPER_GRID, tolerance=1e-4)
            np.save(path, result["MPB"].values)
        parts.append(np.load(path))
    return np.concatenate(parts)


def compare(cell: Array, peer: Floats) -> dict[str, float]:
    ours = frequencies(cell, PAPER_GRID)
    gap, peer_gap = (largest_gap(bands.min(axis=0), bands.max(axis=0)) for bands in (ours, peer))
    ours, peer, k = ours[1:], peer[1:], PAPER_GRID[1:]  # without Γ, where ω = 0
    errors = np.abs(ours / peer - 1)
    row = {
        "gap": abs(gap - peer_gap),
        "median": 100 * np.median(errors),
        "worst": 100 * errors.max(),
    }
    # Our frequencies are upper bounds, so where they are the lower, they are the better.
    row["above"] = 100 * (ours / peer - 1).max()
    if errors.max() > DISPUTE:
        worst = errors.max(axis=1).argmax()
        dense = dense_bands(cell, k[worst])
        row["ours_dense"] = 100 * np.abs(ours[worst] / dense - 1).max()
        row["mpb_dense"] = 100 * np.abs(peer[worst] / dense - 1).max()
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mpb", required=True, help="a Python that has pymeep")
    parser.add_argument("--store", required=True, type=Path, help="keeps MPB's results")
    parser.add_argument("--cells", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    kinds, cells = trial_cells(options.cells, options.seed)
    peers = stored_mpb(options.mpb, options.store, cells, options.seed)
    table = pd.DataFrame(map(compare, cells, peers), index=kinds)
    print("The largest over each kind's cells: of the gap's error in points, the rest in percent.")
    print(table.groupby(level=0).max().round(4).to_string())
    print(f"{(table['worst'] > 100 * DISPUTE).sum()} of {len(table)} cells were disputed.")


if __name__ == "__main__":
    main()
