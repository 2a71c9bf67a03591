"""A run's metrics in Weights & Biases, with the number of labels as the x axis."""

import json
import logging
import math
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fewsim.campaign.folder import RunFolder
from fewsim.files.atomic import atomic_path
from fewsim.learning.contracts import Logger
from fewsim.options import choice

STATE = "wandb/fewsim.json"
"""The W&B id of a run folder, and how much W&B had of it when it last finished."""
FINISH_SECONDS = 300
"""A server that does not answer holds a finished job no longer than this."""

log = logging.getLogger(__name__)


@dataclass
class WandbLogger(Logger):
    """One W&B run for a run folder, however often it is resumed. Its files stay in the folder.

    Whatever goes wrong in W&B is one warning, and the run goes on without it.
    """

    mode: Literal["offline", "online"] = "offline"
    project: str = "fewsim"
    entity: str | None = None

    def __post_init__(self) -> None:
        choice("logger.mode", self.mode, "offline", "online")

    def open(self, folder: Path, config: Mapping[str, Any]) -> None:
        self._folder, self._config = folder.absolute(), config
        self._rows: list[Mapping[str, float]] = []
        self._run: Any = None
        self._has_failed = False
        with self._harmless():
            file = folder / STATE
            state = json.loads(file.read_bytes()) if file.exists() else {}
            self._id = state.get("id") or secrets.token_hex(6)
            self._finished_at = state["labels"] if state.get("to") == self._destination() else 0
            if not self._finished_at:
                self._start()

    def log(self, metrics: Mapping[str, float]) -> None:
        if self._has_failed:
            return
        self._rows.append(metrics)
        with self._harmless():
            if self._run is not None:
                self._send(metrics)
            elif metrics["n_labels"] > self._finished_at:
                self._start()

    def close(self, succeeded: bool) -> None:
        if self._run is None:
            return
        if succeeded and not self._has_failed:
            with self._harmless():
                self._send_results()
        with self._harmless():
            self._run.finish(exit_code=0 if succeeded else 1)
            if succeeded and not self._has_failed:
                self._remember(labels=self._rows[-1]["n_labels"], to=self._destination())

    def _start(self) -> None:
        # W&B reports errors and usage by default, and its service does so even when offline.
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        choices = self._config.get("choices", {})
        self._run = wandb.init(
            mode=self.mode,
            project=self.project,
            entity=self.entity,
            id=self._id,
            resume="allow" if self.mode == "online" else None,
            reinit="create_new",
            dir=self._folder,
            name=self._folder.name,
            group=choices.get("experiment") or choices.get("dataset"),
            job_type=choices.get("sampler"),
            config=dict(self._config),
            settings=wandb.Settings(
                silent=True,
                console="off",
                finish_timeout=FINISH_SECONDS,
                finish_timeout_raises=True,
                # The survey of the machine can query a cloud's metadata service.
                x_disable_machine_info=True,
                x_disable_meta=True,
                x_disable_stats=True,
            ),
        )
        self._run.define_metric("*", step_metric="n_labels")
        self._id = self._run.id  # a W&B sweep gives its own
        self._remember()
        # Online, the server has the start of the curve. Offline, a new record replaces the old.
        self._sent = self._run.summary.get("n_labels", 0) if self._run.resumed else 0
        for metrics in self._rows:
            self._send(metrics)
        for record in self._folder.glob(f"wandb/offline-run-*-{self._id}*"):
            if not record.samefile(Path(self._run.dir).parent):
                shutil.rmtree(record)

    def _send(self, metrics: Mapping[str, float]) -> None:
        if metrics["n_labels"] > self._sent:
            self._run.log({name: value for name, value in metrics.items() if math.isfinite(value)})

    def _send_results(self) -> None:
        from fewsim.reporting.wandb_media import final_media, model_artifact

        folder = RunFolder(self._folder)
        with _staging_in(Path(self._run.dir).parent):
            self._run.log_artifact(model_artifact(folder, f"model-{self._id}"))
            if media := final_media(folder, self._config["target"]):
                self._run.log(media)

    def _destination(self) -> list[str | None]:
        return [self.mode, self.entity, self.project]

    def _remember(self, **finished: object) -> None:
        with atomic_path(self._folder / STATE) as draft:
            draft.write_text(json.dumps({"id": self._id, **finished}))

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._has_failed:
                log.warning(
                    "W&B failed, and the run goes on without it: %s. "
                    "`fewsim run dir=%s` with the same logger options sends it later",
                    " ".join(str(error).split()).rstrip(".") or repr(error),
                    self._folder,
                )
            self._has_failed = True


@contextmanager
def _staging_in(folder: Path) -> Iterator[None]:
    """Files wait for their upload here. W&B's own place is in the user's home."""
    previous = os.environ.get("WANDB_DATA_DIR")
    os.environ["WANDB_DATA_DIR"] = str(folder)
    try:
        yield
    finally:
        del os.environ["WANDB_DATA_DIR"]
        os.environ.update({"WANDB_DATA_DIR": previous} if previous else {})
