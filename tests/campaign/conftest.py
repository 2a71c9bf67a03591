import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from fewsim.cli.campaign import Campaign
from fewsim.learning.pool import Pool


@pytest.fixture
def start(tmp_path):
    """`start(rows)` is a campaign on a table with the columns a and b, and the ids 0, 1, ..."""

    def create(rows=60, target="y", name="campaign", **options):
        table = Pool.numbered(np.random.default_rng(0).uniform(-1, 1, (rows, 2)), ["a", "b"])
        return Campaign.create(tmp_path / name, target, table=table, **options)

    return create


@pytest.fixture
def script(tmp_path):
    """`script(text)` is the command of a shell script, in which $1 is the id and $2 the output."""

    def write(text):
        path = tmp_path / "simulator.sh"
        path.write_text(f'cd "{tmp_path}"\necho "$1" >> started\n{text}\n')
        return ["sh", str(path), "{id}", "{output}"]

    return write


@pytest.fixture
def strays(tmp_path, monkeypatch):
    """`strays()` lists the programs that this test started and that do not end within 5 s."""
    if sys.platform != "linux":
        pytest.skip("looks for processes in /proc")
    monkeypatch.setenv("STARTED_BY_TEST", str(tmp_path))

    def alive():
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if f"STARTED_BY_TEST={tmp_path}\0".encode() in environment.read_bytes():
                    yield (environment.parent / "cmdline").read_bytes()

    def find(patience=5):
        deadline = time.monotonic() + patience
        while (found := list(alive())) and time.monotonic() < deadline:
            time.sleep(0.01)
        return found

    return find
