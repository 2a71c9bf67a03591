"""How few labels the default GP needs, what each of its parts adds, and its calibration.

Errors are MAE in standard deviations of the target, over seeds that were not tuned on.

    python benchmarks/gp_labels.py [--dir DIR] [solar_cells] [composites] [composites3d] [tables]
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from fewsim.reporting.statistics import labels_needed
from sweeps import mean_with_interval, print_calibration, print_row, run_studies, sweep

SEEDS = range(100, 120)
PAPER_MODEL = "model=gp_paper", "sampler=igs"
POOL_3D = "dataset.n=2000", "dataset.seed=1", "generator.shape=[25,25,25]"


def ablation(
    folder: Path, base: list[str], variants: dict[str, tuple[str, ...]], counts: list[int]
) -> dict[str, pd.DataFrame]:
    """A table row for each variant. The first runs on to 100 labels, for its calibration."""
    frames: dict[str, pd.DataFrame] = {}
    for name, changes in variants.items():
        budget = f"budget={counts[-1] if frames else 100}"
        frames[name] = sweep(folder / name.replace(" ", "_"), SEEDS, *base, budget, *changes)
        print_row(name, frames[name], "mae_sd", counts)
    print_calibration(folder.name, next(iter(frames.values())))
    return frames


def print_labels_needed(frames: dict[str, pd.DataFrame], errors: list[float]) -> None:
    for name, frame in frames.items():
        curve = frame.groupby("n_labels").mae_sd.mean()
        needed = [labels_needed(curve.index.to_numpy(), curve.to_numpy(), e) for e in errors]
        print(f"{name}: {np.round(needed, 1)} labels for {errors}")


def solar_cells(folder: Path) -> None:
    variants = {
        "default": (),
        "random labels": ("sampler=random",),
        "no power transforms": ("model.warp=false",),
        "paper GP with iGS": PAPER_MODEL,
        "split by PHI and CHI": ("dataset.group_by=[PHI,CHI]",),
    }
    frames = ablation(folder, ["experiment=opv", "dataset.split=paper"], variants, [22, 28, 40, 50])
    print_labels_needed(frames, [0.1285, 0.0887])


def composites(folder: Path) -> None:
    variants = {
        "default": (),
        "random labels": ("sampler=random",),
        "no power transforms": ("model.warp=false",),
        "two-point components": ("features=two_point",),
    }
    ablation(folder, ["experiment=elastic2d"], variants, [10, 20])


def composites3d(folder: Path) -> None:
    base = ["experiment=elastic3d", *POOL_3D, "dataset.split=paper", "dataset.test_size=0.2"]
    frame = ablation(folder, base, {"default": ()}, [5, 10, 20, 50])["default"]
    print_row("default, in GPa", frame, "mae", [5, 10, 20, 50])


def tables(folder: Path) -> None:
    """The default sampler beside random on tables that nothing was tuned on, paired by seed."""
    problems = {
        "diabetes": datasets.load_diabetes(return_X_y=True),
        "friedman1": datasets.make_friedman1(1000, noise=1.0, random_state=0),
        "friedman2": datasets.make_friedman2(1000, noise=125.0, random_state=0),
        "friedman3": datasets.make_friedman3(1000, noise=0.1, random_state=0),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, (x, y) in problems.items():
        table = folder / f"{name}.csv"
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(table, index_label="id")
        options = f"dataset.table={table}", "target=y", "sampler=random,variance_reduction"
        frame = sweep(folder / name, SEEDS, *options)
        for count in (50, 100):
            by_seed = frame[frame.n_labels == count].set_index(["sampler", "seed"]).mae_sd
            ours, random = by_seed["variance_reduction"], by_seed["random"]
            difference = mean_with_interval(ours - random)
            print(f"| {name} | {count} | {random.mean():.3f} | {ours.mean():.3f} | {difference} |")
        print_calibration(name, frame[frame.sampler != "random"])


if __name__ == "__main__":
    studies = solar_cells, composites, composites3d, tables
    run_studies(__doc__, Path("outputs/gp_labels"), *studies)
