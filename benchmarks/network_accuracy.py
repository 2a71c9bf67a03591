"""Test errors of the networks with random labels on the balanced photonic pool.

    python benchmarks/network_accuracy.py [--labels 250] [--seeds 100 101 102] [OVERRIDE ...]

The overrides are those of `fewsim run`, such as model=cnn_dropout; the default is the paper's CNN.
Every model gets the same 1,500 test cells and the same labels for a seed.
"""

import argparse
import time

import hydra
import numpy as np
from scipy.stats import spearmanr

from fewsim.cli.config import build, plain
from fewsim.cli.help import CONF
from fewsim.files.cache import CachedOracle, cached_pool
from fewsim.learning.contracts import Labels
from fewsim.learning.loop import hidden_labels
from fewsim.models.network.backbones import MLP
from fewsim.photonics.invariants import FourierInvariants

TEST_CELLS = 1500
DEFAULTS = ["dataset=photonic_balanced", "oracle.k_grid=paper", "model=cnn_paper"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--labels", type=int, default=250)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    options = parser.parse_args()
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        config = plain(hydra.compose("run", DEFAULTS + options.overrides))
    pool = cached_pool(build(config["generator"]), config["dataset"]["n"], seed=0)
    gaps = hidden_labels(CachedOracle(build(config["oracle"])), pool, "gap")
    model = build(config["model"])
    inputs = (FourierInvariants().transform(pool) if type(model.backbone) is MLP else pool).values

    print(f"{len(pool)} cells, variance of the gap {gaps.var():.1f}, {options.labels} labels")
    print("seed       MSE  Spearman  CPU s of the fit")
    results = []
    for seed in options.seeds:
        rng = np.random.default_rng(seed)
        test, others = np.split(rng.permutation(len(pool)), [TEST_CELLS])
        labelled = others[: options.labels]
        started = time.process_time()
        model.fit(inputs, Labels(labelled, gaps[labelled]), rng)
        seconds = time.process_time() - started
        posterior = model.posterior(inputs[test])
        errors = (posterior.target_mean() - gaps[test]) ** 2
        results.append([errors.mean(), spearmanr(posterior.variance, errors).statistic, seconds])
        print(f"{seed:<4}", *(f"{value:9.2f}" for value in results[-1]), flush=True)
    if len(results) > 1:
        errors = np.std(results, axis=0, ddof=1) / len(results) ** 0.5
        for name, row in [("mean", np.mean(results, axis=0)), ("s.e.", errors)]:
            print(name, *(f"{value:9.2f}" for value in row))


if __name__ == "__main__":
    main()
