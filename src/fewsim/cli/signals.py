"""Stopping on a signal. The ledger is always current, so there is nothing to save first."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

TERMINATED = 128 + signal.SIGTERM
"""The exit status after SIGTERM."""
REQUEUE_WAIT_SECONDS = 5.0
"""A preemption may send SIGTERM first, and the signal to requeue just after it."""

log = logging.getLogger(__name__)


class OutOfTime(BaseException):
    """A SLURM job has used its last attempt. No Exception, or a solver would blame a structure."""


@contextmanager
def stoppable() -> Iterator[None]:
    """Within this, SIGTERM unwinds the stack, which stops the workers, and exits with 143.

    Left to itself, submitit ignores SIGTERM, and the job would take the death of its workers for
    failed simulations.
    """
    requeue = signal.getsignal(signal.SIGUSR2)  # submitit's handler, in its jobs

    def on_termination(number: int, frame: FrameType | None) -> None:
        if callable(requeue):
            time.sleep(REQUEUE_WAIT_SECONDS)
        raise SystemExit(TERMINATED)

    def on_warning(number: int, frame: FrameType | None) -> None:
        from submitit.core.utils import UncompletedJobError

        assert callable(requeue)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # SLURM answers a requeue with it
        try:
            requeue(number, frame)
        except UncompletedJobError:
            raise OutOfTime from None
        except Exception as error:
            log.warning("The job could not requeue itself: %s", error)
            raise SystemExit(TERMINATED) from None

    previous = signal.signal(signal.SIGTERM, on_termination)
    if callable(requeue):
        signal.signal(signal.SIGUSR2, on_warning)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
        if callable(requeue):
            signal.signal(signal.SIGUSR2, requeue)
