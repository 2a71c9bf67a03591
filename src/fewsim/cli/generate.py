"""`fewsim generate`."""

from omegaconf import DictConfig

from fewsim.cli.config import build, output_path, plain
from fewsim.files.cache import write_generated
from fewsim.options import whole_number


def execute(composed: DictConfig) -> None:
    """Write generated structures and their ids."""
    config = plain(composed)
    n, seed = whole_number("n", config["n"], least=1), whole_number("seed", config["seed"], least=0)
    out = output_path(config, ".npz")
    write_generated(build(config["generator"]), n, seed, out)
    print(out)
