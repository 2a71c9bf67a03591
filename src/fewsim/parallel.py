"""Spreading independent jobs over the cores.

The calling process starts on the items at once, and calls in workers for the other cores if the
job proves long enough. So a short job starts no process, and a long one never waits for any.
"""

import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from fewsim.arrays import Array
from fewsim.process import become_worker, reuse_freed_memory
from fewsim.progress import progress

WORKER_START_SECONDS = 0.7
"""Work that is expected to end sooner than this is not worth starting processes for."""
HAND_OVER_SECONDS = 5.0
"""If each item takes longer, one more worker takes the place of the calling process."""
OWN_CHUNK_SECONDS, SENT_CHUNK_SECONDS = 0.02, 0.3
"""Quick items are done, and sent to workers, in chunks that take about this long."""
IDLE_WORKER_SECONDS = 300
FEWEST_THREADED_ITEMS = 8
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

Output = TypeVar("Output")

log = logging.getLogger(__name__)
_idle_crews: dict[int, Any] = {}
"""Executors that wait for the next job, by their number of workers."""


def parallel_map(
    function: Callable[..., Output], items: Sequence[object] | Array, description: str
) -> Iterator[Output]:
    """Yield `function(item)` in order, on all cores once the first calls prove slow enough.

    Every call sees one BLAS thread, so a result does not depend on where it was computed.
    """
    reuse_freed_memory()
    with progress(description, len(items)) as advance, closing(_Job(function, items)) as job:
        for outputs in job.chunks():
            advance(len(outputs))
            yield from outputs


def threaded_map(function: Callable[..., Output], items: Sequence[object]) -> Iterator[Output]:
    """Likewise on threads, for calls that share large arrays and spend their time in NumPy."""
    threads = _cores() if len(items) >= FEWEST_THREADED_ITEMS else 1
    with ThreadpoolController().limit(limits=1), ThreadPoolExecutor(threads) as executor:
        running: deque[Future[Output]] = deque()  # `executor.map` would let outputs pile up
        for item in items:
            running.append(executor.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class _Job:
    """Items that this process and its workers claim from the front, a chunk at a time."""

    def __init__(self, function: Callable[..., Any], items: Sequence[object] | Array) -> None:
        self._function, self._items = function, items
        self._lock = threading.RLock()
        self._left = len(items)
        self._claims: deque[Future[list[Any]]] = deque()
        self._timings: deque[float] = deque([0.0, 0.0], maxlen=2)
        self._cores = 0  # until workers are called in
        self._crews: list[tuple[int, Any]] = []
        self._sent: set[Future[Any]] = set()
        self._takes_part = True
        # The first call may be slow, or load code as each worker will have to. The more items
        # there are, the sooner it is taken to show a long job.
        patience = WORKER_START_SECONDS * min(1.0, max(0.05, 4 / max(len(items), 1)))
        self._timer = threading.Timer(patience, self._call_in_workers)
        self._timer.daemon = True

    @property
    def _item_seconds(self) -> float:
        """The faster of the last two timings, because a call may have compiled something."""
        return min(self._timings)

    def chunks(self) -> Iterator[list[Any]]:
        """The outputs, in order."""
        own_chunks = 0
        while self._left or self._claims:
            if self._claims and (self._claims[0].done() or not (self._left and self._takes_part)):
                yield self._claims.popleft().result()
                continue
            if own_chunks < 2:  # the first call may load further libraries
                libraries = ThreadpoolController()
            own_chunks += 1
            with libraries.limit(limits=1):
                self._work(OWN_CHUNK_SECONDS, _timed)
            self._timer.cancel()
            if self._item_seconds * self._left > WORKER_START_SECONDS:
                self._call_in_workers()
            if self._crews:
                self._make_way()

    def close(self) -> None:
        """Keep the workers for the next job, or end them if they are still busy."""
        self._timer.cancel()
        with self._lock:
            self._left = 0
            is_busy = not all(future.done() and not future.exception() for future in self._sent)
            for size, crew in self._crews:
                if is_busy or _idle_crews.setdefault(size, crew) is not crew:
                    crew.shutdown(kill_workers=True)
            self._crews = []

    def _work(self, seconds: float, run: Callable[..., tuple[list[Any], float]]) -> None:
        """Claim a chunk of about this duration, smaller towards the end, and settle it."""
        with self._lock:
            if not self._left:
                return
            fitting = seconds / self._item_seconds if self._item_seconds else 1
            size = math.ceil(min(fitting, self._left / (3 * max(self._cores, 1))))
            start = len(self._items) - self._left
            claim: Future[list[Any]] = Future()
            self._claims.append(claim)
            self._left -= size
            if start == 0 and self._left:
                self._timer.start()
        try:
            outputs, spent = run(self._function, self._items[start : start + size])
        except BaseException as error:
            with self._lock:
                self._left = 0
            claim.set_exception(error)
            if not isinstance(error, Exception) and run is _timed:  # a signal waits for no chunk
                raise
        else:
            self._timings.append(spent / size)
            claim.set_result(outputs)

    def _call_in_workers(self) -> None:
        with self._lock:
            if not self._cores:
                self._cores = _cores()
                self._hire(min(self._cores - 1, self._left))

    def _make_way(self) -> None:
        """A call may hold the GIL, and then the workers get their next items only between calls."""
        time.sleep(min(self._item_seconds / 100, 0.02))
        with self._lock:
            is_slow = self._item_seconds > HAND_OVER_SECONDS
            if is_slow and len(self._crews) == 1 and self._left >= self._cores:
                self._hire(1, takes_over=True)

    def _hire(self, size: int, takes_over: bool = False) -> None:
        if size:
            crew = _crew(size)
            self._crews.append((size, crew))
            for _ in range(size):
                threading.Thread(target=self._feed, args=(crew, takes_over), daemon=True).start()

    def _feed(self, crew: Any, takes_over: bool) -> None:
        """Keep one worker busy, from when it has started and loaded the function."""

        def remotely(*arguments: Any) -> tuple[list[Any], float]:
            with self._lock:
                self._sent.add(future := crew.submit(_timed, *arguments))
            answer = future.result()
            with self._lock:
                self._sent.remove(future)
            return answer

        try:
            remotely(self._function, [])
        except Exception as error:
            if self._left:
                log.warning("A core stays idle, as its worker could not start: %r", error)
            return
        if takes_over:
            self._takes_part = False
        while self._left:
            self._work(SENT_CHUNK_SECONDS, remotely)


def _timed(function: Callable[..., Output], items: Sequence[object]) -> tuple[list[Output], float]:
    started = time.perf_counter()
    return [function(item) for item in items], time.perf_counter() - started


def _cores() -> int:
    """As affinity, cgroups and LOKY_MAX_CPU_COUNT allow. A short job never imports joblib."""
    from joblib import cpu_count

    return cpu_count()


def _crew(size: int) -> Any:
    """An executor with this many workers: the idle one, unless a worker of it has died."""
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    with suppress(KeyError, BrokenProcessPool):
        crew = _idle_crews.pop(size)
        crew.submit(int)
        return crew
    return ProcessPoolExecutor(
        size,
        timeout=IDLE_WORKER_SECONDS,
        initializer=become_worker,
        initargs=(os.getpid(),),
        env=dict.fromkeys([*THREAD_LIMITS, "LOKY_MAX_CPU_COUNT"], "1"),
    )
