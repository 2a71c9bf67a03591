"""Running Lightning's Trainer as a library call: silent, leaving no files, and interruptible."""

import logging
import signal
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException
from lightning.pytorch.utilities.warnings import PossibleUserWarning

from fewsim.models.network.module import NetworkModule
from fewsim.progress import progress


def train(module: NetworkModule) -> None:
    """Train on the device of the module's data, where the network is left.

    Raises:
        SystemExit: With status 143 after SIGTERM, where Lightning would report success.
        KeyboardInterrupt: After Ctrl-C, where Lightning would exit.
    """
    device = module.inputs.device
    with (
        _quiet(),
        tempfile.TemporaryDirectory() as empty,  # under SLURM, any checkpoint here would be loaded
        progress("Training", len(module.all_rows)) as module.advance,
    ):
        trainer = _trainer(device, empty)
        try:
            trainer.fit(module)
        except SIGTERMException:
            pass
        except SystemExit as stop:
            if isinstance(stop.__context__, KeyboardInterrupt):
                raise stop.__context__ from None
            raise
    if trainer.received_sigterm:
        raise SystemExit(128 + signal.SIGTERM)
    module.network.to(device)


def _trainer(device: torch.device, folder: str) -> Trainer:
    return Trainer(
        accelerator=device.type,
        devices=[device.index] if device.type == "cuda" else 1,
        max_epochs=1,
        plugins=[LightningEnvironment()],  # one process, whatever SLURM's variables say
        default_root_dir=folder,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )


@contextmanager
def _quiet() -> Iterator[None]:
    levels = {
        log: log.level for log in map(logging.getLogger, ["lightning.pytorch", "lightning.fabric"])
    }
    try:
        for log in levels:
            log.setLevel(logging.WARNING)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", ".*LeafSpec")  # Lightning's own use of torch
            yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
