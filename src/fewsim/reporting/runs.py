"""The runs under a folder, read for a report. What cannot be read is noted and passed over."""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
from yaml import YAMLError

from fewsim.arrays import Floats
from fewsim.campaign.folder import CONFIG, EXAMPLES, INPUTS, LEDGER, TEST_PREDICTIONS, RunFolder
from fewsim.errors import InputError
from fewsim.files.archive import load_pool
from fewsim.files.tables import read_table
from fewsim.learning.pool import Pool
from fewsim.parallel import parallel_map
from fewsim.reporting.provenance import PROVENANCE

ESTIMATE_RATIO = "estimated_mae / mae"
"""A curve that is derived from two metrics."""
UNREADABLE = (
    *(OSError, EOFError, ValueError, KeyError, TypeError, AttributeError),
    *(YAMLError, BadZipFile, zlib.error),
)

Content = TypeVar("Content")


@dataclass(eq=False)
class Run:
    """What a report needs of one run folder; its larger files are read on demand.

    Attributes:
        name: The folder, relative to the report's.
        config: Flattened, with keys such as `choices.model`.
        metrics: A column (rounds,) for each metric, NaN where a round lacks it.
        labels: The first target's value by id, in the order asked.
        chosen: The labelled ids that the sampler chose, in that order.
        problems: The files that were found damaged on demand.
    """

    path: Path
    name: str
    config: dict[str, Any]
    targets: list[str]
    seed: int
    metrics: dict[str, Floats]
    labels: dict[str, float]
    chosen: list[str]
    pending: int
    failed: int
    problems: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path, name: str) -> "Run":
        """The run in a folder that has a ledger."""
        folder = RunFolder(path)
        ledger = folder.ledger
        config = _flattened(folder.read_config()) if RunFolder.is_run(path) else {}
        seen = [forecast.target for forecast in ledger.forecasts.values()]
        seen += next(iter(ledger.values.values()), ["label"])
        targets = list(map(str, config.get("targets") or [config.get("target") or seen[0]]))
        rows = [{"round": round_, **row} for round_, row in sorted(ledger.metrics.items())]
        metrics = {
            column: np.array([row.get(column) for row in rows], dtype=np.float64)
            for column in dict.fromkeys(["n_labels", *(key for row in rows for key in row)])
        }
        if not np.isfinite(metrics["n_labels"]).all():
            raise InputError("a round has no n_labels")
        labels = {id_: ledger.values[id_][targets[0]] for id_ in ledger.labelled(targets[0])}
        chosen = [id_ for id_ in labels if id_ in ledger.forecasts]
        seed, counts = int(config.get("seed", 0)), (len(ledger.pending), len(ledger.failures))
        return cls(path, name, config, targets, seed, metrics, labels, chosen, *counts)

    @property
    def experiment(self) -> str:
        """The experiment, or else the dataset; the target for the user's own data."""
        name = self.config.get("choices.experiment") or self.config.get("choices.dataset", "files")
        return ", ".join(self.targets) if name in ("files", "campaign") else str(name)

    def curve(self, metric: str, over: str = "n_labels") -> tuple[Floats, Floats] | None:
        """The positions and values of the rounds that measured this metric, if any did."""
        if metric == ESTIMATE_RATIO and {"estimated_mae", "mae"} <= self.metrics.keys():
            errors = self.metrics["mae"]
            values = self.metrics["estimated_mae"] / np.where(errors > 0, errors, np.nan)
        elif metric in self.metrics:
            values = self.metrics[metric]
        else:
            return None
        # A further target's metrics are named `target/metric`, and it has its own label count.
        x = self.metrics.get(f"{metric.rpartition('/')[0]}/{over}", self.metrics[over])
        measured = np.isfinite(x) & np.isfinite(values)
        x, last = np.unique(x[measured][::-1], return_index=True)
        return (x, values[measured][::-1][last]) if len(x) else None

    def predictions(self) -> dict[str, Floats] | None:
        """`label`, `mean` and `std` of the test rows, once the run has ended."""

        def read(path: Path) -> dict[str, Floats]:
            table = read_table(path)
            columns = {name: table.numbers(name) for name in ("label", "mean", "std")}
            if not np.isfinite(list(columns.values())).all():
                raise InputError("a value is missing")
            return columns

        return self._optional(TEST_PREDICTIONS, read)

    def inputs(self) -> Pool | None:
        """The featurised pool."""
        return self._optional(INPUTS, lambda path: load_pool(path)[0])

    def examples(self) -> Pool | None:
        """Pictures (n, rows, columns) of some labelled structures."""
        return self._optional(EXAMPLES, lambda path: load_pool(path)[0])

    def provenance(self) -> set[tuple[str, str]] | None:
        """The names and values of versions, commit and device, from before a resumption too."""

        def read(path: Path) -> set[tuple[str, str]]:
            last = json.loads(path.read_bytes())
            records = map(_flattened, [*last.pop("earlier", []), last])
            return {(key, str(value)) for record in records for key, value in record.items()}

        return self._optional(PROVENANCE, read)

    def _optional(self, name: str, read: Callable[[Path], Content]) -> Content | None:
        try:
            return read(self.path / name) if (self.path / name).exists() else None
        except UNREADABLE as error:
            self.problems.append(f"{self.name}: {name} cannot be read ({_first_line(error)})")
            return None


def find_runs(root: Path, problems: list[str]) -> list[Run]:
    """Every readable run at or under `root`. The others are named in `problems`."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder; give dir=DIR as for `fewsim run`")
    top = root.absolute()  # for other processes
    found = list(parallel_map(partial(_run_or_problem, top), sorted(_run_folders(top)), "Runs"))
    runs = [run for run in found if isinstance(run, Run)]
    problems += [problem for problem in found if isinstance(problem, str)]
    if not runs:
        cause = problems[0] if problems else "start one with `fewsim run dir=DIR`"
        raise InputError(f"no run can be read under {root}; {cause}")
    return runs


def _run_or_problem(root: Path, path: Path) -> Run | str:
    name = root.resolve().name if path == root else path.relative_to(root).as_posix()
    try:
        if not (path / LEDGER).exists():
            raise InputError(f"it has no {LEDGER}")
        return Run.read(path, name)
    except UNREADABLE as error:
        return f"{name} is left out: {_first_line(error)}"


def _run_folders(root: Path) -> Iterator[Path]:
    """Links are followed, so that runs from several places can be gathered in one folder."""
    visited = set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            subfolders.clear()
        elif LEDGER in files or {CONFIG, INPUTS} <= set(files):
            yield Path(folder)
        visited.add(real)
        subfolders.sort()


def _flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The leaves of nested dictionaries, by their dotted keys."""
    leaves: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            leaves |= _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            leaves[f"{prefix}{key}"] = value
    return leaves


def _first_line(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[0]
