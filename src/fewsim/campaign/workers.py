"""Where jobs run: on this machine, or as SLURM arrays."""

import json
import logging
import math
import os
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewsim.campaign import worker
from fewsim.errors import InputError
from fewsim.files.atomic import atomic_path

SLURM_JOB = "slurm_job.txt"
SLURM_SPARE_MINUTES = 3
"""Added to the time limit, so that the worker's own limit comes first."""
QUEUE_SECONDS = 10.0
"""How often SLURM is asked which jobs it still has."""

log = logging.getLogger(__name__)


class Workers(ABC):
    """Runs `worker.work` on job folders."""

    @abstractmethod
    def start(self, jobs: Sequence[Path]) -> None:
        """Set these jobs going."""

    @abstractmethod
    def has_ended(self, job: Path) -> bool:
        """Whether a started job is over, so that its result is there now or never."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the jobs that are still at work."""


class LocalWorkers(Workers):
    """Processes that take job after job. They stop their programs however fewsim ends."""

    def __init__(self) -> None:
        self._busy: dict[Path, subprocess.Popen[bytes]] = {}
        self._idle: list[subprocess.Popen[bytes]] = []

    def start(self, jobs: Sequence[Path]) -> None:
        for job in jobs:
            (job / worker.GROUP).unlink(missing_ok=True)
            process = self._busy[job] = self._free_process()
            assert process.stdin
            with suppress(BrokenPipeError):  # it has just died, which `has_ended` will find
                process.stdin.write(f"{json.dumps(str(job))}\n".encode())

    def has_ended(self, job: Path) -> bool:
        if job not in self._busy:
            return True
        process = self._busy[job]
        if process.poll() is None and not (job / worker.RESULT).exists():
            return False
        self._idle.append(self._busy.pop(job))
        if process.returncode == -signal.SIGKILL:
            with suppress(OSError, ValueError):
                os.killpg(int((job / worker.GROUP).read_text()), signal.SIGKILL)
        return True

    def close(self) -> None:
        processes, self._busy, self._idle = [*self._busy.values(), *self._idle], {}, []
        for process in processes:
            process.terminate()
        for process in processes:
            process.communicate()

    def _free_process(self) -> "subprocess.Popen[bytes]":
        while self._idle:
            if (process := self._idle.pop()).poll() is None:
                return process
            process.communicate()  # closes its pipe
        return subprocess.Popen(
            [sys.executable, "-P", "-m", worker.__name__, str(os.getpid())],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of what kills fewsim's whole group
        )


class SlurmWorkers(Workers):
    """An array for each set of jobs. They outlive fewsim, and a restart takes them over.

    Args:
        folder: For submitit's own files.
        timeout: The program's time limit in seconds.
        options: Of `submitit.SlurmExecutor`, such as `partition` or `mem`.
    """

    def __init__(self, folder: Path, timeout: float, options: Mapping[str, Any]) -> None:
        import submitit

        minutes = math.ceil(timeout / 60) + SLURM_SPARE_MINUTES
        try:
            self._executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
            self._executor.update_parameters(**{"job_name": "fewsim", "time": minutes, **options})
        except (RuntimeError, ValueError) as error:
            raise InputError(f"oracle.slurm: {str(error).splitlines()[0]}") from None
        self._ids: dict[Path, str] = {}
        self._absences: dict[str, int] = {}
        self._queue: set[str] | None = None
        self._looked = -math.inf

    def start(self, jobs: Sequence[Path]) -> None:
        from submitit.core.utils import FailedJobError, FailedSubmissionError

        fresh = []
        for job in jobs:
            earlier = (job / SLURM_JOB).read_text() if (job / SLURM_JOB).exists() else None
            if earlier and self._may_be_queued(earlier):
                self._ids[job] = earlier
            else:
                fresh.append(job)
        if not fresh:
            return
        try:
            array = self._executor.map_array(worker.work, list(map(str, fresh)))
        except (FailedJobError, FailedSubmissionError) as error:
            raise InputError(f"SLURM refused the jobs: {' '.join(str(error).split())}") from None
        for job, submitted in zip(fresh, array, strict=True):
            self._ids[job] = submitted.job_id
            with atomic_path(job / SLURM_JOB) as draft:
                draft.write_text(submitted.job_id)

    def has_ended(self, job: Path) -> bool:
        if job not in self._ids:
            return True
        self._look()
        # Two looks, because a network file system may show the result late.
        if not (job / worker.RESULT).exists() and self._absences.get(self._ids[job], 0) < 2:
            return False
        self._absences.pop(self._ids.pop(job), None)
        (job / SLURM_JOB).unlink(missing_ok=True)
        return True

    def close(self) -> None:
        if self._ids:
            log.info("%d SLURM jobs go on; the same command collects them", len(self._ids))

    def _may_be_queued(self, job_id: str) -> bool:
        self._look()
        return self._queue is None or job_id in self._queue

    def _look(self) -> None:
        """Ask squeue: submitit's own states need accounting, which a cluster may not have."""
        if time.monotonic() - self._looked < QUEUE_SECONDS:
            return
        command = ["squeue", "--noheader", "--array", "--format=%i", f"--user={os.getuid()}"]
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
        self._looked = time.monotonic()
        self._queue = None if answer.returncode else set(answer.stdout.split())
        if self._queue is None:
            log.warning("squeue failed: %s", " ".join(answer.stderr.split()))
            return
        for job_id in set(self._ids.values()) - self._queue:
            self._absences[job_id] = self._absences.get(job_id, 0) + 1
