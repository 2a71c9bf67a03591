"""From a composed config to plain values and objects."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from fewsim.errors import InputError

PATH_KEYS = ("dataset.structures", "dataset.table", "dataset.labels")
"""The files that a run reads. They may move, and their checksums stay."""

log = logging.getLogger(__name__)


def plain(config: DictConfig) -> dict[str, Any]:
    """The resolved config as dictionaries and lists."""
    if missing := sorted(OmegaConf.missing_keys(config)):
        raise InputError(f"give {' and '.join(f'{key}=…' for key in missing)}; see --help")
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))


def build(node: Mapping[str, Any] | None) -> Any:
    """The object that a node with `_target_` describes; None for None."""
    return instantiate(node, _convert_="all")


def on_device(node: Any, device: str) -> Any:
    """A copy of a stored config in which every `device` is this one."""
    if not isinstance(node, dict):
        return node
    return {k: device if k == "device" else on_device(v, device) for k, v in node.items()}


def output_path(config: Mapping[str, Any], suffix: str) -> Path:
    """`out`, checked before any long work."""
    out = Path(config["out"])
    if out.suffix.lower() != suffix or out.is_dir():
        raise InputError(f"out must name a {suffix} file, not {str(out)!r}")
    for key in ("structures", "table"):
        if config.get(key) and Path(config[key]).resolve() == out.resolve():
            raise InputError(f"out would overwrite the {key} {str(out)!r}")
    out.parent.mkdir(parents=True, exist_ok=True)
    return out


def say_reading(step: Any) -> None:
    """Log how a featuriser or an oracle reads phases and axes."""
    if reading := step.reading():
        log.info("%s", reading)
