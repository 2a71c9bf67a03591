"""The user's own program as an oracle."""

import hashlib
import json
import logging
import re
import shlex
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fewsim.campaign import worker
from fewsim.campaign.exchange import INPUT_FORMATS, read_output, write_input
from fewsim.campaign.workers import LocalWorkers, SlurmWorkers, Workers
from fewsim.errors import InputError, SimulationError
from fewsim.files.atomic import atomic_path
from fewsim.files.sheets import column_key
from fewsim.files.structures import file_name
from fewsim.learning.contracts import Oracle, Result
from fewsim.learning.pool import Pool
from fewsim.options import choice, number, whole_number
from fewsim.progress import progress

SLURM_WORKERS = 50
LONGEST_POLL_SECONDS = 2.0

_PLACEHOLDER = re.compile(r"\{(input|output|id|folder)\}")

log = logging.getLogger(__name__)


@dataclass
class Command(Oracle):
    """Runs a program on each structure, never through a shell.

    Attributes:
        command: The program and its arguments, as a list or as one text that is split like a
            command line. `{input}`, `{output}`, `{id}` and `{folder}` are replaced in each.
            Without `{output}`, the result is what the program prints.
        folder: Holds a folder for each id, with its input, log and result.
        target: The value, or the values, of which a result must have one; a bare number is the
            first. None takes any, and calls a bare number `value`.
        input_format: The suffix of the input file.
        directory: Where the program runs; it may hold `{folder}`.
        timeout: The seconds after which an attempt is killed.
        retries: The further attempts after one that failed.
        workers: The programs at work at once; None is one for each core, or 50 on SLURM.
        launcher: `local` or `slurm`.
        slurm: Options of `submitit.SlurmExecutor`, such as `partition` or `mem`.
    """

    command: str | Sequence[object]
    folder: Path | str
    target: str | Sequence[str] | None = None
    input_format: str = "npy"
    directory: Path | str = "."
    timeout: float = 86_400
    retries: int = 1
    workers: int | None = None
    launcher: str = "local"
    slurm: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        try:
            words = shlex.split(self.command) if isinstance(self.command, str) else self.command
            self.arguments = [str(word) for word in words]
        except (ValueError, TypeError) as error:
            raise InputError(f"oracle.command cannot be split into arguments: {error}") from None
        if not any(
            re.search(r"\{(input|id|folder)\}", x) for x in [*self.arguments, str(self.directory)]
        ):
            raise InputError("oracle.command needs {input}, as in 'python sim.py {input} {output}'")
        choice("oracle.input_format", self.input_format, *INPUT_FORMATS)
        choice("oracle.launcher", self.launcher, "local", "slurm")
        self.timeout = number("oracle.timeout", self.timeout, above=0)
        self.retries = whole_number("oracle.retries", self.retries, least=0)
        if self.workers is not None:
            self.workers = whole_number("oracle.workers", self.workers, least=1)

    @property
    def prints_result(self) -> bool:
        """Whether the result is read from standard output, for want of `{output}`."""
        return not any("{output}" in word for word in self.arguments)

    def reading(self) -> str:
        return f"the program gets each structure as it was read, in a .{self.input_format} file"

    def label(self, pool: Pool) -> Iterator[Result]:
        with closing(Jobs(self)) as jobs, progress("Simulating", len(pool)) as advance:
            started = 0
            while started < len(pool) or jobs.running:
                rows = np.arange(started, min(started + jobs.free, len(pool)))
                jobs.start(pool.take(rows))
                started += len(rows)
                for result in jobs.finished():
                    advance(1)
                    yield result


@dataclass
class _Job:
    path: Path
    failures: int = 0
    seconds: float = 0.0


