"""Run sweeps through the command line, and summarise their metrics over the seeds."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from scipy.stats import t

from fewsim.campaign.folder import LEDGER, RunFolder


def run_studies(doc: str, folder: Path, *everything: Callable[[Path], None]) -> None:
    """A script's command line: run the studies that it names, or all, each in its own folder."""
    studies = {study.__name__: study for study in everything}
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("studies", nargs="*", default=list(studies), help=", ".join(studies))
    parser.add_argument("--dir", type=Path, default=folder)
    options = parser.parse_args()
    for name in options.studies:
        studies[name](options.dir / name)


def fewsim(*arguments: str) -> None:
    """Run a command; its results go to standard error, among the progress."""
    subprocess.run([sys.executable, "-m", "fewsim", *arguments], check=True, stdout=sys.stderr)


def sweep(folder: Path, seeds: range, *overrides: str) -> pd.DataFrame:
    """Run what is missing of a sweep, and return the metrics of every run in the folder."""
    swept = f"seed=range({seeds.start},{seeds.stop})"
    fewsim("run", "-m", swept, "logger=csv", *overrides, f"dir={folder}")
    rows = []
    for ledger in folder.glob(f"*/{LEDGER}"):
        run = RunFolder(ledger.parent)
        config = run.read_config()
        facts = {
            "seed": config["seed"],
            "sampler": config["choices"]["sampler"],
            "target_std": config["data"]["target_std"],
        }
        rows += [facts | metrics for metrics in run.ledger.metrics.values()]
    frame = pd.DataFrame(rows)
    return frame.assign(mae_sd=frame.mae / frame.target_std)


def mean_with_interval(values: pd.Series, digits: int = 3) -> str:
    """The mean ± the half-width of its 95% interval."""
    half_width = t.ppf(0.975, len(values) - 1) * values.sem()
    return f"{values.mean():.{digits}f} ± {half_width:.{digits}f}"


def print_row(name: str, frame: pd.DataFrame, metric: str, counts: Sequence[int]) -> None:
    """A Markdown row of one metric at these numbers of labels."""
    cells = (mean_with_interval(frame.loc[frame.n_labels == n, metric]) for n in counts)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_calibration(name: str, frame: pd.DataFrame, fewest: int = 50) -> None:
    """The range, over the rounds from `fewest` labels on, of the means over the seeds."""
    means = frame[frame.n_labels >= fewest].groupby("n_labels").mean(numeric_only=True)
    coverage, ratio = means.coverage, means.estimated_mae / means.mae
    print(
        f"{name}: coverage {coverage.min():.3f} to {coverage.max():.3f}, "
        f"estimated_mae / mae {ratio.min():.2f} to {ratio.max():.2f}",
        flush=True,
    )
