"""A run's metrics in Weights & Biases, with the number of labels as the x axis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import wandb

from fewsim.errors import InputError
from fewsim.learning.contracts import Logger


@dataclass
class WandbLogger(Logger):
    """One W&B run a job. Its files are kept in the run folder."""

    mode: Literal["offline", "online"] = "offline"
    project: str = "fewsim"
    entity: str | None = None

    def __post_init__(self) -> None:
        if self.mode not in ("offline", "online"):
            raise InputError(f"logger.mode must be offline or online, not {self.mode!r}")

    def open(self, folder: Path, config: Mapping[str, Any]) -> None:
        choices = config.get("choices", {})
        self._run = wandb.init(
            mode=self.mode,
            project=self.project,
            entity=self.entity,
            dir=folder,
            name=folder.name,
            group=choices.get("experiment"),
            job_type=choices.get("sampler"),
            config=dict(config),
            settings=wandb.Settings(silent=True, console="off"),
        )
        self._run.define_metric("*", step_metric="n_labels")

    def log(self, metrics: Mapping[str, float]) -> None:
        self._run.log({name: value for name, value in metrics.items() if math.isfinite(value)})

    def close(self, succeeded: bool) -> None:
        self._run.finish(exit_code=0 if succeeded else 1)
