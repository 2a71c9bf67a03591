"""Progress bars on standard error."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

QUIET_SECONDS = 1.0
LOG_EVERY_SECONDS = 20.0

log = logging.getLogger(__name__)
console = Console(stderr=True)
_bars = Progress(
    *Progress.get_default_columns(),
    MofNCompleteColumn(),
    console=console,
    transient=True,
    redirect_stdout=False,
)


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield `advance(steps)`. Slow work gets a bar on a terminal, and log lines elsewhere."""
    task = _bars.add_task(description, total=total, completed=done, visible=False)
    started = logged = time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, logged
        done += steps
        now = time.monotonic()
        if console.is_terminal and now - started > QUIET_SECONDS:
            _bars.update(task, completed=done, visible=True)
            _bars.start()
        elif now - logged > LOG_EVERY_SECONDS:
            logged = now
            log.info("%s: %d of %d", description, done, total)

    try:
        yield advance
    finally:
        _bars.remove_task(task)
        if not _bars.tasks and _bars.live.is_started:
            _bars.stop()
