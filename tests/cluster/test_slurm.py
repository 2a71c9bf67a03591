"""Jobs on a real SLURM. Each test process starts its own, on free ports."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewsim.campaign.folder import RunFolder

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        os.geteuid() != 0 or not all(map(shutil.which, ["slurmctld", "slurmd", "munged"])),
        reason="needs root, and Debian's slurm-wlm and munge",
    ),
]
SLURM = "launcher=slurm", "launcher.cpus_per_task=1", "launcher.mem_gb=1"
NETWORK = "model=mlp", "model.steps=20"


@pytest.fixture(scope="session")
def daemons():
    script = Path(__file__).with_name("slurm.sh")
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        ports = [str(free.getsockname()[1]) for free in (one, two)]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as state:  # short, for a socket
        try:
            subprocess.run([script, "start", state, *ports], check=True)
            yield state
        finally:
            subprocess.run([script, "stop", state], check=True)


@pytest.fixture(autouse=True)
def cluster(daemons, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SLURM_CONF", f"{daemons}/slurm.conf")
    monkeypatch.setenv("PATH", f"{daemons}/bin", prepend=os.pathsep)
    yield
    slurm("scancel", "--me")


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def jobs(field):
    """A field of each job that this test has submitted."""
    listing = "squeue", "--noheader", "--array", "--states=all", f"--Format={field}:99,WorkDir:999"
    words = slurm(*listing)
    return [
        a for a, folder in zip(words[::2], words[1::2], strict=True) if folder == str(Path.cwd())
    ]


def said():
    return Path("out.txt").read_text()


def test_a_sweep_finishes_and_is_not_submitted_again(start, run, notes, views):
    sweep = "-m", "sampler=random,igs", "seed=0,1"
    assert start(*sweep, *SLURM, "dir=my sweep").wait() == 0, said()
    results = [line for line in said().splitlines() if ": 16 labels" in line]
    assert len(results) == len(jobs("JobArrayID")) == 4
    assert len(notes("generated")) == 1
    assert {line.split()[0] for line in notes("cores")} == {"1"}

    assert run(*sweep, *SLURM, "dir=my sweep").splitlines() == results
    assert len(jobs("JobArrayID")) == 4
    run(*sweep, "dir=here")
    for folder in Path("here").glob("waves-*"):
        assert views(Path("my sweep", folder.name)) == views(folder)


def test_a_job_at_its_time_limit_is_requeued_and_ends_the_same(start, run, notes, views):
    limit = "launcher.timeout_min=1", "launcher.signal_delay_s=1"
    assert start(*SLURM, *limit, "oracle.halt_at=20", "logger=wandb", "dir=a").wait() == 0, said()
    assert notes("halted")
    assert int(jobs("RestartCnt")[0]) >= 1
    assert len(notes("simulated")) == 10 + 16
    assert len(list(Path("a/wandb").glob("offline-run-*"))) == 1
    run("dir=undisturbed")
    assert views("a") == views("undisturbed")


def test_a_job_that_is_preempted_in_training_ends_the_same(start, run, notes, views, wait_until):
    halt = "+model.augmentation={_target_:lab.HaltInTraining,call:50}"
    process = start(*SLURM, *NETWORK, halt, "dir=a")
    wait_until(lambda: notes("halted"), unless_ended=process)
    assert len(RunFolder("a").ledger.values) == 12
    slurm("sbatch", "--partition=urgent", "--ntasks=8", "--chdir=/", "-o/dev/null", "--wrap=true")
    assert process.wait() == 0, said()
    assert jobs("RestartCnt") == ["1"]
    run(*NETWORK, "dir=undisturbed")
    assert views("a") == views("undisturbed")


@pytest.mark.parametrize(
    "scancel, state, words",
    [
        (["--signal=USR2"], "FAILED", "out of time in its last attempt"),
        (["--signal=TERM"], "FAILED", "state: FAILED"),
    ],
    ids=["last-attempt", "terminated"],
)
def test_a_stopped_job_is_no_success(start, notes, wait_until, scancel, state, words):
    last = "launcher.timeout_min=10", "launcher.max_num_timeout=0"
    process = start(*SLURM, *last, "oracle.halt_at=12", "dir=a")
    wait_until(lambda: notes("halted"), unless_ended=process)
    slurm("scancel", *scancel, *jobs("JobID"))
    assert process.wait() == 1
    _submitted, error = said().splitlines()
    assert words in error
    wait_until(lambda: jobs("State") not in (["RUNNING"], ["COMPLETING"]))
    assert jobs("State") == [state]
    ledger = RunFolder("a").ledger
    assert (len(ledger.values), ledger.failures) == (1, {})


def test_a_gpu_job_gets_a_gpu_and_must_use_it(start):
    report = "launcher.setup=['echo $CUDA_VISIBLE_DEVICES >gpus']"
    process = start(
        "launcher=slurm_gpu", report, "model=mlp", "model.device='${device}:7'", "dir=a"
    )
    assert process.wait() == 1
    assert "device=cuda:7 is not available" in said()
    assert Path("gpus").read_text() == "0\n"


def test_a_command_oracle_runs_as_an_array(fewsim):
    structures = np.random.default_rng(0).random((3, 2, 2))
    np.savez("pool.npz", structures=structures)
    Path("sim.py").write_text(
        "import os, sys\n"
        "total = sum(map(float, open(sys.argv[1]).read().split()))\n"
        "print(f'y = {total}\\ntask = ' + os.environ['SLURM_ARRAY_TASK_ID'])\n"
    )
    program = f"oracle.command={sys.executable} sim.py {{input}}", "oracle.input_format=txt"
    options = "oracle=command", *program, "oracle.launcher=slurm"
    fewsim("simulate", *options, "structures=pool.npz", "out=y.csv")
    results = pd.read_csv("y.csv")
    np.testing.assert_allclose(results.y, structures.sum(axis=(1, 2)))
    assert sorted(results.task) == [0, 1, 2]
    assert len(set(jobs("ArrayJobID"))) == 1
