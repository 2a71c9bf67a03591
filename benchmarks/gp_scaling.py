"""Time a round and peak memory of the default GP at 1,000 labels, against the size of the pool.

Each size runs in a process of its own, on one thread. The first round refits the
hyperparameters and factorises; the later ones add a label each to the stored posterior.

    python benchmarks/gp_scaling.py
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from fewsim.learning.contracts import Sampler
from fewsim.learning.dataset import StoredLabels
from fewsim.learning.learner import Learner
from fewsim.learning.loop import run_loop
from fewsim.learning.pool import Pool
from fewsim.learning.schedule import Schedule
from fewsim.models.gp.surrogate import GaussianProcess
from fewsim.samplers.conditioning import VarianceReduction
from fewsim.samplers.greedy import Greedy

LABELS, ROUNDS, FEATURES = 1000, 10, 15


def measure(rows: int, sampler: Sampler) -> str:
    """One row of the table."""
    x = np.random.default_rng(0).normal(size=(rows, FEATURES))
    pool = Pool.numbered(x, [f"x{column}" for column in range(FEATURES)])
    oracle = StoredLabels(pool, {"y": np.sin(x[:, 0]) * x[:, 1] + x[:, 2]}, "y")
    seconds = []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        learner = Learner(pool, GaussianProcess(), sampler, folder, "y")
        for budget in (LABELS + 1, LABELS + 1 + ROUNDS):
            started = time.process_time()
            run_loop(learner, pool, oracle, Schedule(LABELS, 1, budget))
            seconds.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    name = type(sampler).__name__
    return (
        f"| {name} | {rows:,} | {seconds[0]:.1f} s | {seconds[1] / ROUNDS:.3f} s | {peak:.2f} GB |"
    )


if __name__ == "__main__":
    print("| sampler | rows | first round | later round | peak memory |")
    for sampler in (Greedy(), VarianceReduction()):
        for rows in (10_000, 100_000):
            with ProcessPoolExecutor(1) as process:
                print(process.submit(measure, rows, sampler).result(), flush=True)
