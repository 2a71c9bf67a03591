"""`fewsim status`."""

import json
from pathlib import Path

from omegaconf import DictConfig

from fewsim.campaign.folder import RunFolder
from fewsim.campaign.status import as_text, summarise
from fewsim.cli.config import plain
from fewsim.errors import InputError


def execute(composed: DictConfig) -> None:
    """Print where a campaign or a run stands."""
    config = plain(composed)
    if config["format"] not in ("text", "json"):
        raise InputError(f"format must be text or json, not {config['format']!r}")
    summary = summarise(RunFolder.existing(Path(config["dir"])))
    print(json.dumps(summary, indent=2) if config["format"] == "json" else as_text(summary))
