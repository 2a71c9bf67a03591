import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import h5py
import numpy as np
import pytest
from scipy.io import loadmat

from fewsim.campaign.command import Command, Jobs
from fewsim.campaign.exchange import read_output, write_input
from fewsim.campaign.workers import LocalWorkers
from fewsim.errors import InputError, SimulationError
from fewsim.learning.pool import Pool

POOL = Pool.numbered(np.arange(24.0).reshape(4, 2, 3) / 7)


def starts(folder):
    return Counter((folder / "started").read_text().split())


@pytest.mark.parametrize(
    "text, values",
    [
        ("1.5\n", {"y": 1.5}),
        ("iteration 3 of 9 done\n 1.5D+02 \r\n", {"y": 150}),
        ('{\n "y": 1.5,\n "z": null, "note": "fine", "ok": true\n}', {"y": 1.5}),
        ('starting\n{"y": 1.5, "z": NaN}\n', {"y": 1.5}),
        ("y = 9\nsolving, please wait\ny = 1.5\nc11: -2e3\nz 4\n", {"y": 1.5, "c11": -2e3, "z": 4}),
        ("id,y,z\n007,1.5,\n", {"y": 1.5}),
        ("y\n1.5\n", {"y": 1.5}),
        ("z\n1.5\n", {"z": 1.5}),
        ("y = 1.5\n42\n", {"y": 1.5}),
    ],
)
def test_outputs_that_are_read(text, values):
    assert read_output(text, "y") == values


@pytest.mark.parametrize(
    "text", ["", "nan", "y = inf", "Segmentation fault", "1 2 3", "y = 1\ny = nan", "[" * 10**5]
)
def test_nonsense_is_a_failure_and_never_a_number(text):
    with pytest.raises(SimulationError):
        read_output(text, "y")


@pytest.mark.parametrize(
    "suffix, load",
    {
        "npy": np.load,
        "txt": np.loadtxt,
        "csv": lambda path: np.loadtxt(path, delimiter=","),
        "json": lambda path: json.loads(path.read_text()),
        "h5": lambda path: h5py.File(path)["data"][()],
        "mat": lambda path: loadmat(path)["data"],
    }.items(),
)
def test_every_input_format_holds_the_structure_exactly(tmp_path, suffix, load):
    write_input(tmp_path / f"in.{suffix}", POOL.take(np.array([2])))
    np.testing.assert_array_equal(load(tmp_path / f"in.{suffix}"), POOL.values[2])


def test_an_id_reaches_the_program_as_one_argument_and_no_shell(tmp_path):
    ids = ["a b; touch made", "$(touch made)", "../up", "{output}"]
    program = "import sys; print('length =', len(sys.argv[1]))"
    command = Command([sys.executable, "-Sc", program, "{id}"], tmp_path / "s", directory=tmp_path)
    results = {result.id: result.values for result in command.label(Pool(ids, POOL.values))}
    assert results == {id_: {"length": len(id_)} for id_ in ids}
    assert [path.name for path in tmp_path.iterdir()] == ["s"]


def test_a_restart_collects_results_and_retries_only_failures(tmp_path, script):
    text = 'echo "about $1"; [ "$1" = 3 ] && exit 7; [ -e "$1" ] && echo "$1" > "$2"; touch "$1"'
    command = Command(script(text), tmp_path / "s", target="y", workers=2)
    for _ in range(2):
        results = {result.id: result for result in command.label(POOL)}
        assert [results[id_].values for id_ in "012"] == [{"y": 0}, {"y": 1}, {"y": 2}]
    assert starts(tmp_path) == {"0": 2, "1": 2, "2": 2, "3": 4}
    reason, _, log = results["3"].error.partition("; see ")
    assert reason == "exit status 7"
    assert (tmp_path / log).read_text().count("about 3") == 4

    list(command.label(Pool(["0"], POOL.values[1:2])))
    assert starts(tmp_path)["0"] == 3  # another structure under the same id


def test_a_faulty_simulator_reaches_the_budget_and_leaves_no_process(
    tmp_path, start, script, strays
):
    text = """case $(($1 % 20)) in
        0) exit 1 ;;
        5) setsid sleep 60 & trap '' TERM; sleep 60 ;;
        10) echo 'y = lots' > "$2" ;;
        15) head -c 300 /dev/urandom > "$2" ;;
        *) (sleep 60 &); echo "y = $1" > "$2" ;;
    esac"""
    campaign = start(rows=50)
    command = Command(script(text), tmp_path / "s", "y", timeout=1, retries=0, workers=4)
    campaign.run(command, budget=40, batch=15)
    ledger = campaign.folder.ledger
    assert ledger.values == {str(i): {"y": i} for i in range(50) if i % 5}
    assert len(ledger.failures) >= 5
    assert "time limit" in " ".join(ledger.failures.values())
    assert max(starts(tmp_path).values()) == 1
    assert not ledger.pending
    assert not strays(patience=0)


