import os
import signal
from collections import Counter
from pathlib import Path

import joblib
import psutil
import pytest

from fewsim.campaign.folder import RunFolder


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    if joblib.cpu_count() < 2:
        pytest.skip("needs two cores")


def test_a_second_sweep_launches_only_what_is_missing(run, monkeypatch):
    from fewsim.cli import run as command

    first = run("-m", "seed=0,1", "budget=4", "dir=s")
    launched, execute = [], command.execute
    monkeypatch.setattr(command, "execute", lambda job: (launched.append(job.seed), execute(job)))
    assert run("-m", "seed=0,1", "budget=4", "dir=s") == first
    assert launched == []

    next(Path("s").glob("*seed1/metrics.csv")).unlink()
    assert run("-m", "seed=0,1,2", "budget=4", "dir=s").startswith(first)
    assert launched == [1, 2]
    run("-m", "seed=0", "budget=8", "dir=s")
    assert launched == [1, 2, 0]


def test_a_finished_sweep_notices_changed_data(fewsim, table):
    sweep = "run", "-m", f"dataset.table={table}", "target=y", "budget=10", "logger=csv", "dir=s"
    fewsim(*sweep)
    table.write_text(table.read_text().replace(",10.", ",11."))
    with pytest.raises(SystemExit, match="checksum of the labels differs"):
        fewsim(*sweep)


def test_each_failure_gets_a_line_and_the_other_jobs_finish(run):
    with pytest.raises(SystemExit) as failure:
        run("-m", "batch=0,4", "+sampler.depth=1", "dir=s")
    assert len(failure.value.code.splitlines()) == 2

    with pytest.raises(SystemExit) as failure:
        run("-m", "seed=0,1", "model.smoothness=2,2.5", "budget=4", "dir=t")
    (line,) = failure.value.code.splitlines()
    assert "seed0-model.smoothness=2'" in line
    assert "seed1-model.smoothness=2'" in line
    assert "one of 0.5, 1.5, 2.5" in line
    assert len(list(Path("t").glob("*2.5/test_predictions.csv"))) == 2


def test_a_fault_in_a_job_leaves_its_traceback_in_a_file(run, monkeypatch):
    monkeypatch.setattr("fewsim.cli.run.execute", lambda _: 1 / 0)
    with pytest.raises(SystemExit, match="ZeroDivisionError: division by zero; see ") as failure:
        run("-m", "dir=s")
    assert "1 / 0" in Path(failure.value.code.rpartition("see ")[2]).read_text()


def test_a_contradiction_stops_a_sweep_before_any_job(run):
    run("-m", "seed=0", "budget=4", "dir=s")
    with pytest.raises(SystemExit, match="batch is 4, not 2"):
        run("-m", "seed=1,0", "batch=2", "budget=4", "dir=s")
    assert not list(Path("s").glob("*seed1"))


def test_a_launcher_without_a_sweep_goes_on_in_the_folder_itself(run):
    run("budget=4", "dir=a")
    assert run("launcher=local", "budget=8", "dir=a").startswith("a: 8 labels")


@pytest.mark.parametrize(
    "mistake, words",
    [
        (["launcher=local", "seed=0,1"], "add -m"),
        (["launcher=cloud"], "slurm_gpu"),
        (["launcher=local", "launcher.n_jobs=0"], "launcher.n_jobs must be"),
        (["launcher=slurm", "launcher.minutes=5"], "no such option"),
        (["launcher=slurm"], 'Could not detect "srun"'),
    ],
    ids=str,
)
def test_a_launcher_mistake_gets_one_line(run, monkeypatch, mistake, words):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SystemExit) as refusal:
        run(*mistake, "dir=a")
    assert words in refusal.value.code
    assert "\n" not in refusal.value.code


@pytest.mark.slow
def test_parallel_jobs_share_the_cores_the_pool_and_the_labels(start, notes, two_cores):
    sweep = "-m", "launcher=local", "oracle.seconds=0.1", "budget=4"
    assert start(*sweep, "sampler=random,igs", "dir=s").wait() == 0
    assert Path("out.txt").read_text().count(": 4 labels") == 2
    assert len(notes("generated")) == 1
    assert Counter(Counter(line.split()[0] for line in notes("simulated")).values()) == {1: 14}
    assert set(notes("cores")) == {"1 1"}

    assert start(*sweep, "seed=1", "dir=s").wait() == 0  # alone, it has both cores
    assert notes("cores")[14] == "2 2"


@pytest.mark.slow
@pytest.mark.parametrize(
    "options, busy, stop, status",
    [
        ([], "command", signal.SIGTERM, 143),
        ([], "worker", signal.SIGTERM, 143),
        ([], "worker", signal.SIGKILL, -signal.SIGKILL),
        (["-m", "launcher=local", "seed=0,1"], "worker", signal.SIGTERM, 143),
        (["-m", "launcher=local", "seed=0,1"], "worker", signal.SIGKILL, -signal.SIGKILL),
    ],
    ids=["caller-term", "run-term", "run-kill", "sweep-term", "sweep-kill"],
)
def test_a_stopped_run_fails_and_leaves_no_worker(
    start, notes, wait_until, two_cores, options, busy, stop, status
):
    slow = "oracle.seconds=1", "oracle.halt_at=3", "dataset.test_size=0", "initial=16"
    where = f"+oracle.halt_in={busy}", f"+oracle.test_process={os.getpid()}"
    process = start(*options, *slow, *where, "logger=wandb", "dir=a")
    wait_until(lambda: notes("halted"), unless_ended=process)
    workers = psutil.Process(process.pid).children(recursive=True)
    expected = workers if busy == "worker" else [process]
    assert int(notes("halted")[0]) in [each.pid for each in expected]
    process.send_signal(stop)
    assert process.wait(timeout=60) == status
    _, alive = psutil.wait_procs(workers, timeout=20)
    assert [p.cmdline() for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []
    assert not any(RunFolder(path.parent).ledger.failures for path in Path("a").rglob("*.jsonl"))
    if stop == signal.SIGTERM:
        said = Path("out.txt").read_text().splitlines()
        assert said[-1] == "fewsim: terminated; the same command goes on from here"
