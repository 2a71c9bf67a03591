"""Runs a command under Hydra."""

import importlib
import logging
import os
import re
import sys
import time
from functools import partial
from pathlib import Path
from typing import NoReturn

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from fewsim.campaign.folder import CONFIG, RunFolder
from fewsim.cli.config import PATH_KEYS
from fewsim.cli.extensions import make_importable, note_config_dir
from fewsim.cli.help import CONF
from fewsim.cli.mistakes import ERROR, MISTAKES, one_line
from fewsim.cli.signals import TERMINATED, stoppable
from fewsim.errors import InputError
from fewsim.process import collect_garbage_seldom, reuse_freed_memory
from fewsim.progress import console

SINGLE_TEXT_KEYS = {"dir", "oracle.command", "oracle.directory", "oracle.folder"}
"""A comma in their values starts no sweep."""
TEXT_KEYS = {"out", "structures", "table", "results", "target", *PATH_KEYS, *SINGLE_TEXT_KEYS}
TEXT_KEYS |= {"labels", "exclude", "symmetry", "prefix", "retry", "release"}
"""Their values are taken as typed, since Hydra's grammar refuses or converts many file names."""

SEARCH = {"sampler": "expected_improvement", "dataset.test_size": 0}
"""What `goal=` implies unless it is overridden: a held-out structure could not be found."""
ON_GPU = {"device": "cuda"}
"""What `launcher=slurm_gpu` implies, so that a job fails if torch does not see its GPU."""


def launch(name: str, arguments: list[str]) -> None:
    """Compose conf/NAME.yaml with these arguments and execute the command, once or as a sweep."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises, and does not print
    collect_garbage_seldom()
    reuse_freed_memory()
    _log_to_standard_error()
    try:
        sys.argv = [f"fewsim {name}", *_hydra_arguments(name, arguments)]
        with stoppable():
            hydra.main(str(CONF), name, version_base="1.3")(partial(_job, name, os.getpid()))()
    except MISTAKES as error:
        _refuse(error)
    except KeyboardInterrupt:
        print("fewsim: interrupted; the same command goes on from here", file=sys.stderr)
        sys.exit(130)
    except SystemExit as stop:
        if stop.code == TERMINATED:
            print("fewsim: terminated; the same command goes on from here", file=sys.stderr)
        raise


def _job(name: str, launching_pid: int, config: DictConfig) -> object:
    _log_to_standard_error()
    execute = partial(_execute, name, config)
    if HydraConfig.get().mode == RunMode.MULTIRUN:
        from fewsim.cli.sweep import run_job

        return run_job(execute, config, launching_pid)
    try:
        return execute()
    except MISTAKES as error:  # here, or Hydra would add a line of its own
        _refuse(error)


def _execute(name: str, config: DictConfig) -> None:
    note_config_dir(config)
    make_importable(config)
    folder = OmegaConf.select(config, "dir")
    if name != "report" and folder and RunFolder.is_run(Path(str(folder))):
        make_importable(yaml.safe_load(Path(str(folder), CONFIG).read_bytes()))
    importlib.import_module(f"fewsim.cli.{name}").execute(config)


def _hydra_arguments(name: str, arguments: list[str]) -> list[str]:
    """The overrides, in Hydra's grammar, and then the flags, which may stand anywhere."""
    is_sweep = bool({"-m", "--multirun"} & set(arguments))
    overrides, flags = [], []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_override = "=" in argument or argument.startswith("~")
        if argument.startswith("-") or previous in ("--config-dir", "-cd") or not is_override:
            flags.append(argument)
        else:
            overrides.append(_spelled_for_hydra(argument, is_sweep))
    has_launcher = any(re.match(r"\+*hydra[./]launcher", override) for override in overrides)
    if name != "run":
        if is_sweep or has_launcher:
            raise InputError("only `fewsim run` takes -m or launcher=, and not on a campaign")
        return [*overrides, *flags]

    parsed = OverridesParser.create().parse_overrides(overrides)
    given = {override.key_or_group: override.value() for override in parsed}
    implied = SEARCH if given.get("goal") else {}
    if given.get("hydra/launcher") == "slurm_gpu":
        implied = implied | ON_GPU
    overrides += [f"{key}={value}" for key, value in implied.items() if key not in given]
    if "dir" not in given:
        overrides.append(time.strftime(f"dir='outputs/%Y-%m-%d_%H-%M-%S_{os.getpid()}'"))
    if has_launcher and not is_sweep:  # Hydra launches only sweeps; this job's folder is dir itself
        overrides.append("+swept=null")
        flags += [] if {"-c", "--cfg"} & set(flags) else ["--multirun"]
    return [*overrides, *flags]


def _spelled_for_hydra(override: str, is_sweep: bool) -> str:
    key, _, value = override.partition("=")
    if key == "launcher":
        return f"hydra/{override}"
    if key.lstrip("+").startswith("launcher."):
        return override.replace("launcher.", "hydra.launcher.", 1)
    is_hydras = r"null|(['\"]).*\1" + (r"|\[.*\]" if key == "oracle.command" else "")
    if key not in TEXT_KEYS or re.fullmatch(is_hydras, value):
        return override
    values = value.split(",") if is_sweep and key not in SINGLE_TEXT_KEYS else [value]
    return f"{key}={','.join(QuotedString(text, Quote.single).with_quotes() for text in values)}"


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.out(self.format(record), highlight=False)


def _log_to_standard_error() -> None:
    logger = logging.getLogger("fewsim")
    logger.handlers, logger.propagate = [_AboveProgressBars()], False
    logger.setLevel(logging.INFO)


def _refuse(error: Exception) -> NoReturn:
    sys.exit(ERROR + one_line(error))
