"""Drift-diffusion on a real morphology: grid refinement, hard cases, and the J-V curve."""

import os
import time
from pathlib import Path

import numpy as np

from fewsim.arrays import Array
from fewsim.microstructure.solar.drift_diffusion import DriftDiffusion


def show(name: str, structure: Array, oracle: DriftDiffusion) -> None:
    started = time.process_time()
    solution = oracle.solve(structure)
    print(
        f"{name:34} {solution.current:8.3f} A/m², {solution.iterations} iterations, "
        f"{time.process_time() - started:.1f} CPU s"
    )


def main() -> None:
    data = np.load(Path(os.environ["FEWSIM_DATA"]) / "opv_morphologies.npz")
    real = data["structures"][200]
    print(data["ids"][200])
    for factor in (1, 2, 4, 8, 16):
        refined = np.kron(real[:, :10], np.ones((factor, factor), np.uint8))
        oracle = DriftDiffusion(pixel_size=1 / factor, tolerance=1e-4)
        show(f"10 columns, pixels of 1/{factor} nm", refined, oracle)

    row, column = np.indices(real.shape)
    islands = np.hypot(row % 50 - 25, column % 50 - 25) > 15
    show("defaults", real, DriftDiffusion())
    show("absorbing contacts", real, DriftDiffusion(selective_contacts=False))
    show("minority mobility 1e-6", real, DriftDiffusion(minority_mobility=1e-6))
    show("donor islands, the same", islands, DriftDiffusion(minority_mobility=1e-6))
    show("holes 1e4 times slower", real, DriftDiffusion(hole_mobility=2e-11))
    show("one phase", np.zeros_like(real), DriftDiffusion())
    show("no light", real, DriftDiffusion(generation=0))

    started = time.process_time()
    values = DriftDiffusion(voltages=[0.2, 0.4, 0.6]).simulate(real)
    print({name: round(value, 3) for name, value in values.items()})
    print(f"J-V curve: {time.process_time() - started:.1f} CPU s")


if __name__ == "__main__":
    main()