def test_workers_are_refilled_while_one_is_slow(tmp_path, start, script):
    campaign = start(initial=4)
    (slow,) = campaign.ask(1)
    wait = 'until [ "$(wc -l < started)" -ge 10 ]; do sleep 0.05; done'
    text = f'[ "$1" = {slow} ] && {wait}; echo "$1" > "$2"'
    campaign.run(Command(script(text), tmp_path / "s", "y", timeout=60, workers=2), 10, batch=3)
    ledger = campaign.folder.ledger
    assert slow in ledger.values
    assert len(ledger.values) == sum(starts(tmp_path).values()) == 10
    assert ledger.forecasts  # the model chose them while the first was pending


def test_a_broken_program_does_not_use_up_the_pool(tmp_path, start, script):
    campaign = start()
    with pytest.raises(InputError, match=r"every simulation failed.*exit status 3"):
        campaign.run(Command(script("exit 3"), tmp_path / "s", retries=0, workers=2), budget=50)
    assert campaign.status()["failed"] == 20


def test_a_killed_worker_takes_its_programs_along(tmp_path, script, strays):
    command = Command(script("sleep 60 & echo $PPID > worker; wait"), tmp_path / "s", retries=0)
    with closing(Jobs(command)) as jobs:
        jobs.start(POOL.take(np.array([0])))
        worker = tmp_path / "worker"
        while not (worker.exists() and worker.read_text() and list(tmp_path.glob("s/*/.group"))):
            time.sleep(0.01)
        time.sleep(0.05)
        os.kill(int(worker.read_text()), signal.SIGKILL)
        assert "without a result" in next(jobs.finished()).error
    assert not strays()


def test_a_worker_takes_job_after_job_and_a_dead_one_is_replaced(tmp_path, script, strays):
    command = Command(script('echo $PPID > "$2"'), tmp_path / "s", "pid", retries=0, workers=1)
    with closing(Jobs(command)) as jobs:

        def worker_of(row):
            jobs.start(POOL.take(np.array([row])))
            (result,) = jobs.finished()
            return int(result.values["pid"])

        first = worker_of(0)
        assert worker_of(1) == first
        os.kill(first, signal.SIGTERM)
        os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
        assert worker_of(2) != first
    assert not strays(patience=0)


def test_an_idle_worker_ends_with_a_killed_fewsim(tmp_path, strays):
    program = f"""
import numpy, os
from fewsim.campaign.command import Command, Jobs, Pool
jobs = Jobs(Command("echo {{id}}", {str(tmp_path)!r}))
jobs.start(Pool.numbered(numpy.ones((2, 3, 3))))
assert next(jobs.finished()).values
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert not strays()


@pytest.mark.parametrize(
    "options, words",
    [
        ({"command": "sim"}, "needs {input}"),
        ({"command": "sim '{input}"}, "cannot be split"),
        ({"command": "./no-such-program {input}"}, "no program './no-such-program'"),
        ({"timeout": 0}, "timeout"),
        ({"workers": 0}, "workers"),
        ({"input_format": "png"}, "npy, txt"),
        ({"launcher": "pbs"}, "local, slurm"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        list(Command(**{"command": "cat {input}", "folder": tmp_path, **options}).label(POOL))


def test_a_restart_takes_over_slurm_jobs_and_resubmits_a_lost_one(tmp_path, script, monkeypatch):
    """The queue here runs nothing itself; tests/cluster has a real one."""
    queue, submissions = tmp_path / "queue", tmp_path / "submissions"
    stand_ins = {
        "sbatch": f'echo >> "{submissions}"; echo "Submitted batch job $(wc -l < "{submissions}")"',
        "squeue": f'cat "{queue}"',
        "srun": "exit 1",
    }
    for name, text in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr("fewsim.campaign.workers.QUEUE_SECONDS", 0)
    command = Command(script('echo "$1" > "$2"'), tmp_path / "s", "y", launcher="slurm")

    def finish(id_):
        (folder,) = tmp_path.glob(f"s/{id_}-*")
        with closing(LocalWorkers()) as node:
            node.start([folder])
            while not node.has_ended(folder):
                time.sleep(0.01)

    with closing(Jobs(command)) as jobs:
        jobs.start(POOL)
    finish("0")
    queue.write_text("1_1\n1_2\n1_3\n")
    with closing(Jobs(command)) as jobs:
        jobs.start(POOL)
        assert [result.values for result in jobs.finished()] == [{"y": 0}]
        assert submissions.read_text() == "\n"
        queue.write_text("1_1\n1_2\n2\n")  # the node of id 3 has died
        for id_ in "12":
            finish(id_)
            assert [result.id for result in jobs.finished()] == [id_]
        assert submissions.read_text() == "\n\n"
        finish("3")
        assert [result.values for result in jobs.finished()] == [{"y": 3}]
    assert starts(tmp_path) == dict.fromkeys("0123", 1)
