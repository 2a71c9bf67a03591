"""Each kind of work, as a command and as the Python call under it, for an input of size n."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import hydra
import numpy as np
from numpy.random import Generator

from fewsim.arrays import Array
from fewsim.cli.campaign import Campaign
from fewsim.cli.config import build, plain
from fewsim.cli.help import CONF
from fewsim.files.structures import read_structures
from fewsim.files.tables import read_table, table_pool
from fewsim.files.writers import write_csv
from fewsim.learning.contracts import Labels, Query
from fewsim.learning.dataset import Dataset, StoredLabels
from fewsim.learning.pool import Pool
from fewsim.learning.schedule import Schedule
from fewsim.learning.splits import random_split
from fewsim.learning.study import run_study
from fewsim.reporting.report import write_report
from timing import inputs
from timing.inputs import Draw
from timing.measure import STATE, Job

Builder = Callable[[int, Generator], Job]

BATCH = 500


def helping(n: int, rng: Generator) -> Job:
    return Job(["--help"], None)


def generating(*options: str) -> Builder:
    def job(n: int, rng: Generator) -> Job:
        seed, generator = int(rng.integers(2**31)), _built("generator", options)
        command = ["generate", *options, f"n={n}", f"seed={seed}", "out=pool.npz"]
        return Job(command, partial(generator.generate, n, seed))

    return job


def featurising(draw: Draw, *options: str) -> Builder:
    def job(n: int, rng: Generator) -> Job:
        pool, arguments = _structures(draw(n, rng))
        featuriser = _built("features", options)
        return Job(["featurize", *options, *arguments], partial(featuriser.fit_transform, pool))

    return job


def simulating(draw: Draw, *options: str) -> Builder:
    def job(n: int, rng: Generator) -> Job:
        pool, arguments = _structures(draw(n, rng))
        oracle = _built("oracle", options)
        return Job(["simulate", *options, *arguments], lambda: list(oracle.label(pool)))

    return job


def fitting(draw: Draw, labelled: int | None, *options: str) -> Builder:
    """A first fit to `labelled` labels, or else to n, and the posterior over the pool."""

    def job(n: int, rng: Generator) -> Job:
        values = draw(n, rng)
        labels = _campaign(values, labelled or n, *options, "sampler=random")
        features = _built("features", options).fit_transform(Pool.numbered(values)).values

        def call() -> None:
            model = _built("model", options)
            model.fit(features, labels, np.random.default_rng(0))
            model.posterior(features)

        return Job(["ask", f"dir={STATE}", "n=1"], call)

    return job


def selecting(*options: str) -> Builder:
    """A batch from n candidates of 256 features, under a stored GP on 200 labels."""

    def job(n: int, rng: Generator) -> Job:
        values = inputs.table(n + 200, 256, rng)
        labels = _campaign(values, 200, *options)
        Campaign(STATE).predict()
        model, sampler = _built("model", []), _built("sampler", options)
        model.fit(values, labels, rng)
        posterior, candidates = model.posterior(values), 200 + rng.permutation(n)
        query = partial(Query, posterior, labels, candidates[:0], candidates)
        command = ["ask", f"dir={STATE}", f"n={BATCH}"]
        return Job(command, lambda: sampler.select(query(np.random.default_rng(0)), BATCH))

    return job


def reading_table(suffix: str, columns: int) -> Builder:
    def job(n: int, rng: Generator) -> Job:
        name = inputs.save_table(inputs.table(n, columns, rng), suffix)
        command = ["init", "dir=new", f"table={name}", "target=y"]
        return Job(command, lambda: table_pool(read_table(name)))

    return job


def reading_structures(suffix: str) -> Builder:
    def job(n: int, rng: Generator) -> Job:
        name = inputs.save_structures(inputs.images(200, 37)(n, rng), suffix)
        command = ["featurize", "features=spectral", f"structures={name}", "out=out.csv"]
        return Job(command, partial(read_structures, name))

    return job


def starting(draw: Draw, target: str) -> Builder:
    def job(n: int, rng: Generator) -> Job:
        name = inputs.save_structures(structures := draw(n, rng), "npy")
        command = ["init", "dir=new", f"structures={name}", f"target={target}"]
        return Job(command, partial(Campaign.create, "new", target, structures))

    return job


def telling(n: int, rng: Generator) -> Job:
    _campaign(values := inputs.table(n, 20, rng), 0)
    write_csv(Path("results.csv"), ["id", "y"], enumerate(inputs.target(values)))
    command = ["tell", f"dir={STATE}", "results=results.csv"]
    return Job(command, lambda: Campaign(STATE).tell("results.csv"))


def summarising(n: int, rng: Generator) -> Job:
    _campaign(inputs.table(n, 20, rng), n)
    return Job(["status", f"dir={STATE}"], lambda: Campaign(STATE).status())


def predicting(columns: int) -> Builder:
    """n new rows, from a stored GP on 200 labels in a pool of n."""

    def job(n: int, rng: Generator) -> Job:
        _campaign(inputs.table(n, columns, rng), 200)
        Campaign(STATE).predict()
        name = inputs.save_table(new := inputs.table(n, columns, rng), "parquet")
        command = ["predict", f"dir={STATE}", f"table={name}", "out=out.csv"]
        return Job(command, lambda: Campaign(STATE).predict(table=new))

    return job


def running(rows: int | None, budget: int | None, *options: str) -> Builder:
    """A whole run on stored labels, in batches of 5; whichever size is None is n."""

    def job(n: int, rng: Generator) -> Job:
        values = inputs.table(rows or n, 20, rng)
        name = inputs.save_table(values, "parquet", y=inputs.target(values))
        command = ["run", f"dataset.table={name}", "target=y", f"budget={budget or n}", *options]
        return Job([*command, "dir=new"], partial(_study, values, budget or n, 0, "new", options))

    return job


def sweeping(n: int, rng: Generator) -> Job:
    values = inputs.table(2000, 20, rng)
    name = inputs.save_table(values, "parquet", y=inputs.target(values))
    options = [f"dataset.table={name}", "target=y", "budget=30", f"seed=range({n})"]
    command = ["run", "-m", *options, "launcher=local", "dir=new"]

    def call() -> None:
        for seed in range(n):
            _study(values, 30, seed, f"new/{seed}")

    return Job(command, call)


def reporting(n: int, rng: Generator) -> Job:
    """Two samplers; each one's run is copied under further seeds."""
    values = inputs.table(2000, 20, rng)
    for sampler in ("random", "maxdet"):
        learner = _study(values, 200, 0, f"{STATE}/{sampler}0", [f"sampler={sampler}"])
        for seed in range(1, n // 2):
            copy = shutil.copytree(learner.folder.path, f"{STATE}/{sampler}{seed}")
            type(learner.folder)(copy).write_config(learner.folder.read_config() | {"seed": seed})
    return Job(["report", f"dir={STATE}"], partial(write_report, STATE))


def _config(options: Sequence[str]) -> dict[str, Any]:
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return plain(hydra.compose("run", ["dir=new", *options]))


def _built(group: str, options: Sequence[str]) -> Any:
    return build(_config(options)[group])


def _structures(structures: Array) -> tuple[Pool, list[str]]:
    name = inputs.save_structures(structures, "npz")
    return Pool.numbered(structures), [f"structures={name}", "out=out.csv"]


def _campaign(values: Array, labelled: int, *options: str) -> Labels:
    """Start a campaign in STATE whose first rows have labels."""
    labels = Labels(np.arange(labelled), inputs.target(values)[:labelled])
    data = {"table" if values.ndim == 2 else "structures": values}
    known = dict(enumerate(labels.target.tolist())) or None
    Campaign.create(STATE, "y", **data, labels=known, symmetry=[], options=options)
    return labels


def _study(values: Array, budget: int, seed: int, path: str, options: Sequence[str] = ()) -> Any:
    pool, config = (
        Pool.numbered(values, [f"x{i}" for i in range(values.shape[1])]),
        _config(options),
    )
    dataset = Dataset(pool, StoredLabels(pool, {"y": inputs.target(values)}, "y"), "y")
    parts = (build(config[group]) for group in ("features", "model", "sampler"))
    config["choices"] = dict(option.split("=") for option in options)
    schedule = Schedule(config["initial"], config["batch"], budget)
    split = random_split(len(pool), config["dataset"]["test_size"], seed)
    return run_study(dataset, split, *parts, schedule, Path(path), seed, config=config)
