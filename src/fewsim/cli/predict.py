"""`fewsim predict`."""

from pathlib import Path

from omegaconf import DictConfig

from fewsim.campaign.folder import RunFolder
from fewsim.cli.config import build, on_device, output_path, plain
from fewsim.files.datasets import read_pool
from fewsim.files.writers import write_csv
from fewsim.learning.learner import Learner
from fewsim.samplers.ranking import Random


def execute(composed: DictConfig) -> None:
    """Write the predictions of a folder's model for any structures or rows."""
    config = plain(composed)
    folder, out = RunFolder.existing(Path(config["dir"])), output_path(config, ".csv")
    pool = read_pool(config["structures"], config["table"])
    run, stored = on_device(folder.read_config(), config["device"]), folder.read_inputs()
    featuriser = build(run["features"])
    featuriser.state = stored.featuriser_state
    inputs = featuriser.transform(pool)
    if stored.inputs.columns is not None:
        inputs = inputs.select(stored.inputs.columns)
    model = build(run["model"])
    learner = Learner(stored.inputs, model, Random(), folder, run["target"], run["seed"])
    columns = {"id": pool.ids, **vars(learner.predict(inputs))}
    write_csv(out, list(columns), zip(*columns.values(), strict=True))
    learner.fits.keep()
    print(out)
