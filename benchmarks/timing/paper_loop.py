"""One 500-label solar-cell campaign under the paper's protocol, with iGS on seed 0.

fewsim's time includes its ledger, its metrics and offline W&B logging with W&B's own process.
Each side gives its final MAE. Imports are left out.
"""

import sys
import tempfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import wandb
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from fewsim.cli.launch import launch
from fewsim.files.datasets import published_source
from fewsim.files.tables import read_table
from fewsim.learning.splits import paper_split
from peer import Timed
from timing.measure import cpu_seconds

BUDGET = 500
KNOWN = ["STAT_e", "DISS_f10_D", "CT_n_D_adj_An", "CT_n_A_adj_Ca", "DISS_wf10_D"]


def with_fewsim() -> Timed:
    """Through the command line's code."""
    _run(budget=12)  # imports and compiles
    return _run(BUDGET)


def _run(budget: int) -> Timed:
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        options = ["experiment=opv_paper", "sampler=igs", "diagnostics=[]", f"budget={budget}"]
        started = cpu_seconds()
        launch("run", [*options, f"dir={folder}"])
        wandb.teardown()
        seconds = cpu_seconds() - started
        return Timed(read_table(Path(folder, "metrics.csv")).numbers("mae")[-1], seconds)


def with_scikit_learn() -> Timed:
    """A loop that refits with 10 restarts at each step."""
    source = published_source("solar_cells")
    x, jsc = source.pool.select(KNOWN).values, source.labels["jsc"]
    x, y = (x - x.mean(0)) / x.std(0), (jsc - jsc.mean()) / jsc.std()
    split = paper_split(len(y), 0.2, seed=0, initial=10)
    labelled, rest = split.candidates[:10].tolist(), split.candidates[10:].tolist()
    started = cpu_seconds()
    while True:
        gp = GaussianProcessRegressor(Matern(nu=1.5), n_restarts_optimizer=10, random_state=0)
        with warnings.catch_warnings(action="ignore"):
            predicted = gp.fit(x[labelled], y[labelled]).predict(x)
        if len(labelled) == BUDGET:
            mae = np.abs(predicted - y)[split.test].mean() * jsc.std()
            return Timed(mae, cpu_seconds() - started)
        product = cdist(x[rest], x[labelled]) * np.abs(predicted[rest, None] - y[labelled])
        labelled.append(rest.pop(product.min(1).argmax()))
