"""The default Cahn-Hilliard library: its cost, and its interface lengths beside the published ones.

Also follows four full-size runs step by step, for mass, free energy and the error of long steps.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from fewsim.arrays import Array
from fewsim.microstructure.solar.cahn_hilliard import CahnHilliard
from fewsim.microstructure.solar.phase_field import evolve


def interface_edges(image: Array) -> int:
    return int(sum(np.count_nonzero(np.diff(image, axis=axis)) for axis in range(image.ndim)))


def library(generator: CahnHilliard, n: int, seed: int) -> None:
    cpu, wall = time.process_time(), time.perf_counter()
    pool = generator.generate(n, seed)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    print(f"{n} images: {cpu:.0f} CPU s, {wall:.0f} s on {torch.get_num_threads()} thread(s)")

    pattern = r"phi(?P<PHI>.+)_chi(?P<CHI>.+)_nn(?P<NN>\d+)"
    ours = pd.Series(pool.ids).str.extract(pattern).astype(float)
    ours["STAT_e"] = [interface_edges(image) for image in pool.values]
    table = pd.read_csv(Path(os.environ["FEWSIM_DATA"]) / "CombinedPSP.csv")
    table = table[table.NN.between(generator.first_snapshot, generator.last_snapshot)].copy()
    for (ratio, chi), run in ours.sort_values("NN").groupby(["PHI", "CHI"]):
        rows = np.isclose(table.PHI, ratio) & np.isclose(table.CHI, chi)
        at_their_times = np.interp(np.log(table.NN[rows]), np.log(run.NN), run.STAT_e, left=np.nan)
        table.loc[rows, "ratio"] = at_their_times / table.STAT_e[rows]
    medians = pd.DataFrame(
        {
            "ours": ours.groupby("CHI").STAT_e.median(),
            "published": table.groupby("CHI").STAT_e.median(),
            "same blend and time": table.groupby("CHI").ratio.median(),
        }
    ).dropna()
    medians.insert(2, "ratio", medians.ours / medians.published)
    print("Median interface edges", medians.round(3), sep="\n")


def single_runs(generator: CahnHilliard, seed: int) -> None:
    noise = np.random.default_rng(seed).uniform(-1, 1, (1, *generator.shape))
    start = torch.from_numpy(0.528 + generator.noise * noise)
    for chi in (2.4, 2.8, 3.4, 4.0):
        times = [[generator.time(chi, snapshot) for snapshot in (60, 250, 1000)]]
        for tolerance in (generator.tolerance, generator.tolerance / 5):
            energies, masses, edges = [], [], []
            for frame in evolve(start, [chi], times, generator.kappa, tolerance):
                energies.append(frame.energy)
                masses.append(float(frame.field.mean() - start.mean()))
                if frame.snapshot:
                    edges.append(interface_edges((frame.field > 0.5).numpy()))
            print(
                f"chi {chi}, tolerance {tolerance:g}: {len(energies)} steps, "
                f"mass drift {np.abs(masses).max():.1e}, "
                f"largest energy change {np.diff(energies).max():.1e}, edges {edges}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=1708)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    library(CahnHilliard(device=arguments.device), arguments.n, arguments.seed)
    single_runs(CahnHilliard(), arguments.seed)
