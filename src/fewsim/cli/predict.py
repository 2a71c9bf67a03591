"""`fewsim predict`."""

from pathlib import Path

from omegaconf import DictConfig

from fewsim.campaign.folder import RunFolder
from fewsim.cli.campaign import Campaign
from fewsim.cli.config import output_path, plain
from fewsim.cli.stored import predictions, stored_learner
from fewsim.files.writers import write_csv


def execute(composed: DictConfig) -> None:
    """Write the predictions of a folder's model for any structures or rows."""
    config = plain(composed)
    folder, out = RunFolder.existing(Path(config["dir"])), output_path(config, ".csv")
    folder.refuse_as_output(out)
    wanted = config["structures"], config["table"], config["target"]
    if RunFolder.is_campaign(folder.path):
        columns = Campaign(folder.path, config["device"]).predict(*wanted)
    else:
        columns = predictions(stored_learner(folder, config["device"], asks=False), *wanted)
    write_csv(out, list(columns), zip(*columns.values(), strict=True))
    print(out)
