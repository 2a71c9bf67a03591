"""Solve TM bands with MPB or legume, in that package's own interpreter.

    PYTHON benchmarks/band_solver_peers.py {mpb,mpb_loose,legume} JOB.npz RESULT.npz

The job holds `cells` (n, m, m) and `k` (points, 2). The result holds `frequencies`
(n, points, 10) and the CPU `seconds` (n,) of each cell. The other benchmarks call it through
`run_peer`.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

BANDS = 10
LEGUME_GMAX = 4


def mpb_bands(cell: np.ndarray, k: np.ndarray, **options: float) -> np.ndarray:
    """MPB with one sample of ε per pixel, and otherwise its defaults."""
    import meep
    from meep import mpb

    meep.verbosity(0)
    size = len(cell)
    media = [[meep.Medium(epsilon=float(value)) for value in row] for row in cell]

    def medium(point: meep.Vector3) -> meep.Medium:
        return media[round((point.x + 0.5) * size) % size][round((point.y + 0.5) * size) % size]

    solver = mpb.ModeSolver(
        geometry_lattice=meep.Lattice(size=meep.Vector3(1, 1)),
        default_material=medium,
        k_points=[meep.Vector3(*point) for point in k],
        resolution=size,
        mesh_size=1,
        num_bands=BANDS,
        **options,
    )
    solver.run_tm()
    return np.array(solver.all_freqs)


def legume_bands(cell: np.ndarray, k: np.ndarray) -> np.ndarray:
    """legume's plane-wave expansion, with the grid's FFT as the layer's Fourier transform."""
    import legume

    spectrum = np.fft.fft2(cell) / cell.size

    class PixelLayer(legume.ShapesLayer):
        def compute_ft(self, gvec: np.ndarray) -> np.ndarray:
            x, y = np.round(gvec / (2 * np.pi)).astype(int)
            return spectrum[x, y]

    expansion = legume.PlaneWaveExp(PixelLayer(legume.Lattice("square")), gmax=LEGUME_GMAX)
    expansion.run(kpoints=2 * np.pi * k.T, pol="tm", numeig=BANDS)
    return np.array(expansion.freqs)


PEERS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "mpb": mpb_bands,
    "mpb_loose": partial(mpb_bands, tolerance=1e-4),
    "legume": legume_bands,
}


def run_peer(python: str, peer: str, cells: np.ndarray, k: np.ndarray) -> dict[str, np.ndarray]:
    """The result of this script under another interpreter, which inherits the environment."""
    with tempfile.TemporaryDirectory() as folder:
        job, result = Path(folder, "job.npz"), Path(folder, "result.npz")
        np.savez(job, cells=cells, k=k)
        subprocess.run([python, __file__, peer, job, result], check=True, stdout=subprocess.DEVNULL)
        with np.load(result) as arrays:
            return dict(arrays)


def main(peer: str, job_path: str, result_path: str) -> None:
    solve = PEERS[peer]
    with np.load(job_path) as job:
        cells, k = job["cells"].astype(float), job["k"]
    solve(cells[0], k[:2])  # imports are not timed
    frequencies, seconds = [], []
    for cell in cells:
        started = time.process_time()
        frequencies.append(solve(cell, k))
        seconds.append(time.process_time() - started)
    np.savez(result_path, frequencies=frequencies, seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
