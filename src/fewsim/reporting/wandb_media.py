"""What W&B shows of a finished run: plots, pictures and the model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import wandb
from PIL import Image
from scipy.special import ndtri

from fewsim.arrays import Array
from fewsim.campaign.folder import CONFIG, EXAMPLES, INPUTS, LEDGER, TEST_PREDICTIONS, RunFolder
from fewsim.files.archive import load_pool
from fewsim.files.tables import Table, read_table

PARITY_ROWS = 5000
PICTURE_PIXELS = 192
"""Smaller pictures are enlarged, since a browser would blur them."""


def final_media(folder: RunFolder, target: str) -> Mapping[str, Any]:
    """The plots of the test rows and the table of structures, where the run has them."""
    media: dict[str, Any] = {}
    if (folder.path / TEST_PREDICTIONS).exists():
        test = read_table(folder.path / TEST_PREDICTIONS)
        title = f"Parity of {target}"
        media["parity"] = wandb.plot.scatter(_sample(test), "label", "mean", title=title)
        media["calibration"] = wandb.plot.line(
            _calibration(test), "nominal", "observed", title="Calibration"
        )
    if (folder.path / EXAMPLES).exists():
        media["structures"] = _structures(folder, target)
    return media


def model_artifact(folder: RunFolder, name: str) -> wandb.Artifact:
    """The files that `fewsim predict` needs, laid out as in the run folder."""
    artifact = wandb.Artifact(name, type="model")
    for path in [folder.path / CONFIG, folder.path / LEDGER, *folder.path.glob("models/[!.]*")]:
        artifact.add_file(str(path), path.relative_to(folder.path).as_posix(), skip_cache=True)
    artifact.add_file(str(folder.path / INPUTS), skip_cache=True, policy="immutable")  # no copy
    return artifact


def _sample(test: Table) -> wandb.Table:
    rows = np.random.default_rng(0).permutation(len(test))[:PARITY_ROWS]
    numbers = np.column_stack([test.numbers(name) for name in test.columns])
    data = [[test.ids[row], *numbers[row].tolist()] for row in rows]
    return wandb.Table(columns=["id", *test.columns], data=data)


def _calibration(test: Table) -> wandb.Table:
    """The share of labels within mean ± z·std, against the share that a Gaussian has there."""
    nominal = np.linspace(0.05, 0.95, 19).round(2)
    error, std = abs(test.numbers("mean") - test.numbers("label")), test.numbers("std")
    observed = (error <= ndtri((1 + nominal[:, None]) / 2) * std).mean(axis=1)
    return wandb.Table(columns=["nominal", "observed"], data=np.c_[nominal, observed].tolist())


def _structures(folder: RunFolder, target: str) -> wandb.Table:
    pool, ledger = load_pool(folder.path / EXAMPLES)[0], folder.ledger
    values = pool.values.astype(float)
    darkness = (values - values.min()) / (np.ptp(values) or 1)
    table = wandb.Table(columns=["id", "structure", "label", "round", "predicted"])
    for id_, picture in zip(pool.ids, darkness, strict=True):
        forecast = ledger.forecasts.get(id_)
        label, round_ = ledger.values[id_][target], ledger.round_of[id_]
        table.add_data(id_, _image(picture), label, round_, forecast and forecast.mean)
    return table


def _image(darkness: Array) -> wandb.Image:
    image = Image.fromarray(np.round(255 * (1 - darkness)).astype(np.uint8))
    zoom = max(PICTURE_PIXELS // max(image.size), 1)
    size = image.width * zoom, image.height * zoom
    return wandb.Image(image.resize(size, Image.Resampling.NEAREST))
