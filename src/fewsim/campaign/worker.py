"""Runs a job's program within its time limit, and leaves no process of it behind.

The worker is a process of its own, here or on a cluster's node, so that it can clean up after a
fewsim that was killed. It imports only the standard library, and so starts at once.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewsim.files.atomic import atomic_path

JOB = "job.json"
"""What to run: `arguments`, `directory`, `timeout` and `prints_result`."""
RESULT = "result.json"
"""What came of it: `seconds`, and `output` or `error`. It appears whole or not at all."""
OUTPUT = "output.txt"
LOG = "log.txt"
GROUP = ".group"
"""The program's process group while it runs, in case the worker itself is killed."""
MAX_OUTPUT_BYTES = 2**20
MAX_LOG_BYTES = 2**30
"""A program that prints more in one attempt is stopped, before it fills the disk."""
POLL_SECONDS = 0.02

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def serve(parent: int) -> None:
    """Run the jobs whose folders come as lines of JSON on standard input, until one is stopped."""
    for folder in map(json.loads, sys.stdin):
        with Path(folder, LOG).open("ab") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        if not work(folder, parent):
            return


def work(folder: str, parent: int | None = None) -> bool:
    """Run the job in this folder, unless it has a result.

    Returns:
        False if SIGTERM or the parent's end has stopped it.
    """
    import fcntl  # Windows has none, and must still be able to import this module

    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))

    def is_stopped() -> bool:
        return bool(signals) or parent not in (None, os.getppid())

    path = Path(folder)
    with (path / ".lock").open("a") as lock:
        while not is_stopped():
            with suppress(BlockingIOError):  # another worker has this job
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(POLL_SECONDS)
        if not (is_stopped() or (path / RESULT).exists()):
            started = time.monotonic()
            outcome = _attempt(path, is_stopped)
            if "output" in outcome or not is_stopped():
                with atomic_path(path / RESULT) as draft:
                    draft.write_text(json.dumps(outcome | {"seconds": time.monotonic() - started}))
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return not is_stopped()


def pause(waiting_since: float, longest: float) -> None:
    """Sleep between two looks, for 2% of the wait so far: little is lost, and few are needed."""
    time.sleep(min(0.001 + (time.monotonic() - waiting_since) / 50, longest))


def _attempt(path: Path, is_stopped: Callable[[], bool]) -> dict[str, Any]:
    job = json.loads((path / JOB).read_bytes())
    (path / OUTPUT).unlink(missing_ok=True)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    with (path / LOG).open("ab", buffering=0) as log:
        log.write(f"--- {time.strftime('%F %T')} {job['arguments']}\n".encode())
        printed = (path / OUTPUT).open("wb") if job["prints_result"] else log
        try:
            process = subprocess.Popen(
                job["arguments"],
                cwd=job["directory"],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=log,
                process_group=0,
                preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
            )
        except (OSError, ValueError) as error:
            return {"error": f"the program did not start: {error}"}
        started, most = time.monotonic(), log.tell() + MAX_LOG_BYTES
        try:
            (path / GROUP).write_text(str(process.pid))
            while process.poll() is None and not is_stopped():
                if time.monotonic() - started > job["timeout"]:
                    return {"error": f"no result within the time limit of {job['timeout']:g} s"}
                if max(log.tell(), printed.tell()) > most:
                    return {"error": f"it printed more than {MAX_LOG_BYTES:,} bytes"}
                pause(started, POLL_SECONDS)
        finally:
            _kill_all(process)
            (path / GROUP).unlink(missing_ok=True)
            if printed is not log:
                printed.close()
                with suppress(FileNotFoundError):
                    log.write(_tail(path / OUTPUT))
    if status := process.returncode:
        return {"error": f"exit status {status}" if status > 0 else f"killed by signal {-status}"}
    return _output(path / OUTPUT, job["prints_result"])


def _output(path: Path, is_printed: bool) -> dict[str, Any]:
    if not path.is_file():
        return {"error": "it wrote no output file"}
    if path.stat().st_size > MAX_OUTPUT_BYTES and not is_printed:
        return {"error": f"its output has more than {MAX_OUTPUT_BYTES:,} bytes"}
    data = _tail(path)
    return {"output": data.decode(json.detect_encoding(data), errors="replace")}


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - MAX_OUTPUT_BYTES, 0))
        return file.read()


def _kill_all(process: "subprocess.Popen[bytes]") -> None:
    """Kill the program's group and, on Linux, whatever left it: orphans become our children."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:  # raises once there is no child
                for child in _children():
                    os.kill(child, signal.SIGKILL)
                time.sleep(POLL_SECONDS / 10)


def _children() -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(status.parent.name))
    return children


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
