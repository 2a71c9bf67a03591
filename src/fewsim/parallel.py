"""One way to spread independent jobs over the cores."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from fewsim.arrays import Array
from fewsim.progress import progress

WORKER_START_SECONDS = 1.5
"""Work that is expected to end sooner than this is not worth starting processes for."""

Output = TypeVar("Output")


def parallel_map(
    function: Callable[..., Output], items: Sequence[object] | Array, description: str
) -> Iterator[Output]:
    """Yield `function(item)` in order, on all cores once the first calls prove slow enough.

    Every call sees one BLAS thread, so a result does not depend on where it was computed.
    """
    libraries = ThreadpoolController()
    cores = joblib.cpu_count()
    with progress(description, len(items)) as advance:
        done, previous_seconds = 0, 0.0
        while done < len(items):
            started = time.perf_counter()
            with libraries.limit(limits=1):
                output = function(items[done])
            seconds = time.perf_counter() - started
            done += 1
            advance(1)
            yield output
            # The faster of two calls, because the first may have compiled something.
            expected = min(seconds, previous_seconds) * (len(items) - done)
            previous_seconds = seconds
            if cores > 1 and expected > WORKER_START_SECONDS:
                break
        else:
            return
        with joblib.parallel_config(
            "loky", inner_max_num_threads=1, initializer=exit_with_parent, initargs=(os.getpid(),)
        ):
            workers = joblib.Parallel(cores, return_as="generator", max_nbytes=None)
        outputs = workers(joblib.delayed(function)(items[i]) for i in range(done, len(items)))
        try:
            for output in outputs:
                advance(1)
                yield output
        finally:
            with warnings.catch_warnings(action="ignore"):  # about the calls that this cancels
                outputs.close()


@cache
def exit_with_parent(parent: int) -> None:
    """End this worker process once its parent is gone, which SIGKILL gives no time to arrange."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
