"""How few labels the default photonic model needs, what each of its parts adds, and its search.

Errors are test MSE in points², on the paper's k grid, over seeds and pools that were not tuned on.

    python benchmarks/photonic_labels.py [--dir DIR] [STUDY ...]
"""

from pathlib import Path

import pandas as pd

from sweeps import fewsim, print_calibration, print_row, run_studies, sweep

SEEDS = range(100, 110)
EXPERIMENT = "experiment=photonic"
GENERATED = EXPERIMENT, "dataset.seed=1", "oracle.k_grid=paper"
RANDOM = "sampler=random", "initial=50", "batch=50"
"""Random picks do not depend on the batch size, so these runs fit only where they are read."""


def labelled_pool(folder: Path, generator: str, only_gap: bool = False) -> tuple[str, str]:
    """The overrides that give a new pool and its labels as files."""
    cells, labels = folder.parent / f"{generator}.npz", folder.parent / f"{generator}.csv"
    if not labels.exists():
        fewsim("generate", f"generator={generator}", "n=11376", "seed=1", f"out={cells}")
        fewsim("simulate", "oracle=tm_bands_paper", f"structures={cells}", f"out={labels}")
    if only_gap:
        gaps = pd.read_csv(labels, usecols=["id", "gap"], dtype=str)
        gaps.to_csv(labels := labels.with_suffix(".gap.csv"), index=False)
    return f"dataset.structures={cells}", f"dataset.labels={labels}"


def print_rows(folder: Path, variants: dict[str, tuple[str, ...]], counts: list[int]) -> None:
    for name, overrides in variants.items():
        frame = sweep(folder / name.replace(" ", "_"), SEEDS, f"budget={counts[-1]}", *overrides)
        print_row(name, frame, "mse", counts)


def default(folder: Path) -> None:
    frame = sweep(folder, SEEDS, *GENERATED, "budget=250")
    for metric in ("mse", "mae", "estimated_mae", "coverage", "coverage_nonzero"):
        print_row(metric, frame, metric, [15, 25, 50, 100, 250])
    print_calibration("cells with a gap", frame.assign(coverage=frame.coverage_nonzero))


def search(folder: Path) -> None:
    options = "dataset=photonic_natural", "goal=maximize", "budget=100"
    frame = sweep(folder, SEEDS, EXPERIMENT, *options, *labelled_pool(folder, "level_set"))
    print_row("found of the 10 largest", frame, "top10_found", [25, 50, 100])
    print("in the worst run:", frame[frame.n_labels == 100].top10_found.min())


def model(folder: Path) -> None:
    """With random labels, each row adds one part to the row above it."""
    only_gap = EXPERIMENT, *labelled_pool(folder, "level_set_balanced", only_gap=True)
    variants = {
        "Fourier features": (*only_gap, "model=mlp", "model.weight_decay=0.01"),
        "symmetries and emphasis": (*only_gap, "model.parts=null", "model.process_share=0"),
        "Gaussian process": (*only_gap, "model.parts=null"),
        "censored zeros": only_gap,
        "nine signed gaps": GENERATED,
        "three networks": (*GENERATED, "model.members=3"),
    }
    print_rows(folder, {name: (*rest, *RANDOM) for name, rest in variants.items()}, [50, 100])


def samplers(folder: Path) -> None:
    only_gap = EXPERIMENT, *labelled_pool(folder, "level_set_balanced", only_gap=True)
    variants = {"maxdet": (*GENERATED, "sampler=maxdet"), "only the gap": only_gap}
    print_rows(folder, variants, [25, 50, 100])


def first_batch(folder: Path) -> None:
    print_rows(folder, {"25 random labels first": (*GENERATED, "initial=25")}, [25, 50])


def cnn(folder: Path) -> None:
    options = "features=raw", "model=cnn_periodic", "sampler=random", "initial=100"
    print_rows(folder, {"periodic CNN": (*GENERATED, *options)}, [100])


def many_labels(folder: Path) -> None:
    print_rows(folder, {"batches of 100": (*GENERATED, "initial=100", "batch=100")}, [500, 1000])


if __name__ == "__main__":
    studies = default, search, model, samplers, first_batch, cnn, many_labels
    run_studies(__doc__, Path("outputs/photonic_labels"), *studies)
