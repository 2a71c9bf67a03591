"""The choice of `minority_mobility`, on a third of the tuning half at half the resolution."""

import os
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from fewsim.microstructure.solar.drift_diffusion import DriftDiffusion

if __name__ == "__main__":
    data = np.load(Path(os.environ["FEWSIM_DATA"]) / "opv_morphologies.npz")
    pairs = np.unique([id_.rsplit("_", 1)[0] for id_ in data["ids"]], return_inverse=True)[1]
    rows = np.flatnonzero(pairs % 2 == 0)[::3]
    for factor in (0.002, 0.01, 0.03, 0.1, 1):
        oracle = DriftDiffusion(minority_mobility=factor, pixel_size=2, tolerance=0.01)
        currents = [oracle.solve(image).current for image in data["structures"][rows, ::2, ::2]]
        print(f"{factor:g}: Spearman {spearmanr(currents, -data['jsc'][rows]).statistic:.3f}")
