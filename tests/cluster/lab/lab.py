"""A user's cheap steps, which leave notes in the working folder and can be caught at work."""

import os
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from fewsim.learning.contracts import Generator, Solver, StructureFeaturiser
from fewsim.learning.pool import Pool

CALLS = count(1)


def note(name, text):
    with Path(f"{name}.notes").open("a") as file:
        file.write(f"{text}\n")


def halt_once(call):
    """Wait for a signal at this call, in the first process that gets there."""
    if call and next(CALLS) == call and not Path("halted.notes").exists():
        note("halted", os.getpid())
        time.sleep(600)


@dataclass
class Noise(Generator):
    revision = 1

    def generate(self, n, seed):
        note("generated", os.getpid())
        time.sleep(2)  # long enough for another job to want the same pool
        return Pool.numbered(np.random.default_rng(seed).random((n, 3, 4)))


@dataclass(kw_only=True)
class RowMeans(StructureFeaturiser):
    revision = 1

    def columns(self):
        return ["top", "middle", "bottom"]

    def describe(self, structure):
        return structure.mean(axis=1)


@dataclass
class Wave(Solver):
    halt_at: int | None = None
    seconds: float = 0.0
    halt_in: str | None = None
    test_process: int | None = None
    revision = 1

    def simulate(self, structure):
        is_command = os.getppid() == self.test_process
        if self.halt_in in (None, "command" if is_command else "worker"):
            halt_once(self.halt_at)
        note("simulated", f"{structure[0, 0]} {os.getpid()}")
        note("cores", f"{os.getenv('LOKY_MAX_CPU_COUNT')} {os.getenv('MKL_NUM_THREADS')}")
        time.sleep(self.seconds)
        return {"y": np.sin(6 * structure[0].mean()) + structure[1].mean()}


class HaltInTraining:
    """An augmentation that changes nothing."""

    draws = 0

    def __init__(self, call):
        self.call = call

    def check(self, shape):
        pass

    def __call__(self, batch, uniform):
        halt_once(self.call)
        return batch
