"""`fewsim generate`."""

from omegaconf import DictConfig

from fewsim.cli.config import build, output_path, plain
from fewsim.files.archive import save_pool
from fewsim.files.cache import cached_pool
from fewsim.options import whole_number


def execute(composed: DictConfig) -> None:
    """Write generated structures and their ids."""
    config = plain(composed)
    n, seed = whole_number("n", config["n"], least=1), whole_number("seed", config["seed"], least=0)
    out = output_path(config, ".npz")
    save_pool(out, cached_pool(build(config["generator"]), n, seed))
    print(out)
