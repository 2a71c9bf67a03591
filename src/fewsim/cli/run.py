"""`fewsim run`."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from fewsim.cli.config import build
from fewsim.cli.resume import settle
from fewsim.errors import InputError
from fewsim.files.cache import CachedOracle, cached_pool
from fewsim.files.datasets import Source, assemble, published_source, read_pool, table_source
from fewsim.learning.dataset import Dataset
from fewsim.learning.schedule import Schedule
from fewsim.learning.splits import Split, paper_split, random_split
from fewsim.learning.study import run_study
from fewsim.options import choice, items, whole_number


def execute(composed: DictConfig) -> None:
    """Run one job, and print its folder with the last round's errors."""
    config = settle(composed)
    schedule = Schedule(**{option.name: config[option.name] for option in fields(Schedule)})
    seed = whole_number("seed", config["seed"], least=0)
    featuriser, model, sampler, logger = (
        build(config[group]) for group in ("features", "model", "sampler", "logger")
    )
    dataset = _dataset(config)
    split = _split(dataset, config["dataset"], seed, schedule.initial)
    path = Path(config["dir"])
    learner = run_study(
        dataset,
        split,
        featuriser,
        model,
        sampler,
        schedule,
        path,
        seed,
        logger,
        config,
        items("diagnostics", config["diagnostics"] or [], or_single=True),
        config["goal"],
    )
    last = next(reversed(learner.ledger.metrics.values()))
    shown = ("mse", "mae", "estimated_mae") if len(split.test) else ("estimated_mae",)
    errors = ", ".join(f"{name} {last[name]:.4g}" for name in shown)
    print(f"{path}: {last['n_labels']} labels, {errors}", flush=True)


def _dataset(config: Mapping[str, Any]) -> Dataset:
    options, target = config["dataset"], config["target"]
    if not target:
        raise InputError("choose an experiment=… or a dataset=…, or give your data and target=…")
    oracle = build(config["oracle"])
    return assemble(
        _source(config),
        target,
        labels=options["labels"] and Path(options["labels"]),
        oracle=oracle and CachedOracle(oracle),
        group_by=items("dataset.group_by", options["group_by"] or [], or_single=True),
    )


def _source(config: Mapping[str, Any]) -> Source:
    options = config["dataset"]
    if options["structures"]:
        return Source(read_pool(options["structures"], options["table"]))
    if options["table"]:
        return table_source(Path(options["table"]), config["target"])
    if config["generator"]:
        n = whole_number("dataset.n", options["n"], least=1)
        seed = whole_number("dataset.seed", options["seed"], least=0)
        return Source(cached_pool(build(config["generator"]), n, seed))
    if options["published"]:
        return published_source(options["published"])
    raise InputError("give dataset.structures=PATH or dataset.table=FILE")


def _split(dataset: Dataset, options: Mapping[str, Any], seed: int, initial: int) -> Split:
    kind = choice("dataset.split", options["split"], "random", "paper")
    if kind == "paper" and dataset.groups is None:
        return paper_split(len(dataset.pool), options["test_size"], seed, initial)
    return random_split(len(dataset.pool), options["test_size"], seed, dataset.groups)