class Jobs:
    """A command's simulations in progress. Close it to let go of them.

    Attributes:
        running: The ids that were started and have not been handed over (the keys).
    """

    def __init__(self, command: Command) -> None:
        self._command, self._folder = command, Path(command.folder).absolute()
        self._targets = [command.target] if isinstance(command.target, str) else command.target
        self.running: dict[str, _Job] = {}
        self._workers: Workers
        if command.launcher == "slurm":
            self._size = command.workers or SLURM_WORKERS
            options = command.slurm or {}
            self._workers = SlurmWorkers(self._folder / ".slurm", command.timeout, options)
        else:
            self._size, self._workers = command.workers or joblib.cpu_count(), LocalWorkers()
            program = command.arguments[0]
            place = str(Path(command.directory, program)) if "/" in program else program
            if not _PLACEHOLDER.search(place) and shutil.which(place) is None:
                raise InputError(f"oracle.command: there is no program {program!r} to run")

    @property
    def free(self) -> int:
        """How many workers have nothing to do."""
        return max(self._size - len(self.running), 0)

    def start(self, pool: Pool) -> None:
        """Set these structures going. One with a result from earlier is only collected."""
        paths = {id_: self._prepare(pool.take(np.array([row]))) for row, id_ in enumerate(pool.ids)}
        self.running |= {id_: _Job(path) for id_, path in paths.items()}
        self._workers.start([p for p in paths.values() if not (p / worker.RESULT).exists()])

    def finished(self) -> Iterator[Result]:
        """Wait until there are results, and yield them. Failed attempts are retried meanwhile."""
        waiting_since, count = time.monotonic(), len(self.running)
        while count and len(self.running) == count:
            ended = [id_ for id_, job in self.running.items() if self._workers.has_ended(job.path)]
            for id_ in ended:
                job = self.running[id_]
                result = self._result(id_, job)
                if result.error is not None and job.failures < self._command.retries:
                    log.info("Id %r is tried again: %s", id_, result.error)
                    job.failures += 1
                    (job.path / worker.RESULT).unlink(missing_ok=True)
                    self._workers.start([job.path])
                    continue
                del self.running[id_]
                yield result
                if result.error is not None:  # it has been recorded, and may be asked for again
                    (job.path / worker.RESULT).unlink(missing_ok=True)
            if not ended:
                worker.pause(waiting_since, LONGEST_POLL_SECONDS)

    def close(self) -> None:
        """Stop the programs on this machine; those on SLURM go on."""
        self._workers.close()

    def _prepare(self, one: Pool) -> Path:
        """The job's folder. Its name changes with the structure and with the command."""
        command = self._command
        identity = json.dumps([one.checksum, command.arguments, command.input_format])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:10]
        path = self._folder / f"{file_name(one.ids[0])}-{digest}"
        if (path / worker.RESULT).exists() and (path / worker.JOB).exists():
            was = json.loads((path / worker.RESULT).read_bytes())
            if "output" in was and self._result(one.ids[0], _Job(path)).error is None:
                return path
        input_ = path / f"input.{command.input_format}"
        if not input_.exists():
            write_input(input_, one)
        fills = {"input": input_, "output": path / worker.OUTPUT, "id": one.ids[0], "folder": path}

        def filled(text: str) -> str:
            return _PLACEHOLDER.sub(lambda found: str(fills[found[1]]), text)

        job = {
            "arguments": list(map(filled, command.arguments)),
            "directory": str(Path(filled(str(command.directory))).absolute()),
            "timeout": command.timeout,
            "prints_result": command.prints_result,
        }
        with atomic_path(path / worker.JOB) as draft:
            draft.write_text(json.dumps(job))
        return path

    def _result(self, id_: str, job: _Job) -> Result:
        try:
            outcome = json.loads((job.path / worker.RESULT).read_bytes())
        except (FileNotFoundError, ValueError):
            outcome = {"error": "its worker ended without a result", "seconds": 0.0}
        job.seconds += outcome["seconds"]
        try:
            if "error" in outcome:
                raise SimulationError(outcome["error"])
            return Result(id_, self._values(outcome["output"]), seconds=job.seconds)
        except SimulationError as error:
            where = Path(self._folder.name, job.path.name, worker.LOG)
            return Result(id_, error=f"{error}; see {where}", seconds=job.seconds)

    def _values(self, output: str) -> dict[str, float]:
        if not self._targets:
            return read_output(output, "value")
        spelling = {column_key(target): target for target in self._targets}
        found = read_output(output, self._targets[0])
        values = {spelling.get(column_key(name), name): value for name, value in found.items()}
        if values.keys().isdisjoint(self._targets):
            raise SimulationError(f"its output has no finite {' or '.join(self._targets)}")
        if self._command.prints_result:  # the other numbers may be any of a solver's chatter
            return {name: values[name] for name in self._targets if name in values}
        return values
