"""Wall time of the paper's whole campaign through `fewsim run`, beside a plain torch loop.

    python benchmarks/network_campaign.py [OVERRIDE ...]

It is meant for a GPU; on a CPU add, say, budget=100 model.epochs=5. A first campaign of one epoch a
round compiles the step and caches the labels, which random sampling asks for again in the second.
The plain loop trains the same network from a DataLoader that moves each cell on its own. Its time
for the campaign is extrapolated from a sample of steps.
"""

import math
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch
import yaml
from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset

from fewsim.cli.main import main as fewsim
from fewsim.devices import resolve_device
from fewsim.models.network.backbones import CNN
from fewsim.models.network.last_layer import MeanFieldLastLayer
from fewsim.models.network.network import Network

BATCH = 64
SIZE = 32


def campaign_seconds(folder: Path, overrides: list[str]) -> float:
    started = time.perf_counter()
    sys.argv = ["fewsim", "run", "experiment=photonic_paper", *overrides]
    sys.argv += ["sampler=random", f"dir={folder}"]
    fewsim()
    return time.perf_counter() - started


class MovedCells(TensorDataset):
    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        cell, gap = super().__getitem__(index)
        x, y, turns, mirror = torch.randint(SIZE, (4,)).tolist()
        cell = cell.roll((x, y), (0, 1)).rot90(turns % 4)
        return cell.flip(0) if mirror % 2 else cell, gap


def plain_step_seconds(device: torch.device) -> float:
    steps = 500 if device.type == "cuda" else 20
    network = Network(CNN().build((SIZE, SIZE)), MeanFieldLastLayer(128)).to(device)
    optimiser = torch.optim.Adadelta(network.parameters(), lr=0.1)
    data = MovedCells(torch.randn(steps * BATCH, SIZE, SIZE), torch.rand(steps * BATCH))
    weights = torch.full((BATCH,), 1 / BATCH, device=device)
    for _ in ("warm-up", "timed"):
        started = time.perf_counter()
        for cells, gaps in DataLoader(data, BATCH, shuffle=True):
            optimiser.zero_grad()
            features = network.layers(cells.to(device))
            loss = network.last_layer.loss(features, gaps.to(device), weights)
            loss.backward()
            optimiser.step()
        loss.item()
    return (time.perf_counter() - started) / steps


def main() -> None:
    overrides = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        preparation = campaign_seconds(Path(scratch, "first"), [*overrides, "model.epochs=1"])
        seconds = campaign_seconds(folder := Path(scratch, "timed"), overrides)
        model = yaml.safe_load((folder / "config.yaml").read_text())["model"]
        counts = pd.read_csv(folder / "metrics.csv")["n_labels"]
    steps = sum(model["epochs"] * math.ceil(n / model["batch_size"]) for n in counts)
    device = resolve_device(model["device"])
    plain = steps * plain_step_seconds(device)
    print(f"Device: {torch.cuda.get_device_name(device) if device.type == 'cuda' else 'CPU'}")
    print(f"Pool, labels and compilation: {preparation:.1f} s")
    print(f"Campaign: {seconds:.1f} s for {steps} steps, {1e3 * seconds / steps:.2f} ms a step")
    print(f"Plain loop: {plain:.1f} s extrapolated, {plain / seconds:.1f} times as long")


if __name__ == "__main__":
    main()
