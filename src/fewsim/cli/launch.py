"""Runs a command under Hydra."""

import importlib
import logging
import os
import sys
import time
from functools import partial
from typing import Any, NoReturn

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from fewsim.cli.config import PATH_KEYS
from fewsim.cli.help import CONF
from fewsim.errors import InputError
from fewsim.progress import console

TEXT_KEYS = {"dir", "out", "structures", "table", "results", "target", *PATH_KEYS}
"""Their values are taken as typed, since Hydra's grammar refuses or converts many file names."""

SEARCH = {"sampler": "expected_improvement", "dataset.test_size": 0}
"""What `goal=` implies unless it is overridden: a held-out structure could not be found."""

MISTAKES = (InputError, OSError, HydraException, OmegaConfBaseException)


def launch(name: str, arguments: list[str]) -> None:
    """Compose conf/NAME.yaml with these arguments and execute the command, once or as a sweep."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises, and does not print
    try:
        sys.argv = [f"fewsim {name}", *_hydra_arguments(name, arguments)]
        hydra.main(str(CONF), name, version_base="1.3")(partial(_job, name, _is_sweep(arguments)))()
    except MISTAKES as error:
        _refuse(error)
    except KeyboardInterrupt:
        print("fewsim: interrupted; the same command goes on from here", file=sys.stderr)
        sys.exit(130)


def _job(name: str, in_sweep: bool, config: DictConfig) -> None:
    _log_to_standard_error()
    try:
        importlib.import_module(f"fewsim.cli.{name}").execute(config)
    except MISTAKES as error:
        if in_sweep:  # Hydra goes on with the other jobs, and raises it afterwards
            raise InputError(_one_line(error)) from None
        _refuse(error)


def _is_sweep(arguments: list[str]) -> bool:
    return bool({"-m", "--multirun"} & set(arguments))


def _hydra_arguments(name: str, arguments: list[str]) -> list[str]:
    """The overrides, with text values quoted, and then the flags, which may stand anywhere."""
    overrides, flags = [], []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if argument.startswith("-") or not (equals or argument.startswith("~")):
            flags.append(argument)
        elif key in TEXT_KEYS and value != "null" and not value.startswith(("'", '"')):
            values = value.split(",") if _is_sweep(arguments) and key != "dir" else [value]
            quoted = (QuotedString(text, Quote.single).with_quotes() for text in values)
            overrides.append(f"{key}={','.join(quoted)}")
        else:
            overrides.append(argument)
    if name == "run":
        parsed = OverridesParser.create().parse_overrides(overrides)
        given = {override.key_or_group: override.value() for override in parsed}
        if given.get("goal"):
            overrides += [f"{key}={value}" for key, value in SEARCH.items() if key not in given]
        if "dir" not in given:
            overrides.append(time.strftime(f"dir='outputs/%Y-%m-%d_%H-%M-%S_{os.getpid()}'"))
        swept = [f"'{item.key_or_group}'" for item in parsed if item.is_sweep_override()]
        overrides.append(f"+swept=[{','.join(swept)}]")
    elif _is_sweep(arguments):
        raise InputError("only `fewsim run` takes -m")
    return [*overrides, *flags]


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.out(self.format(record), highlight=False)


def _log_to_standard_error() -> None:
    logger = logging.getLogger("fewsim")
    logger.handlers, logger.propagate = [_AboveProgressBars()], False
    logger.setLevel(logging.INFO)


def _refuse(error: Exception) -> NoReturn:
    sys.exit(f"fewsim: error: {_one_line(error)}")


def _one_line(error: Any) -> str:
    lines = str(error).strip().splitlines() or [repr(error)]
    if isinstance(error, MissingConfigException) and error.options:
        return f"no {error.missing_cfg_file}; choose from {', '.join(error.options)}"
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r} as key=value: {lines[0]}"
    if isinstance(error, HydraException) and isinstance(error.__cause__, InputError):
        return str(error.__cause__)
    if isinstance(error, HydraException) and lines[0].startswith("Error in call to target"):
        return " ".join(lines[:2])
    if lines[0].startswith("Ambiguous value"):
        return f"{lines[0]}: add -m to sweep, or write a list as [a,b]"
    if lines[0].startswith("Could not override"):
        return f"{lines[0].split('. ')[0].rstrip('.')}: no such option; see --help"
    return lines[0]
