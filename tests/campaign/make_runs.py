"""Wrote format1_runs/, small folders of `fewsim run`, for later versions to open.

They stand for what users have stored, so they are never written again: a new name in RUNS adds a
folder and leaves the others as they are.
"""

import subprocess
import sys
from pathlib import Path

CELLS = "dataset=photonic_natural generator.resolution=16 dataset.seed=3"
RUNS = {
    "fourier_net": f"{CELLS} features=fourier model=fourier_net model.backbone.widths=[8,8] "
    "model.steps=40",
    "cnn_paper": f"{CELLS} features=raw model=cnn_paper model.backbone.channels=[2,3] "
    "model.backbone.width=6 model.epochs=15 sampler=uncertainty",
    "gp_paper_select": "dataset=composites_generated generator.shape=[15,15] "
    "generator.grain_size=[2,6] features=two_point features.cutoff=4 features.n_components=5 "
    "model=gp_paper_select model.every=4 model.trees=10 sampler=igs",
}
SHARED = "dataset.n=40 dataset.test_size=10 initial=12 batch=3 budget=18 logger=csv device=cpu"

samples = Path(__file__).parent / "format1_runs"
samples.mkdir(exist_ok=True)
for name, options in RUNS.items():
    if not (folder := samples / name).exists():
        for command in (f"run {SHARED} {options}", f"predict out={name}/predictions.csv"):
            arguments = [sys.executable, "-m", "fewsim", *command.split(), f"dir={name}"]
            subprocess.run(arguments, cwd=samples, check=True)
        for file in [folder / "provenance.json", *folder.glob("*.lock")]:
            file.unlink()
