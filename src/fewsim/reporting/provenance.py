"""What a run was computed with. Its config and its data's checksums are in config.yaml."""

import json
import os
import platform
import re
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from fewsim.files.atomic import atomic_path

PROVENANCE = "provenance.json"
_CHECKOUT = Path(__file__).resolve().parents[3]


def record_provenance(path: Path, config: Mapping[str, Any]) -> None:
    """Write the versions, commit and device into the run folder `path`.

    A run that goes on with other software or on another machine keeps its `earlier` records.
    """
    record: dict[str, Any] = {
        "versions": _versions(),
        "commit": _commit(),
        "device": _device(config),
        "platform": platform.platform(),
        "host": platform.node(),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
    }
    file, earlier = path / PROVENANCE, []
    if file.exists():
        last = json.loads(file.read_text(encoding="utf-8"))
        if record.items() <= last.items():
            return
        earlier = [*last.pop("earlier"), last]
    record |= {"since": datetime.now(UTC).isoformat(timespec="seconds"), "earlier": earlier}
    with atomic_path(file) as draft:
        draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def _versions() -> dict[str, str]:
    """Of Python, fewsim and the packages that it requires."""
    required = [line for line in metadata.requires("fewsim") or [] if ";" not in line]
    names = ["fewsim", *(re.split(r"[^\w.-]", line)[0] for line in required)]
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


def _commit() -> str | None:
    """Of a checkout, ending in `-dirty` if it has changes, or of an install from a git URL."""
    if (_CHECKOUT / ".git").exists() and (_CHECKOUT / "src" / "fewsim").is_dir():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            answer = subprocess.run(command, cwd=_CHECKOUT, capture_output=True, text=True)
        except OSError:  # compute nodes often have no git
            return None
        return answer.stdout.strip() or None
    origin = json.loads(metadata.distribution("fewsim").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")


def _device(config: Mapping[str, Any]) -> str:
    """Where the model is fitted: `cpu`, or the name of the GPU."""
    wanted = (config.get("model") or {}).get("device", "cpu")
    if wanted == "cpu":
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    return torch.cuda.get_device_name(None if wanted == "auto" else wanted)
