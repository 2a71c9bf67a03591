"""A whole run on a dataset: split, features, loop, with a folder that can resume it."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fewsim.arrays import Floats, Rows
from fewsim.campaign.folder import RunFolder, StoredInputs
from fewsim.errors import InputError, some_of
from fewsim.files.cache import cached_features
from fewsim.learning.contracts import Featuriser, Labels, Logger, Sampler, Surrogate
from fewsim.learning.dataset import Dataset, StoredLabels
from fewsim.learning.diagnostics import full_data_mae
from fewsim.learning.goal import direction
from fewsim.learning.learner import Learner
from fewsim.learning.loop import hidden_labels, logging_to, run_loop
from fewsim.learning.metrics import DIAGNOSTICS, Evaluation
from fewsim.learning.schedule import Schedule
from fewsim.learning.splits import Split
from fewsim.reporting.provenance import record_provenance


def run_study(
    dataset: Dataset,
    split: Split,
    featuriser: Featuriser,
    model: Surrogate,
    sampler: Sampler,
    schedule: Schedule,
    path: Path,
    seed: int = 0,
    logger: Logger | None = None,
    config: Mapping[str, Any] | None = None,
    diagnostics: Sequence[str] = (),
    goal: str | None = None,
) -> Learner:
    """Start, resume or extend the run in the folder `path`; `config` is stored with it.

    Featurisers and input scalings see the test rows' structures, as they see every structure
    that is to be predicted. Test labels reach the evaluation alone.
    """
    pool, oracle, target = dataset.pool, dataset.oracle, dataset.target
    if unknown := [name for name in diagnostics if name not in DIAGNOSTICS]:
        raise InputError(f"no diagnostic {some_of(unknown)}; choose from {some_of(DIAGNOSTICS)}")
    if goal is not None:
        direction(goal)
    checksums = {"pool": pool.checksum}
    if isinstance(oracle, StoredLabels):
        checksums["labels"] = oracle.checksum
    stored = _stored_inputs(path, checksums) or StoredInputs(
        cached_features(featuriser, pool), split.candidates, featuriser.state
    )
    model.check(stored.inputs.values)

    # Before the first round the test rows are labelled, and the rest too if that is free or wanted.
    peekers = [part for part in (model, sampler) if part.wants_hidden_labels]
    knows_all = bool(peekers) or "full_data" in diagnostics or isinstance(oracle, StoredLabels)
    test_rows = np.setdiff1d(np.arange(len(pool)), stored.candidates)
    if knows_all:
        hidden = hidden_labels(oracle, pool, target)
    else:
        hidden = np.full(len(pool), np.nan)
        hidden[test_rows] = hidden_labels(oracle, pool.take(test_rows), target)
    for part in peekers:
        part.reveal(hidden)
    test, training = _known(hidden, test_rows), _known(hidden, np.sort(stored.candidates))
    full_data = partial(full_data_mae, model, stored.inputs, training, test)
    has_full_data = "full_data" in diagnostics and test and training
    evaluation = Evaluation(test, diagnostics, goal, training, full_data if has_full_data else None)
    data = {
        "rows": len(pool),
        "test_rows": len(test),
        "target_std": float(np.nanstd(hidden)) if test or training else None,
        "checksums": checksums,
    }
    config = {**(config or {}), "target": target, "seed": seed, "goal": goal, "data": data}

    folder = RunFolder(path)
    with folder.only_run(), logging_to(logger, path, config):
        if not RunFolder.is_run(path):
            folder.write_inputs(stored)
        folder.write_config(config)
        record_provenance(path, config)
        folder.ledger.refresh()
        learner = Learner(stored.inputs, model, sampler, folder, target, seed, stored.candidates)
        run_loop(learner, pool, oracle, schedule, evaluation, logger)
    return learner


def _known(hidden: Floats, rows: Rows) -> Labels:
    rows = rows[np.isfinite(hidden[rows])]
    return Labels(rows, hidden[rows])


def _stored_inputs(path: Path, checksums: Mapping[str, str]) -> StoredInputs | None:
    if not RunFolder.is_run(path):
        return None
    folder = RunFolder(path)
    started_with = folder.read_config()["data"]["checksums"]
    for name in started_with | dict(checksums):
        if started_with.get(name) != checksums.get(name):
            raise InputError(
                f"{path} was started on other data (the checksum of the {name} differs); "
                "restore the data or choose another dir"
            )
    return folder.read_inputs()
