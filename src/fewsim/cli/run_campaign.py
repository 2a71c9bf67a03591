"""`fewsim run` on a folder that `fewsim init` made."""

from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from fewsim.campaign.command import Command
from fewsim.campaign.status import as_text
from fewsim.cli.campaign import Campaign
from fewsim.cli.config import build, plain, say_reading
from fewsim.errors import InputError
from fewsim.files.cache import CachedOracle

LIMITS = ("budget", "batch", "stop_error", "stop_seconds")


def execute(composed: DictConfig) -> None:
    """Simulate up to the budget. The folder keeps the oracle and the limits for the next time."""
    config, job = plain(composed), HydraConfig.get()
    campaign = Campaign(config["dir"], config["device"])
    with campaign.folder.only_run():
        stored = campaign.folder.read_config()
        given = {override.partition("=")[0] for override in job.overrides.task}
        stored |= {key: config[key] for key in LIMITS if key in given or key not in stored}
        if config["oracle"]:
            stored["oracle"] = _portable(config["oracle"], given)
            stored["choices"]["oracle"] = job.runtime.choices["oracle"]
        if "config_dir" in config:
            stored["config_dir"] = config["config_dir"]
        if "oracle" not in stored:
            raise InputError(f"{config['dir']} is a campaign; give oracle=…, or use ask and tell")
        oracle, logger = build(stored["oracle"]), build(config["logger"])
        if isinstance(oracle, Command):
            oracle.folder = Path(config["dir"], oracle.folder)
        campaign.folder.write_config(stored)
    say_reading(oracle)
    campaign.run(CachedOracle(oracle), **{key: stored[key] for key in LIMITS}, logger=logger)
    print(as_text(campaign.status()))


def _portable(oracle: dict[str, Any], given: set[str]) -> dict[str, Any]:
    """A command's own folder lies in the campaign's, wherever that is moved."""
    if not oracle["_target_"].endswith(f"{Command.__module__}.{Command.__name__}"):
        return oracle
    folder = Path(oracle["folder"])
    return oracle | {"folder": str(folder.absolute()) if "oracle.folder" in given else folder.name}
