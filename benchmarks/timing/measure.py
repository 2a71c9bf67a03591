"""The CPU time and peak memory of a case's command and of its Python call. It needs Linux."""

import ctypes
import gc
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from peer import MOST_REPEATS, REPEAT_FOR_SECONDS

GROWTH = 10
REPEAT_UNDER_SECONDS = 15
"""A shorter command is timed twice on each number of cores: memory is slower on its first use."""
STATE = "state"
"""A job's folder of this name may be changed, so each measurement gets a fresh copy of it."""


@dataclass(frozen=True)
class Job:
    """One piece of work, as the arguments of `fewsim` and as the Python call under them."""

    command: Sequence[str]
    call: Callable[[], object] | None


@dataclass(frozen=True)
class Case:
    """A row of the table.

    Attributes:
        name: The feature.
        size: What the input is, with {} where its growing quantity n stands.
        small: n of the small input; the large one has GROWTH times as much.
        job: Draws an input of size n into the working folder.
        orders: The exponents of n in the time and in the memory that the algorithm needs.
        shares_cores: Also time the large command on two cores.
        compiles: Also time the small command with nothing compiled yet.
        comparison: Times peers beside fewsim, given their interpreters, and words the ratios.
    """

    name: str
    size: str
    small: int
    job: Callable[[int, np.random.Generator], Job]
    orders: tuple[float, float] = (1, 1)
    shares_cores: bool = False
    compiles: bool = False
    comparison: Callable[[Mapping[str, str], np.random.Generator], Iterator[str]] | None = None


def measure(case: Case, seed: int, cores: list[int], peers: Mapping[str, str]) -> dict[str, Any]:
    """All figures of a case. This process must be held to one core."""
    figures: dict[str, Any] = {"command": [], "call": []}
    rng = np.random.default_rng(seed)
    for n in (case.small, GROWTH * case.small):
        with _scratch() as inputs:
            job = case.job(n, rng)
            if job.call:
                figures["call"].append(_call(job.call, inputs, warm_up=n == case.small))
            figures["command"].append(_command(job.command, inputs, cores[:1]))
            if n == case.small and case.compiles:
                nothing_compiled = {"NUMBA_CACHE_DIR": str(inputs / "numba")}
                figures["first"] = _command(job.command, inputs, cores[:1], nothing_compiled)
            if n > case.small and case.shares_cores and len(cores) > 1:
                one, two = figures["command"][-1:], [_command(job.command, inputs, cores[:2])]
                if one[0]["wall"] < REPEAT_UNDER_SECONDS:
                    one.append(_command(job.command, inputs, cores[:1]))
                    two.append(_command(job.command, inputs, cores[:2]))
                figures["command"][-1] = min(one, key=itemgetter("wall"))
                figures["two_cores"] = min(two, key=itemgetter("wall"))
    if case.comparison:
        with _scratch():
            figures["peers"] = list(case.comparison(peers, rng))
    return figures


def _command(
    arguments: Sequence[str], inputs: Path, cores: list[int], variables: Mapping[str, str] = {}
) -> dict[str, float]:
    launch = [sys.executable, Path(__file__).with_name("launch.py"), json.dumps(cores)]
    with _scratch(inputs):
        command = [*launch, sys.executable, "-m", "fewsim", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        raise RuntimeError(f"fewsim {' '.join(arguments)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def _call(call: Callable[[], object], inputs: Path, warm_up: bool) -> dict[str, float]:
    """The quickest of a few repeats, and the memory that the call adds to its inputs."""
    repeats: list[dict[str, float]] = []
    while len(repeats) <= warm_up or (
        len(repeats) < MOST_REPEATS and sum(r["cpu"] for r in repeats) < REPEAT_FOR_SECONDS
    ):
        with _scratch(inputs):
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            resident, started = _megabytes("VmRSS"), cpu_seconds()
            call()
            repeats.append({"cpu": cpu_seconds() - started, "peak": _megabytes("VmHWM") - resident})
    quickest = min(repeats[warm_up:], key=lambda repeat: repeat["cpu"])
    if warm_up:  # a small call may fit into what Python has freed and kept
        with _scratch(inputs):
            tracemalloc.start()
            call()
            quickest["peak"] = max(quickest["peak"], tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
    return quickest


@contextmanager
def _scratch(inputs: Path | None = None) -> Iterator[Path]:
    """Work in a new folder with an empty cache, with links to the inputs."""
    with tempfile.TemporaryDirectory() as name, chdir(name):
        for path in inputs.iterdir() if inputs else ():
            if path.name == STATE:
                shutil.copytree(path, STATE)
            elif path.name != "cache":
                Path(path.name).symlink_to(path)
        with mock.patch.dict(os.environ, FEWSIM_CACHE=str(Path(name, "cache"))):
            yield Path(name)


def cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    return time.process_time() + sum(os.times()[2:4])


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000
