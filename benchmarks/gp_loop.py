"""CPU time of one 500-label solar-cell campaign: fewsim beside a scikit-learn loop.

Both use the paper's protocol with iGS on seed 0, on one thread. fewsim's time includes its
ledger, its metrics and offline W&B logging with W&B's own process; imports are left out.

    python benchmarks/gp_loop.py
"""

import argparse
import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch
import wandb
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from threadpoolctl import threadpool_limits

from fewsim.cli.launch import launch
from fewsim.files.datasets import published_source
from fewsim.files.tables import read_table
from fewsim.learning.splits import paper_split

KNOWN = ["STAT_e", "DISS_f10_D", "CT_n_D_adj_An", "CT_n_A_adj_Ca", "DISS_wf10_D"]


def cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    return time.process_time() + sum(os.times()[2:4])


def ours(budget: int) -> tuple[float, float]:
    """CPU seconds and the final MAE."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["experiment=opv_paper", "sampler=igs", "diagnostics=[]", f"budget={budget}"]
        started = cpu_seconds()
        launch("run", [*options, f"dir={folder}"])
        wandb.teardown()
        seconds = cpu_seconds() - started
        return seconds, read_table(Path(folder, "metrics.csv")).numbers("mae")[-1]


def peer(budget: int) -> tuple[float, float]:
    """The same for a loop that refits with 10 restarts at each step."""
    source = published_source("solar_cells")
    x, jsc = source.pool.select(KNOWN).values, source.labels["jsc"]
    x, y = (x - x.mean(0)) / x.std(0), (jsc - jsc.mean()) / jsc.std()
    split = paper_split(len(y), 0.2, seed=0, initial=10)
    labelled, rest = split.candidates[:10].tolist(), split.candidates[10:].tolist()
    started = cpu_seconds()
    while True:
        gp = GaussianProcessRegressor(Matern(nu=1.5), n_restarts_optimizer=10, random_state=0)
        predicted = gp.fit(x[labelled], y[labelled]).predict(x)
        if len(labelled) == budget:
            mae = np.abs(predicted - y)[split.test].mean() * jsc.std()
            return cpu_seconds() - started, mae
        product = cdist(x[rest], x[labelled]) * np.abs(predicted[rest, None] - y[labelled])
        labelled.append(rest.pop(product.min(1).argmax()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=500)
    budget = parser.parse_args().budget
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        ours(12)  # imports and compiles
        results = {"fewsim": ours(budget), "scikit-learn": peer(budget)}
    for name, (seconds, mae) in results.items():
        print(f"{name}: {seconds:.1f} CPU s, final MAE {mae:.3f}")
    print(f"ratio: {results['scikit-learn'][0] / results['fewsim'][0]:.1f}")


if __name__ == "__main__":
    main()
