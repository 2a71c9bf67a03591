"""A sweep: launch the jobs that are not finished, share out the cores, and report each job."""

import atexit
import io
import logging
import os
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig, OmegaConf

from fewsim.cli.extensions import note_config_dir
from fewsim.cli.finished import finished_line, mark_finished
from fewsim.cli.mistakes import ERROR, MISTAKES, one_line
from fewsim.cli.resume import settle
from fewsim.cli.signals import OutOfTime, stoppable
from fewsim.errors import InputError, some_of
from fewsim.options import whole_number
from fewsim.parallel import THREAD_LIMITS
from fewsim.process import become_worker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What a job printed last, or why it failed."""

    line: str = ""
    error: str | None = None


def sweep(
    config: DictConfig,
    loader: ConfigLoader,
    launcher: Launcher,
    grid: Sequence[Sequence[str]],
    swept: Sequence[str],
) -> None:
    """Run what is missing of the `grid` of overrides, in which the keys `swept` vary.

    Raises:
        InputError: Before any job starts, if one contradicts its folder.
        SystemExit: After all have ended, with a line for each failure.
    """
    if "swept" not in config:
        grid = [[*job, f"+swept=[{','.join(map(repr, swept))}]"] for job in grid]
    elif swept:  # a launcher without -m
        raise InputError(f"{swept[0]} has several values: add -m to sweep")
    todo = {}
    for overrides in grid:
        job = _settled(loader.load_sweep_config(config, list(overrides)))
        if line := finished_line(job):
            print(line, flush=True)
        else:
            todo[job["dir"]] = overrides
    if not todo:
        return
    failed = defaultdict(list)
    for folder, outcome in zip(todo, _launch(config, launcher, list(todo.values())), strict=True):
        if outcome.error is not None:
            failed[outcome.error].append(Path(folder).name)
        elif _is(launcher, "submitit"):  # its jobs print into their logs
            print(outcome.line)
    if failed:
        sys.exit("\n".join(f"{ERROR}{some_of(names)}: {why}" for why, names in failed.items()))


def run_job(execute: Callable[[], None], composed: DictConfig, launching_pid: int) -> Outcome:
    """One job of a sweep, in whichever process the launcher has chosen."""
    if os.getppid() == launching_pid:
        become_worker(launching_pid)
    printed = io.StringIO()
    try:
        with stoppable(), redirect_stdout(printed):
            execute()
        line = printed.getvalue().rstrip().rpartition("\n")[2]
        mark_finished(settle(composed), line)
        return Outcome(line)
    except OutOfTime:
        error = "out of time in its last attempt; the same command goes on from here"
    except MISTAKES as mistake:
        error = one_line(mistake)
    except Exception as fault:
        job = HydraConfig.get()
        trace = Path(job.sweep.dir, f"job{job.job.num}.txt")
        trace.write_text(traceback.format_exc(), encoding="utf-8")
        error = f"{type(fault).__name__}: {one_line(fault)}; see {trace}"
    finally:
        print(printed.getvalue(), end="", flush=True)
    if "SUBMITIT_FOLDER" in os.environ and os.getpid() != launching_pid:
        print(ERROR + error, file=sys.stderr)
        atexit.register(os._exit, 1)  # submitit hands the outcome over, and would then exit with 0
    return Outcome(error=error)


def _settled(job: DictConfig) -> dict[str, Any]:
    HydraConfig.instance().set_config(job)
    composed = OmegaConf.masked_copy(job, [str(key) for key in job if key != "hydra"])
    note_config_dir(composed)
    return settle(composed)


def _launch(config: DictConfig, launcher: Launcher, jobs: list[Sequence[str]]) -> list[Outcome]:
    logs = Path(config.hydra.sweep.dir)
    limits = _share_cores(launcher, len(jobs))
    if is_queued := _is(launcher, "submitit"):
        log.info(
            "Submitting %d jobs, with logs under %s. They go on if you stop waiting.",
            len(jobs),
            logs,
        )
    try:
        with env_override(limits):
            return [job.return_value for job in launcher.launch(jobs, initial_job_idx=0)]
    except RuntimeError as error:  # the queue refused, or a job ended without a word
        cause = " ".join(" ".join(str(error).strip().splitlines()[:2]).split())
        raise InputError(cause + (f"; see {logs}" if is_queued else "")) from None


def _share_cores(launcher: Any, jobs: int) -> dict[str, str]:
    """The environment that holds each job to its cores. Thread limits that are set stay."""
    limits = {}
    if _is(launcher, "joblib"):
        cores, wanted = joblib.cpu_count(), launcher.joblib["n_jobs"]
        at_once = cores if wanted == -1 else whole_number("launcher.n_jobs", wanted, least=1)
        launcher.joblib["n_jobs"] = at_once = min(at_once, jobs)
        share = str(max(cores // at_once, 1))
    elif _is(launcher, "submitit") and launcher.params["cpus_per_task"]:
        # Since SLURM 22.05, srun does not take the number from sbatch.
        share = limits["SRUN_CPUS_PER_TASK"] = str(launcher.params["cpus_per_task"])
    else:
        return {}
    threads = {name: os.environ.get(name, share) for name in THREAD_LIMITS}
    return {**limits, **threads, "LOKY_MAX_CPU_COUNT": share}


def _is(launcher: Launcher, kind: str) -> bool:
    """By name, since Hydra loads a plugin's classes anew whenever it looks for them."""
    return kind in type(launcher).__module__
