"""The loop: ask, simulate, tell, measure."""

import logging
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fewsim.arrays import Floats
from fewsim.campaign.command import Command, Jobs
from fewsim.campaign.status import metric_name
from fewsim.errors import InputError, some_of
from fewsim.files.cache import CachedOracle
from fewsim.learning.contracts import Logger, Oracle, Result
from fewsim.learning.learner import Learner
from fewsim.learning.metrics import Evaluation
from fewsim.learning.pool import Pool
from fewsim.learning.schedule import Schedule
from fewsim.progress import progress

VIEW_SHARE = 0.02
"""Quick rounds share one rewrite of the CSV views, so that it takes at most this share of time."""
HOPELESS_FAILURES = 20
"""A program that fails on this many ids before its first success is taken to be broken."""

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
    is resumed or extended ends exactly as one that went straight through. Only a `Command` waits
    for no batch: its workers are refilled as they finish, so its picks depend on their timing.
    """
    ledger, evaluation = learner.ledger, evaluation or Evaluation()
    if logger:
        for metrics in ledger.metrics.values():
            logger.log(metrics)
    next_view = -np.inf

    def measure() -> None:
        nonlocal next_view
        if metrics := record_progress(learner, evaluation):
            if logger:
                logger.log(metrics)
            if (started := time.monotonic()) > next_view:
                learner.folder.write_views()
                next_view = started + (time.monotonic() - started) / VIEW_SHARE

    program = oracle.oracle if isinstance(oracle, CachedOracle) else oracle
    results = (
        _refilling(learner, pool, program, schedule, measure)
        if isinstance(program, Command)
        else _in_rounds(learner, pool, oracle, schedule, measure)
    )
    try:
        with progress("Labels", schedule.budget, learner.count()) as advance, closing(results):
            for result in results:
                learner.tell([_deferring(result, learner)])
                advance(result.error is None)
    finally:
        learner.folder.write_views()
    if not learner.count():
        raise InputError(f"every simulation failed: {some_of(list(ledger.failures.values()), 1)}")
    evaluation.write_predictions(learner)
    learner.folder.write_examples(pool, learner.target)
    for member in learner.team:
        member.fits.keep()


@contextmanager
def logging_to(logger: Logger | None, path: Path, config: Mapping[str, Any]) -> Iterator[None]:
    """Keep the logger, if there is one, open on the run in this folder."""
    if logger:
        logger.open(path, config)
    succeeded = False
    try:
        yield
        succeeded = True
    finally:
        if logger:
            logger.close(succeeded)


def record_progress(learner: Learner, evaluation: Evaluation) -> dict[str, float] | None:
    """Measure the last round and record it, unless the labels are those that were measured."""
    ledger, targets = learner.ledger, [member.target for member in learner.team]
    last: dict[str, float] = next(reversed(ledger.metrics.values()), {})
    counts = {metric_name("n_labels", m.target, targets): len(m.labels()) for m in learner.team}
    if all(last.get(k, 0) == n for k, n in counts.items()) and not ledger.replaced_since_measured:
        return None
    metrics: dict[str, float] = {"n_labels": 0}
    for member in learner.team:
        measured = evaluation.measure(member) if member.labels() else {"estimated_mae": np.nan}
        metrics |= {metric_name(k, member.target, targets): v for k, v in measured.items()}
    metrics["round"] = ledger.rounds - 1
    ledger.record_metrics(ledger.rounds - 1, metrics)
    return metrics


def checked_results(oracle: Oracle, pool: Pool, *targets: str) -> Iterator[Result]:
    """The oracle's results, one for each id, every one with a target or with an error."""
    unanswered = dict.fromkeys(pool.ids)
    for result in oracle.label(pool):
        unanswered.pop(result.id, None)
        yield _checked(result, targets)
    for id_ in unanswered:
        yield Result(id_, error="the oracle gave no result")


def hidden_labels(oracle: Oracle, pool: Pool, target: str) -> Floats:
    """The target (n,) of every row, NaN where it failed: for test sets and baselines only."""
    results = checked_results(oracle, pool, target)
    value_of = {result.id: result.values.get(target, np.nan) for result in results}
    return np.array([value_of[id_] for id_ in pool.ids], dtype=np.float64)


def _in_rounds(
    learner: Learner, pool: Pool, oracle: Oracle, schedule: Schedule, measure: Callable[[], None]
) -> Generator[Result, None, None]:
    """The results to tell, each before the next is taken."""
    ledger, targets = learner.ledger, [member.target for member in learner.team]
    while True:
        count = learner.count()
        round_is_over = not ledger.pending or count >= schedule.budget
        if round_is_over:
            measure()
        if count >= schedule.budget or (round_is_over and schedule.stops_early(ledger)):
            return
        if not (ledger.pending or learner.ask(schedule.batch if count else schedule.initial)):
            log.warning("The pool is exhausted at %d labels", count)
            return
        todo = pool.take(pool.rows(islice(ledger.pending, schedule.budget - count)))
        yield from checked_results(oracle, todo, *targets)


def _refilling(
    learner: Learner, pool: Pool, command: Command, schedule: Schedule, measure: Callable[[], None]
) -> Generator[Result, None, None]:
    """As `_in_rounds`, but a batch is asked for as soon as a worker would be idle."""
    ledger, targets = learner.ledger, [member.target for member in learner.team]
    for member in learner.team:
        member.initial = schedule.initial
    may_ask, failures, has_worked = True, 0, False
    with closing(Jobs(replace(command, target=command.target or targets))) as jobs:
        while True:
            room = max(schedule.budget - learner.count() - len(jobs.running), 0)
            waiting = [id_ for id_ in ledger.pending if id_ not in jobs.running]
            if starting := waiting[: min(jobs.free, room)]:
                jobs.start(pool.take(pool.rows(starting)))
            elif may_ask and jobs.free and room:
                if learner.count() >= learner.initial / 2:
                    measure()
                size = schedule.batch if ledger.round_of else schedule.initial
                if schedule.stops_early(ledger):
                    may_ask = False
                elif not (may_ask := bool(learner.ask(min(max(size, jobs.free), room)))):
                    log.warning("The pool is exhausted")
            elif not jobs.running:
                return measure()
            else:
                for result in jobs.finished():
                    yield _checked(result, targets)
                    has_worked |= result.error is None
                    failures += result.error is not None
                    if failures >= HOPELESS_FAILURES and not has_worked:
                        raise InputError(
                            f"every simulation failed, {failures} so far; id {result.id!r}: "
                            f"{result.error}"
                        )


def _checked(result: Result, targets: Sequence[str]) -> Result:
    if result.error is not None:
        log.warning("Id %r failed: %s", result.id, result.error)
    elif result.values.keys().isdisjoint(targets):
        names = some_of(list(result.values), 25)
        raise InputError(f"the oracle gives no {some_of(targets)}; set target to one of {names}")
    return result


def _deferring(result: Result, learner: Learner) -> Result:
    """A value that the user has told stands, so that no rounding of theirs can end a run."""
    learner.ledger.refresh()
    known = learner.ledger.values.get(result.id, {})
    return replace(result, values={name: known.get(name, v) for name, v in result.values.items()})
