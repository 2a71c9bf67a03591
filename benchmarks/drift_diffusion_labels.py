"""Both solar-cell oracles against the published |JSC| of real morphologies, with their cost.

The pairs of blend ratio and χ go alternately to a tuning half and a reporting half. Intervals
resample whole pairs, since the snapshots of one run are related.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.constants import e as CHARGE
from scipy.constants import nano
from scipy.stats import spearmanr

from fewsim.arrays import Array
from fewsim.microstructure.solar.drift_diffusion import DriftDiffusion
from fewsim.microstructure.solar.exciton import Exciton

DIFFUSION_LENGTHS = (3, 5, 10)


def measure(structure: Array) -> dict[str, float]:
    oracle = DriftDiffusion()
    started = time.process_time()
    solution = oracle.solve(structure)
    solved = time.process_time()
    row = {"jsc": solution.current, "jsc_matched": oracle.matched_current(structure, solution)}
    row["solve CPU s"] = solved - started
    row["label CPU s"] = time.process_time() - started
    generated = CHARGE * solution.net_generation.mean() * len(structure) * nano
    row["row imbalance %"] = 100 * np.abs(solution.row_currents / generated - 1).max()
    row["iterations"] = solution.iterations
    started = time.process_time()
    for length in DIFFUSION_LENGTHS:
        row[f"exciton L={length}"] = Exciton(diffusion_length=length).simulate(structure)["jsc"]
    row["exciton CPU s"] = (time.process_time() - started) / len(DIFFUSION_LENGTHS)
    return row


def agreement(half: pd.DataFrame, column: str) -> str:
    rng = np.random.default_rng(0)
    pairs = [rows[[column, "published"]].to_numpy() for _, rows in half.groupby("pair")]
    draws = rng.integers(len(pairs), size=(500, len(pairs)))
    resampled = [spearmanr(np.concatenate([pairs[i] for i in draw])).statistic for draw in draws]
    low, high = np.percentile(resampled, [2.5, 97.5])
    ratios = (half.published / half[column]).quantile([0.5, 0.05, 0.95])
    return (
        f"{column:13} Spearman {spearmanr(half[column], half.published).statistic:.3f} "
        f"({low:.3f} to {high:.3f}); published / ours {{:.2f}} (5-95%: {{:.2f}} to {{:.2f}})"
    ).format(*ratios)


def main(every: int, tuning_only: bool) -> None:
    data = np.load(Path(os.environ["FEWSIM_DATA"]) / "opv_morphologies.npz")
    pairs = np.unique([id_.rsplit("_", 1)[0] for id_ in data["ids"]], return_inverse=True)[1]
    table = pd.DataFrame({"published": np.abs(data["jsc"]), "pair": pairs})
    table["half"] = np.where(pairs % 2, "reporting", "tuning")
    table = (table[table.half == "tuning"] if tuning_only else table).iloc[::every]
    measured = pd.DataFrame(map(measure, data["structures"][table.index]), index=table.index)
    table = table.join(measured)
    for name, half in [*table.groupby("half"), ("all", table)]:
        print(f"{name}: {len(half)} morphologies of {half.pair.nunique()} pairs")
        for column in measured.filter(regex="jsc|L="):
            print(" ", agreement(half, column))
    print(measured.agg(["min", "median", "max"]).T.round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every n-th morphology")
    parser.add_argument("--tuning-only", action="store_true")
    main(**vars(parser.parse_args()))
