import subprocess
import sys
import time
from pathlib import Path

import pytest

LAB = "--config-dir", str(Path(__file__).with_name("lab")), "experiment=waves"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(fewsim, monkeypatch):
    """`fewsim run` on the experiment in lab/, in this process."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda *more: fewsim("run", *LAB, *more)


@pytest.fixture
def start():
    """The same in a process of its own, with standard output and error in `out.txt`."""
    processes = []

    def process(*more):
        with Path("out.txt").open("w") as out:
            command = [sys.executable, "-m", "fewsim", "run", *LAB, *more]
            processes.append(subprocess.Popen(command, stdout=out, stderr=out))
        return processes[-1]

    yield process
    for started in processes:
        started.kill()
        started.wait()


@pytest.fixture
def notes():
    """`notes("simulated")` is the lines that lab.py has noted under that name so far."""

    def lines(name):
        path = Path(f"{name}.notes")
        return path.read_text().splitlines() if path.exists() else []

    return lines


@pytest.fixture
def wait_until():
    def wait(condition, unless_ended=None):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            assert not unless_ended or unless_ended.poll() is None, Path("out.txt").read_text()
            time.sleep(0.1)

    return wait


@pytest.fixture
def views():
    return lambda path: [Path(path, name).read_text() for name in ("labels.csv", "metrics.csv")]
