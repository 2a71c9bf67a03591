"""A whole run on a dataset: split, features, loop, with a folder that can resume it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from fewsim.campaign.folder import RunFolder, StoredInputs
from fewsim.errors import InputError
from fewsim.files.cache import cached_features
from fewsim.learning.contracts import Featuriser, Labels, Logger, Sampler, Surrogate
from fewsim.learning.dataset import Dataset, StoredLabels
from fewsim.learning.learner import Learner
from fewsim.learning.loop import hidden_labels, run_loop
from fewsim.learning.metrics import Evaluation
from fewsim.learning.schedule import Schedule
from fewsim.learning.splits import Split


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
) -> Learner:
    """Start, resume or extend the run in the folder `path`; `config` is stored with it.

    Featurisers and input scalings see the test rows' structures, as they see every structure
    that is to be predicted. Test labels reach the evaluation alone.
    """
    pool, oracle, target = dataset.pool, dataset.oracle, dataset.target
    checksums = {"pool": pool.checksum}
    if isinstance(oracle, StoredLabels):
        checksums["labels"] = oracle.checksum
    stored = _stored_inputs(path, checksums) or StoredInputs(
        cached_features(featuriser, pool), split.candidates, featuriser.state
    )
    model.check(stored.inputs.values)
    # The labels that are known before the first round: all of them if they are free or wanted.
    peekers = [part for part in (model, sampler) if part.wants_hidden_labels]
    test_rows = np.setdiff1d(np.arange(len(pool)), stored.candidates)
    if peekers or isinstance(oracle, StoredLabels):
        hidden = hidden_labels(oracle, pool, target)
    else:
        hidden = np.full(len(pool), np.nan)
        hidden[test_rows] = hidden_labels(oracle, pool.take(test_rows), target)
    for part in peekers:
        part.reveal(hidden)
    test_rows = test_rows[np.isfinite(hidden[test_rows])]
    known = hidden[np.isfinite(hidden)]
    data = {
        "rows": len(pool),
        "test_rows": len(test_rows),
        "target_std": float(known.std()) if len(known) else None,
        "checksums": checksums,
    }
    config = {**(config or {}), "target": target, "seed": seed, "data": data}

    folder = RunFolder(path)
    with _only_run_in(path), _logging(logger, path, config):
        if not RunFolder.is_run(path):
            folder.write_inputs(stored)
        folder.write_config(config)
        folder.ledger.refresh()
        learner = Learner(stored.inputs, model, sampler, folder, target, seed, stored.candidates)
        evaluation = Evaluation(Labels(test_rows, hidden[test_rows]))
        run_loop(learner, pool, oracle, schedule, evaluation, logger)
    return learner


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


@contextmanager
def _only_run_in(path: Path) -> Iterator[None]:
    try:
        held = FileLock(path / "run.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is at work in {path}") from None
    with held:
        yield


@contextmanager
def _logging(logger: Logger | None, path: Path, config: Mapping[str, Any]) -> Iterator[None]:
    if logger is None:
        yield
        return
    logger.open(path, config)
    try:
        yield
    except BaseException:
        logger.close(succeeded=False)
        raise
    logger.close(succeeded=True)
