"""A mark in the folder of a finished job, by which a sweep passes over it without loading it."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewsim.campaign.folder import LEDGER
from fewsim.cli.config import PATH_KEYS
from fewsim.files.atomic import atomic_path

MARK = ".finished.json"


def mark_finished(config: Mapping[str, Any], line: str) -> None:
    """Note that the job with this settled config has ended well, and what it printed."""
    folder = Path(config["dir"])
    files = sorted(path.name for path in folder.glob("[!.]*") if path.suffix != ".lock")
    with atomic_path(folder / MARK) as draft:
        line = line.removeprefix(str(folder))
        draft.write_text(json.dumps({"state": _state(config), "files": files, "line": line}))


def finished_line(config: Mapping[str, Any]) -> str | None:
    """What the job printed, if its config, data and ledger are as they were and no file is gone."""
    folder = Path(config["dir"])
    with suppress(OSError, ValueError):
        mark = json.loads((folder / MARK).read_bytes())
        if mark["state"] == _state(config) and all((folder / n).exists() for n in mark["files"]):
            return f"{folder}{mark['line']}"
    return None


def _state(config: Mapping[str, Any]) -> str:
    given = (config["dataset"][key.removeprefix("dataset.")] for key in PATH_KEYS)
    data = [file for path in given if path for file in (Path(path), *sorted(Path(path).rglob("*")))]
    stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in data if file.is_file()]
    state = [{**config, "dir": None}, stamps, Path(config["dir"], LEDGER).stat().st_size]
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()
