import os
import threading
import time
from contextlib import closing
from functools import partial

import joblib
import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from fewsim import parallel
from fewsim.parallel import parallel_map, threaded_map


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    monkeypatch.setattr(parallel, "WORKER_START_SECONDS", 0.01)
    monkeypatch.setattr(parallel, "HAND_OVER_SECONDS", 0.01)


def once_a_worker_has(folder, action):
    """A function that holds up the calling process until a worker has got as far as `action`."""
    caller = os.getpid()

    def function(item):
        if os.getpid() != caller:
            (folder / str(os.getpid())).touch()
            return action(item)
        deadline = time.monotonic() + 60
        while not any(folder.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.01)
        return item

    return function


@pytest.mark.parametrize("items", [[], [7], range(5000), np.arange(12).reshape(6, 2)])
def test_a_short_job_gives_what_map_gives(items):
    assert list(parallel_map(np.sum, items, "")) == list(map(np.sum, items))


def test_workers_share_a_long_job_in_order_on_one_thread_each(three_cores, tmp_path):
    def checked(item):
        return item if all(library["num_threads"] == 1 for library in threadpool_info()) else None

    outputs = parallel_map(once_a_worker_has(tmp_path, checked), range(300), "")
    assert list(outputs) == list(range(300))
    assert any(tmp_path.iterdir())


def test_slow_items_are_all_done_once_the_caller_has_stepped_aside(three_cores):
    def slow(item):
        time.sleep(0.04)
        return item

    assert list(parallel_map(slow, range(60), "")) == list(range(60))


def test_a_workers_exception_is_raised_in_its_turn(three_cores, tmp_path):
    outputs = parallel_map(once_a_worker_has(tmp_path, lambda item: {}[item]), range(9), "")
    assert next(outputs) == 0
    with pytest.raises(KeyError, match="1"):
        next(outputs)


def test_a_worker_that_dies_raises_and_spoils_no_later_job(three_cores, tmp_path_factory):
    with pytest.raises(RuntimeError, match="terminated"):
        list(parallel_map(once_a_worker_has(tmp_path_factory.mktemp("a"), os._exit), [1] * 9, ""))
    function = once_a_worker_has(folder := tmp_path_factory.mktemp("b"), int)
    assert list(parallel_map(function, range(9), "")) == list(range(9))
    assert any(folder.iterdir())


def test_a_job_that_is_given_up_ends_its_busy_workers(three_cores, tmp_path):
    with closing(parallel_map(once_a_worker_has(tmp_path, time.sleep), [600] * 9, "")) as outputs:
        next(outputs)
    assert not any(psutil.pid_exists(int(path.name)) for path in tmp_path.iterdir())


def test_a_function_that_cannot_be_sent_runs_in_the_caller(three_cores):
    def guarded(lock, item):
        with lock:
            time.sleep(0.02)
            return item

    outputs = parallel_map(partial(guarded, threading.Lock()), range(20), "")
    assert list(outputs) == list(range(20))


def test_threads_keep_the_order_and_wait_for_a_slow_reader(three_cores):
    started = []
    outputs = threaded_map(lambda item: (started.append(item), item)[1], range(50))
    assert next(outputs) == 0
    time.sleep(0.05)
    assert len(started) <= 4
    assert list(outputs) == list(range(1, 50))
