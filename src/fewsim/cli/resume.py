"""Which folder a job belongs in, and which config it runs with there."""

import hashlib
import re
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

from fewsim.campaign.folder import OPERATING_KEYS, RunFolder
from fewsim.cli.config import PATH_KEYS, on_device, plain
from fewsim.cli.extensions import make_importable
from fewsim.errors import InputError

GROUPS = ("experiment", "dataset", "generator", "features", "oracle", "model", "sampler")
NAMED_BY = ("experiment", "model", "sampler", "seed")
"""These always stand in the name of a sweep's folder."""
FREE = re.compile(rf"{OPERATING_KEYS}|(swept|hydra)([./].*)?")
"""Keys that change no pick, and so may differ when a run is resumed."""


def settle(composed: DictConfig) -> dict[str, Any]:
    """The job's config, with `dir` its own folder. A started folder keeps what it stored.

    Raises:
        InputError: If an override contradicts the stored config.
    """
    job = HydraConfig.get()
    config = plain(composed)
    swept = config.pop("swept", None)  # the keys that vary; None outside a sweep
    config["choices"] = {group: job.runtime.choices.get(group) for group in GROUPS}
    for key in PATH_KEYS:
        if path := _value(config, key):
            _assign(config, key, str(Path(path).absolute()))
    overrides = OverridesParser.create().parse_overrides(list(job.overrides.task))
    given = [override.key_or_group for override in overrides]
    free = [key for key in given if FREE.fullmatch(key) or key in PATH_KEYS]
    fixed = [key for key in given if key in (swept or ()) or key not in free]

    folder = Path(config["dir"])
    if swept is not None:
        folder = _sweep_folder(folder, config, swept, fixed)
    if RunFolder.is_run(folder):
        stored = RunFolder(folder).read_config()
        if differences := _differences(stored, config, fixed):
            raise InputError(
                f"{folder} was started with other settings: {'; '.join(differences)}. "
                "Leave those out, or choose another dir"
            )
        stored = on_device(stored, config["device"])
        for key in [*config.keys() & {"logger", "config_dir"}, *free]:
            if key not in ("swept", "dir", *fixed):
                _assign(stored, key, _value(config, key))
        config = stored
        make_importable(config)
    # A program's files follow the run: into its own folder in a sweep, and when it has moved.
    if "oracle.folder" not in given and _value(config, "oracle.folder") == _work(config["dir"]):
        config["oracle"]["folder"] = _work(folder)
    return config | {"dir": str(folder)}


def _work(folder: Path | str) -> str:
    return f"{folder}/simulations"


def _sweep_folder(root: Path, config: dict[str, Any], swept: list[str], fixed: list[str]) -> Path:
    """Named from the run's identity, so that adding a seed or a sampler renames nothing."""
    choices = config["choices"]
    parts = [choices["experiment"] or choices["dataset"], choices["model"], choices["sampler"]]
    name = _file_name("-".join([*parts, f"seed{config['seed']}"]))
    for folder in filter(RunFolder.is_run, [root / name, *sorted(root.glob(f"{name}-*"))]):
        if not _differences(RunFolder(folder).read_config(), config, fixed):
            return folder
    extras = [f"{key}={_value(config, key)}" for key in sorted(swept) if key not in NAMED_BY]
    return root / "-".join([name, *map(_file_name, extras)])


def _file_name(text: str) -> str:
    safe = re.sub(r"[^\w.=-]+", "_", text)[-60:]
    return text if safe == text else f"{safe}.{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def _differences(stored: dict[str, Any], config: dict[str, Any], keys: list[str]) -> list[str]:
    pairs = {key: (_value(stored, key), _value(config, key)) for key in keys}
    return [f"{key} is {old}, not {new}" for key, (old, new) in pairs.items() if old != new]


def _value(config: dict[str, Any], key: str) -> Any:
    """A group is compared by the name chosen, so that new defaults in its file strand no run."""
    value = OmegaConf.select(OmegaConf.create(config), f"choices.{key}" if key in GROUPS else key)
    return OmegaConf.to_container(value) if OmegaConf.is_config(value) else value


def _assign(config: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for parent in parents:
        config = config.setdefault(parent, {})
    config[last] = value
