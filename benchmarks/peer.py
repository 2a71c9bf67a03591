"""Run another program on a job, in the interpreter that has it.

Each module of peers/ has `settings(**job)`, which warms the peer up and then yields a name and a
function for each way of running it. The function returns the peer's answers as an array.
"""

import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

REPEAT_FOR_SECONDS, MOST_REPEATS = 3.0, 5


class Timed(NamedTuple):
    """What a call returned, and its CPU time."""

    values: Any
    seconds: float


def timed(run: Callable[[], Any]) -> Timed:
    """The quickest of a few repeats; a long call runs once. Both sides are timed by this."""
    seconds: list[float] = []
    while len(seconds) < MOST_REPEATS and sum(seconds) < REPEAT_FOR_SECONDS:
        started = time.process_time()
        values = run()
        seconds.append(time.process_time() - started)
    return Timed(values, min(seconds))


def run_peer(python: str, module: str, **job: Any) -> dict[str, Timed]:
    """The result of each setting. The interpreter inherits our environment and cores."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "job.npz"), **job)
        command = [Path(python).absolute(), Path(__file__).resolve(), module]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"the peer {module} failed:\n{done.stderr}")
        with np.load(Path(folder, "result.npz")) as result:
            pairs = zip(result["names"].tolist(), result["seconds"].tolist(), strict=True)
            return {name: Timed(result[f"arr_{at}"], s) for at, (name, s) in enumerate(pairs)}


if __name__ == "__main__":
    settings = importlib.import_module(f"peers.{sys.argv[1]}").settings(**np.load("job.npz"))
    results = {name: timed(run) for name, run in settings}
    answers, times = ([result[part] for result in results.values()] for part in (0, 1))
    np.savez("result.npz", *answers, names=list(results), seconds=times)
