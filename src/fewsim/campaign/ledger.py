"""The record of what was asked, told and measured. Every other file of a run is a view of it.

The file holds one JSON object a line and only grows. A line is one transaction: it is written
under a lock and synced before the call returns, and a last line without its newline was never
acknowledged, so it is ignored. This needs nothing that network file systems lack.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from fewsim.errors import InputError
from fewsim.files.atomic import atomic_path
from fewsim.learning.contracts import Result

FORMAT = 1
"""The version of the ledger and of the run folder around it."""


class Forecast(NamedTuple):
    """What the model expected of a label when it asked for it, before any calibration."""

    target: str
    mean: float
    std: float


class Ledger:
    """The state that the recorded events add up to. `refresh` reads what others have added.

    Attributes:
        round_of: The round of every id that was asked or told, in that order; None for an id
            that was told without being asked.
        values: The values of every labelled id.
        failures: The reason of every id that failed and has no label.
        pending: The ids that were asked and have no result, in order (the keys).
        forecasts: For ids that a model chose.
        metrics: The latest measurements of each round.
        rounds: The number of asks.
        seconds: The simulation time of all results.
        tells: The number of tells; the labels change only when it does.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.round_of: dict[str, int | None] = {}
        self.values: dict[str, dict[str, float]] = {}
        self.failures: dict[str, str] = {}
        self.pending: dict[str, None] = {}
        self.forecasts: dict[str, Forecast] = {}
        self.metrics: dict[int, dict[str, float]] = {}
        self.rounds = self.tells = 0
        self.seconds = 0.0
        self._bytes_read = self._lines_read = 0
        self._lock = FileLock(path.with_suffix(".lock"))
        if not path.exists():
            with self._lock:
                if not path.exists():
                    with atomic_path(path) as draft:
                        draft.write_bytes(_line({"event": "created", "format": FORMAT}))
        self.refresh()

    def labelled(self, target: str) -> list[str]:
        """The ids that have a value of the target, in the order asked."""
        return [id_ for id_ in self.round_of if target in self.values.get(id_, ())]

    def record_ask(self, ids: Sequence[str], forecasts: Sequence[Forecast] = ()) -> bool:
        """Open a round for these ids. False, and no record, if another ask took one first."""
        with self._transaction():
            if any(id_ in self.round_of for id_ in ids):
                return False
            self._append({"event": "asked", "ids": list(ids), "forecasts": list(forecasts)})
            return True

    def record_results(self, results: Sequence[Result]) -> None:
        """Record all of these results or none. What is already known is passed over.

        Raises:
            InputError: If a value differs from one that was told before.
        """
        with self._transaction():
            news = [result for result in results if self._is_news(result)]
            if news:
                self._append({"event": "told", "results": [_entry(result) for result in news]})

    def record_metrics(self, round_: int, metrics: Mapping[str, float]) -> None:
        """Record a round's measurements, in place of any earlier ones."""
        with self._transaction():
            self._append({"event": "measured", "round": round_, "metrics": dict(metrics)})

    def refresh(self) -> None:
        """Read the events that were added since the last look."""
        with self.path.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                try:
                    self._apply(json.loads(line))
                except InputError:
                    raise
                except (ValueError, KeyError, TypeError):
                    where = f"line {self._lines_read + 1} of {self.path}"
                    raise InputError(f"{where} is damaged; restore or remove that line") from None
                self._bytes_read += len(line)
                self._lines_read += 1

    def _is_news(self, result: Result) -> bool:
        known = self.values.get(result.id, {})
        if result.error is not None:
            return not known and result.id not in self.failures
        for name, value in result.values.items():
            if known.get(name, value) != value:
                raise InputError(
                    f"id {result.id!r} has {name} = {known[name]} already, not {value}"
                )
        return not result.values.keys() <= known.keys()

    def _apply(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "created":
                if event["format"] > FORMAT:
                    raise InputError(
                        f"{self.path} has format {event['format']}, and this fewsim reads up to "
                        f"format {FORMAT}; upgrade fewsim"
                    )
            case "asked":
                self.round_of |= dict.fromkeys(event["ids"], self.rounds)
                self.pending |= dict.fromkeys(event["ids"])
                for id_, forecast in zip(event["ids"], event["forecasts"], strict=False):
                    self.forecasts[id_] = Forecast(*forecast)
                self.rounds += 1
            case "told":
                self.tells += 1
                for entry in event["results"]:
                    self._apply_result(Result(**entry))
            case "measured":
                self.metrics[event["round"]] = event["metrics"]
            case unknown:
                raise KeyError(unknown)

    def _apply_result(self, result: Result) -> None:
        self.round_of.setdefault(result.id, None)
        self.pending.pop(result.id, None)
        self.seconds += result.seconds
        if result.error is None:
            self.values.setdefault(result.id, {}).update(result.values)
            self.failures.pop(result.id, None)
        else:
            self.failures[result.id] = result.error

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock:
            self.refresh()
            yield

    def _append(self, event: dict[str, Any]) -> None:
        with self.path.open("rb+") as file:
            file.truncate(self._bytes_read)  # what a killed writer or a full disk left
            file.seek(self._bytes_read)
            file.write(_line(event))
            file.flush()
            os.fsync(file.fileno())
        self.refresh()


def _entry(result: Result) -> dict[str, Any]:
    if result.error is not None:
        return {"id": result.id, "error": result.error, "seconds": result.seconds}
    values = {name: float(value) for name, value in result.values.items()}
    return {"id": result.id, "values": values, "seconds": result.seconds}


def _line(event: dict[str, Any]) -> bytes:
    return (json.dumps(event) + "\n").encode()
