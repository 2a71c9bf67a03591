"""Run both papers' studies at a size that suits this machine, and write one report.

The same command resumes. docs/papers.md has the figures of the small size.

    python benchmarks/reproduce.py [--size small|paper] [--dir DIR] [STUDY ...]
"""

import argparse
from pathlib import Path

import joblib
import torch

from sweeps import fewsim

CORES_FOR_THE_PAPERS_SIZE = 16
GP = "seed=range(20) sampler=random,uncertainty,gsx,gsy,igs launcher=local"
CNN = "experiment=photonic_paper sampler=random,uncertainty,true_error"
STUDIES = {  # the overrides at the paper's size, and what the small size changes
    "opv": (f"experiment=opv_paper {GP}", "budget=190"),
    "opv_select": (f"experiment=opv_select_paper {GP}", "budget=120"),
    "elastic2d": (f"experiment=elastic2d_paper {GP}", "budget=180"),
    "elastic2d_generated": (
        f"experiment=elastic2d_paper dataset=composites_generated {GP}",
        "budget=400",
    ),
    "elastic3d": (
        f"experiment=elastic3d_paper {GP}",
        "dataset.n=2000 dataset.seed=1 generator.shape=[25,25,25] budget=400",
    ),
    "photonic": (f"{CNN} seed=range(10)", "seed=0 budget=250"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(STUDIES)}; by default all")
    parser.add_argument(
        "--size", choices=["small", "paper"], help="by default as the machine suits"
    )
    parser.add_argument("--dir", type=Path, default=Path("outputs/reproduce"))
    options = parser.parse_args()
    if unknown := set(options.studies) - STUDIES.keys():
        parser.error(f"no study {', '.join(unknown)}")
    for name in options.studies or STUDIES:
        many_cores = joblib.cpu_count() >= CORES_FOR_THE_PAPERS_SIZE
        fast_enough = torch.cuda.is_available() if name == "photonic" else many_cores
        size = options.size or ("paper" if fast_enough else "small")
        words = " ".join(STUDIES[name][: 2 if size == "small" else 1]).split()
        overrides = {word.partition("=")[0]: word for word in words}
        fewsim("run", "-m", *overrides.values(), "logger=csv", f"dir={options.dir / size / name}")
    fewsim("report", f"dir={options.dir}")


if __name__ == "__main__":
    main()
