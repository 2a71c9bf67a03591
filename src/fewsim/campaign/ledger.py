"""The record of what was asked, told and measured. Every other file of a run is a view of it.

The file holds one JSON object a line and only grows. A line is one transaction: it is written
under a lock and synced before the call returns, and a last line without its newline was never
acknowledged, so it is ignored. This needs nothing that network file systems lack.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from fewsim.errors import InputError, some_of
from fewsim.files.atomic import atomic_path
from fewsim.learning.contracts import Result

FORMAT = 1
"""The version of the ledger and of the run folder around it."""
SAME_VALUE = 1e-12
"""Values this close, relatively, are one: a spreadsheet keeps only 15 digits."""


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
        replaced: Every value that was replaced, as (id, name, old value), oldest first.
        replaced_since_measured: Whether the last metrics rest on such a value.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.round_of: dict[str, int | None] = {}
        self.values: dict[str, dict[str, float]] = {}
        self.failures: dict[str, str] = {}
        self.pending: dict[str, None] = {}
        self.forecasts: dict[str, Forecast] = {}
        self.metrics: dict[int, dict[str, float]] = {}
        self.replaced: list[tuple[str, str, float]] = []
        self.replaced_since_measured = False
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
        if not self._lines_read:
            raise InputError(f"{path} has lost its content; restore it")

    def labelled(self, target: str) -> list[str]:
        """The ids that have a value of the target, in the order asked."""
        return [id_ for id_ in self.round_of if target in self.values.get(id_, ())]

    def taken(self, target: str) -> list[str]:
        """The ids not to ask for: all that were asked or failed, and those told with the target."""
        return [id_ for id_ in self.round_of if self._is_taken(id_, target)]

    def record_ask(
        self,
        ids: Sequence[str],
        forecasts: Sequence[Forecast | None] = (),
        targets: Sequence[str | None] = (),
    ) -> bool:
        """Open a round for these ids. False, and no record, if one has been taken meanwhile.

        With `targets`, one for each id, an id that was told only other values is not taken.
        """
        with self.transaction():
            if any(map(self._is_taken, ids, targets or [None] * len(ids))):
                return False
            self._append({"event": "asked", "ids": list(ids), "forecasts": list(forecasts)})
            return True

    def news(self, results: Sequence[Result], replace: bool = False) -> list[Result]:
        """The results that are not known already.

        Raises:
            InputError: If a value differs from one that was told before, unless `replace`.
        """
        return [result for result in one_for_each_id(results) if self._is_news(result, replace)]

    def record_results(self, results: Sequence[Result], replace: bool = False) -> list[Result]:
        """Record all the `news` among these results or none, and return it."""
        with self.transaction():
            if news := self.news(results, replace):
                self._append({"event": "told", "results": [_entry(result) for result in news]})
            return news

    def record_release(self, ids: Sequence[str]) -> None:
        """Put pending or failed ids back among the candidates."""
        with self.transaction():
            if wrong := [i for i in ids if i not in self.pending and i not in self.failures]:
                raise InputError(f"only pending and failed ids are released, not {some_of(wrong)}")
            if ids:
                self._append({"event": "released", "ids": list(dict.fromkeys(ids))})

    def record_retry(self, ids: Sequence[str]) -> None:
        """Make ids that were asked or told before pending again."""
        with self.transaction():
            if wrong := [id_ for id_ in ids if id_ not in self.round_of]:
                raise InputError(f"{some_of(wrong)} cannot be retried: never asked for or told")
            if news := [id_ for id_ in dict.fromkeys(ids) if id_ not in self.pending]:
                self._append({"event": "retried", "ids": news})

    def record_metrics(self, round_: int, metrics: Mapping[str, float]) -> None:
        """Record a round's measurements, in place of any earlier ones."""
        with self.transaction():
            self._append({"event": "measured", "round": round_, "metrics": dict(metrics)})

    def refresh(self) -> None:
        """Read the events that were added since the last look."""
        with self.path.open("rb") as file:
            file.seek(self._bytes_read)
            *lines, _unfinished = file.read().split(b"\n")
        for line in lines:
            try:
                self._apply(json.loads(line))
            except InputError:
                raise
            except (ValueError, KeyError, TypeError):
                where = f"line {self._lines_read + 1} of {self.path}"
                raise InputError(f"{where} is damaged; restore or remove that line") from None
            self._bytes_read += len(line) + 1
            self._lines_read += 1

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep other writers out, and be up to date meanwhile. It may be nested."""
        with self._lock:
            self.refresh()
            yield

    def _is_taken(self, id_: str, target: str | None) -> bool:
        if id_ not in self.round_of:
            return False
        if target is None or self.round_of[id_] is not None or id_ in self.pending:
            return True
        return id_ in self.failures or target in self.values[id_]

    def _is_news(self, result: Result, replace: bool) -> bool:
        known = self.values.get(result.id, {})
        if result.error is not None:
            return result.id in self.pending or not (known or result.id in self.failures)
        name = _contradicted(known, result.values)
        if name is not None and not replace:
            raise InputError(
                f"id {result.id!r} has {name} = {known[name]} already, not {result.values[name]}; "
                "correct it, or tell with replace=true"
            )
        is_known = name is None and result.values.keys() <= known.keys()
        return result.id in self.pending or not is_known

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
                    if forecast:
                        self.forecasts[id_] = Forecast(*forecast)
                self.rounds += 1
            case "told":
                self.tells += 1
                for entry in event["results"]:
                    self._apply_result(entry["id"], entry)
            case "released":
                for id_ in event["ids"]:
                    for records in (self.pending, self.failures, self.forecasts):
                        records.pop(id_, None)
                    if id_ in self.values:
                        self.round_of[id_] = None
                    else:
                        del self.round_of[id_]
            case "retried":
                for id_ in event["ids"]:
                    self.failures.pop(id_, None)
                    self.pending[id_] = None
            case "measured":
                self.metrics[event["round"]] = event["metrics"]
                self.replaced_since_measured = False
            case unknown:
                raise KeyError(unknown)

    def _apply_result(self, id_: str, entry: dict[str, Any]) -> None:
        self.round_of.setdefault(id_, None)
        self.pending.pop(id_, None)
        self.seconds += entry.get("seconds", 0.0)
        if "error" in entry:
            if id_ not in self.values:
                self.failures[id_] = entry["error"]
        elif known := self.values.get(id_):
            for name, value in entry["values"].items():
                if _contradicted(known, {name: value}) is not None:
                    self.replaced.append((id_, name, known[name]))
                    self.replaced_since_measured = True
                    known[name] = value
                known.setdefault(name, value)
        else:
            self.values[id_] = entry["values"]
            self.failures.pop(id_, None)

    def _append(self, event: dict[str, Any]) -> None:
        try:
            with self.path.open("rb+") as file:
                file.truncate(self._bytes_read)  # what a killed writer left
                file.seek(self._bytes_read)
                file.write(_line(event))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            with suppress(OSError):
                os.truncate(self.path, self._bytes_read)
            cause = f"{error.strerror}, so nothing was recorded"
            raise OSError(error.errno, cause, str(self.path)) from None
        self.refresh()


def one_for_each_id(results: Sequence[Result]) -> list[Result]:
    """Results of the same id are joined, and values count for more than a failure."""
    joined: dict[str, Result] = {}
    for result in results:
        if earlier := joined.get(result.id):
            if (name := _contradicted(earlier.values, result.values)) is not None:
                both = f"{earlier.values[name]} and {result.values[name]}"
                raise InputError(f"id {result.id!r} has two values of {name}, {both}; keep one")
            values = {**earlier.values, **result.values}
            error = None if values else result.error
            result = Result(result.id, values, error, earlier.seconds + result.seconds)
        joined[result.id] = result
    return list(joined.values())


def _contradicted(known: Mapping[str, float], values: Mapping[str, float]) -> str | None:
    """The first name under which the two differ."""
    for name, value in values.items():
        if name in known and not math.isclose(known[name], value, rel_tol=SAME_VALUE):
            return name
    return None


def _entry(result: Result) -> dict[str, Any]:
    if result.error is not None:
        return {"id": result.id, "error": result.error, "seconds": result.seconds}
    values = {name: float(value) for name, value in result.values.items()}
    return {"id": result.id, "values": values, "seconds": result.seconds}


def _line(event: dict[str, Any]) -> bytes:
    return (json.dumps(event) + "\n").encode()
