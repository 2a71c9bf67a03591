"""Settings of a whole process: its memory, its garbage collection and its end."""

import atexit
import gc
import os
import threading
import time
from functools import cache

import numpy as np


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep freed blocks of up to 32 MB, where it would page each temporary in anew.

    It raises that threshold to the largest block that it has seen freed; see mallopt(3).
    """
    np.empty(32_000_000, np.uint8)


@cache
def collect_garbage_seldom() -> None:
    """For our own processes. Searching torch's modules would take a third of a short command."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@cache
def exit_with_parent(parent: int) -> None:
    """End this worker process once its parent is gone, which SIGKILL gives no time to arrange."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def become_worker(parent: int) -> None:
    """Set up a process that works for this one."""
    collect_garbage_seldom()
    reuse_freed_memory()
    exit_with_parent(parent)
