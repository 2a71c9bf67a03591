"""The loop: ask, simulate, tell, measure."""

import logging
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from fewsim.arrays import Floats
from fewsim.errors import InputError, some_of
from fewsim.learning.contracts import Logger, Oracle, Result
from fewsim.learning.learner import Learner
from fewsim.learning.metrics import Evaluation
from fewsim.learning.pool import Pool
from fewsim.learning.schedule import Schedule
from fewsim.progress import progress

VIEW_SECONDS = 0.25
"""Rounds that are quicker than this share one rewrite of the CSV views."""

log = logging.getLogger(__name__)


def run_loop(
    learner: Learner,
    pool: Pool,
    oracle: Oracle,
    schedule: Schedule,
    evaluation: Evaluation | None = None,
    logger: Logger | None = None,
) -> None:
    """Label `pool` until the schedule ends or the candidates run out.

    Whole batches are asked for, and what the budget does not cover stays pending. So a run that
    is resumed or extended ends exactly as one that went straight through.
    """
    ledger, evaluation = learner.ledger, evaluation or Evaluation()
    if logger:
        for metrics in ledger.metrics.values():
            logger.log(metrics)
    count, viewed = len(learner.labels()), -np.inf
    try:
        with progress("Labels", schedule.budget, count) as advance:
            while True:
                round_is_over = not ledger.pending or count >= schedule.budget
                if round_is_over and count > _count_last_measured(learner):
                    metrics = {**evaluation.measure(learner), "round": ledger.rounds - 1}
                    ledger.record_metrics(ledger.rounds - 1, metrics)
                    if logger:
                        logger.log(metrics)
                    if time.monotonic() - viewed > VIEW_SECONDS:
                        learner.folder.write_views()
                        viewed = time.monotonic()
                if count >= schedule.budget or (round_is_over and schedule.stops_early(ledger)):
                    break
                if not (
                    ledger.pending or learner.ask(schedule.batch if count else schedule.initial)
                ):
                    log.warning("The pool is exhausted at %d labels", count)
                    break
                todo = pool.take(pool.rows(islice(ledger.pending, schedule.budget - count)))
                for result in checked_results(oracle, todo, learner.target):
                    learner.tell([result])
                    count += result.error is None
                    advance(result.error is None)
    finally:
        learner.folder.write_views()
    if not count:
        raise InputError(f"every simulation failed: {some_of(list(ledger.failures.values()), 1)}")
    evaluation.write_predictions(learner)
    learner.folder.write_examples(pool, learner.target)
    learner.fits.keep()


def checked_results(oracle: Oracle, pool: Pool, target: str) -> Iterator[Result]:
    """The oracle's results, one for each id, every one with the target or with an error."""
    unanswered = dict.fromkeys(pool.ids)
    for result in oracle.label(pool):
        if result.error is None and target not in result.values:
            names = some_of(list(result.values), 25)
            raise InputError(f"the oracle gives no {target!r}; set target to one of {names}")
        if result.error is not None:
            log.warning("Id %r failed: %s", result.id, result.error)
        unanswered.pop(result.id, None)
        yield result
    for id_ in unanswered:
        yield Result(id_, error="the oracle gave no result")


def hidden_labels(oracle: Oracle, pool: Pool, target: str) -> Floats:
    """The target (n,) of every row, NaN where it failed: for test sets and baselines only."""
    results = checked_results(oracle, pool, target)
    value_of = {result.id: result.values.get(target, np.nan) for result in results}
    return np.array([value_of[id_] for id_ in pool.ids], dtype=np.float64)


def _count_last_measured(learner: Learner) -> float:
    rounds = learner.ledger.metrics
    return next(reversed(rounds.values()))["n_labels"] if rounds else 0
