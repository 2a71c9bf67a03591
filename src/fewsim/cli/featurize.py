"""`fewsim featurize`."""

from omegaconf import DictConfig

from fewsim.cli.config import build, output_path, plain, say_reading
from fewsim.errors import InputError
from fewsim.files.cache import cached_features
from fewsim.files.datasets import read_pool
from fewsim.files.writers import write_csv


def execute(composed: DictConfig) -> None:
    """Write a row of features for each structure."""
    config = plain(composed)
    featuriser, out = build(config["features"]), output_path(config, ".csv")
    pool = read_pool(config["structures"], None)
    say_reading(featuriser)
    table = cached_features(featuriser, pool)
    if table.columns is None:
        raise InputError("these features are the structures themselves; choose others")
    rows = ([id_, *row.tolist()] for id_, row in zip(table.ids, table.values, strict=True))
    write_csv(out, ["id", *table.columns], rows)
    print(out)
