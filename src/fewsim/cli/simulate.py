"""`fewsim simulate`."""

from omegaconf import DictConfig

from fewsim.cli.config import build, output_path, plain, say_reading
from fewsim.errors import InputError, some_of
from fewsim.files.cache import CachedOracle
from fewsim.files.datasets import read_pool
from fewsim.files.writers import write_csv


def execute(composed: DictConfig) -> None:
    """Write a row of values for each structure. A failure leaves an empty row and an error."""
    config = plain(composed)
    oracle, out = build(config["oracle"]), output_path(config, ".csv")
    pool = read_pool(config["structures"], None)
    say_reading(oracle)
    result_of = {result.id: result for result in CachedOracle(oracle).label(pool)}
    results = [result_of[id_] for id_ in pool.ids]
    names = list(dict.fromkeys(name for result in results for name in result.values))
    failed = [result for result in results if result.error is not None]
    if names:
        write_csv(out, ["id", *names], ([r.id, *map(r.values.get, names)] for r in results))
        print(out)
    if failed:
        raise InputError(
            f"{len(failed)} of {len(pool)} structures failed: {some_of([r.id for r in failed])}; "
            f"id {failed[0].id!r}: {failed[0].error}"
        )
