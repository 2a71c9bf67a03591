"""`fewsim status`."""

import json
from pathlib import Path

from omegaconf import DictConfig

from fewsim.campaign.folder import RunFolder
from fewsim.campaign.status import as_text, summarise
from fewsim.cli.config import plain
from fewsim.options import choice


def execute(composed: DictConfig) -> None:
    """Print where a campaign or a run stands."""
    config = plain(composed)
    as_json = choice("format", config["format"], "text", "json") == "json"
    summary = summarise(RunFolder.existing(Path(config["dir"])))
    print(json.dumps(summary, indent=2) if as_json else as_text(summary))
