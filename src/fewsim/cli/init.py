"""`fewsim init`."""

import csv
import re

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from fewsim.cli.campaign import Campaign
from fewsim.cli.choices import GROUPS
from fewsim.cli.config import plain
from fewsim.errors import InputError

FOR_ADDING = ("dir", "add", "structures", "table", "labels", "prefix", "target", "exclude")


def execute(composed: DictConfig) -> None:
    """Start a campaign or add to its pool, and print what it holds."""
    config = plain(composed)
    overrides = list(HydraConfig.get().overrides.task)
    keys = [re.split("[.=]", override.lstrip("+~"))[0] for override in overrides]
    data = {key: config[key] for key in ("structures", "table", "labels")}
    if config["add"] is True:
        campaign = Campaign(config["dir"])
        if config["target"] and _names(config["target"]) != campaign.targets:
            raise InputError(f"{config['dir']} keeps its target {','.join(campaign.targets)}")
        if fixed := [key for key in keys if key not in FOR_ADDING]:
            raise InputError(f"{config['dir']} keeps its {fixed[0]}; leave that out with add=true")
        print(f"{len(campaign.add(**data, prefix=config['prefix']))} added")
    else:
        if not config["target"] or config["prefix"] or config["add"] is not False:
            raise InputError("give target=NAME to start, or add=true (and any prefix=) to extend")
        campaign = Campaign.create(
            config["dir"],
            _names(config["target"]),
            **data,
            **{key: config[key] for key in ("goal", "initial", "seed")},
            exclude=_names(config["exclude"]),
            symmetry=None if config["symmetry"] == "auto" else _names(config["symmetry"]),
            options=[text for key, text in zip(keys, overrides, strict=True) if key in GROUPS],
            config_dir=config.get("config_dir"),
        )
    status, choices = campaign.status(), campaign.folder.read_config()["choices"]
    print(f"{config['dir']}: a pool of {status['pool']}, {status['labelled']} labelled")
    print(*(f"{group}={choices[group]}" for group in GROUPS))


def _names(text: str | None) -> list[str]:
    """The names in a,b or [a,b]; one that holds a comma stands in double quotes."""
    text = text or ""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])]
