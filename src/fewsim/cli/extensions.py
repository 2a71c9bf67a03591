"""A user's own classes, in the folder that `--config-dir` names beside their YAML files."""

import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, open_dict

from fewsim.cli.help import CONF

KEY = "config_dir"
"""A run's config keeps the folder under this key, so that later commands need no flag."""

log = logging.getLogger(__name__)


def note_config_dir(composed: DictConfig) -> None:
    """Write the folder of `--config-dir`, if one was given, into the job's config."""
    runtime = HydraConfig.get().runtime
    for source in runtime.config_sources:
        if source.provider == "command-line":
            with open_dict(composed):
                composed[KEY] = source.path
            for group, name in runtime.choices.items():
                theirs, ours = (Path(root, group, f"{name}.yaml") for root in (source.path, CONF))
                if theirs.is_file() and ours.is_file() and not theirs.samefile(ours):
                    log.warning("%s is ignored: fewsim has its own %s=%s", theirs, group, name)


def make_importable(config: Mapping[Any, Any]) -> None:
    """Let `_target_` name the modules in a config's folder. Installed modules come first."""
    if (folder := config.get(KEY)) and folder not in sys.path:
        sys.path.append(folder)
