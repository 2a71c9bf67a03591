"""The files of one run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import yaml
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from safetensors.numpy import load, save

from fewsim.arrays import Array, Rows, State
from fewsim.campaign.ledger import Ledger
from fewsim.errors import InputError, some_of
from fewsim.files.archive import load_pool, save_pool
from fewsim.files.atomic import atomic_path
from fewsim.files.reading import reading
from fewsim.files.writers import write_csv
from fewsim.learning.contracts import Labels
from fewsim.learning.pool import Pool

LEDGER = "ledger.jsonl"
CONFIG = "config.yaml"
INPUTS = "inputs.npz"
METRICS = "metrics.csv"
LABELS = "labels.csv"
TEST_PREDICTIONS = "test_predictions.csv"
EXAMPLES = "examples.npz"
EXAMPLES_EACH = 8
POOL = "pool.npy"
DUPLICATES = "duplicates.csv"
OURS = (CONFIG, INPUTS, METRICS, LABELS, TEST_PREDICTIONS, EXAMPLES, POOL, DUPLICATES)
OPERATING_KEYS = (
    r"(dir|budget|stop_error|stop_seconds|logger)([./].*)?|(.*\.)?device"
    r"|oracle\.(launcher|workers|timeout|retries|folder|slurm)(\..*)?"
)
"""A pattern of the config keys that say where and how long a run goes, and change no pick."""


@dataclass(frozen=True)
class StoredInputs:
    """All that a model needs of the pool, so that a copied folder can refit and predict.

    Attributes:
        inputs: The featurised pool, test rows too.
        candidates: The rows that may be asked for, in their random order.
        featuriser_state: What the featuriser learned from the pool.
    """

    inputs: Pool
    candidates: Rows
    featuriser_state: State


@dataclass(frozen=True)
class StoredFit:
    """A model's state, with the labels that it was fitted on."""

    labels: Labels
    state: State


class RunFolder:
    """A folder with a ledger, which is created if there is none."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        taken = [name for name in OURS if (self.path / name).exists()]
        if taken and not (self.path / LEDGER).exists():
            raise InputError(
                f"{path} is not a run folder, and a run would overwrite its {some_of(taken)}; "
                "choose another dir"
            )
        self.path.mkdir(parents=True, exist_ok=True)
        self.ledger = Ledger(self.path / LEDGER)

    @staticmethod
    def is_run(path: Path) -> bool:
        """Whether a command has stored a config here."""
        return (path / LEDGER).is_file() and (path / CONFIG).is_file()

    @staticmethod
    def is_campaign(path: Path) -> bool:
        """Whether `init` made this folder, whose config then lists `targets`."""
        try:
            return b"\ntargets:" in (path / CONFIG).read_bytes() and RunFolder.is_run(path)
        except OSError:
            return False

    @classmethod
    def existing(cls, path: Path) -> "RunFolder":
        """The run at this path; nothing is created."""
        if cls.is_run(path):
            return cls(path)
        inside = sorted(ledger.parent for ledger in path.glob(f"*/{LEDGER}"))
        hint = f"; name one of its runs: {some_of(inside, 3)}" if inside else ""
        raise InputError(f"{path} is not a run folder{hint}")

    @contextmanager
    def only_run(self) -> Iterator[None]:
        """Refuse if another process runs simulations here or changes the pool."""
        try:
            held = FileLock(self.path / "run.lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"another run is at work in {self.path}") from None
        with held:
            yield

    def refuse_as_output(self, path: Path) -> None:
        """Raise InputError if a command's output would take the place of one of our files."""
        if path.name in OURS and path.parent.resolve() == self.path.resolve():
            raise InputError(f"out would overwrite the run's own {path.name}; choose another name")

    def read_config(self) -> dict[str, Any]:
        """The resolved config that the run was started with."""
        try:
            config = yaml.safe_load((self.path / CONFIG).read_bytes())
        except yaml.YAMLError:
            config = None
        if not isinstance(config, dict):
            raise InputError(f"{self.path / CONFIG} is damaged; restore it")
        return config

    def write_config(self, config: Mapping[str, Any]) -> None:
        """Store the resolved config."""
        with atomic_path(self.path / CONFIG) as draft:
            text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
            draft.write_text(text, encoding="utf-8")

    def read_inputs(self) -> StoredInputs:
        """What `write_inputs` stored."""
        with reading(self.path / INPUTS):
            inputs, extras = load_pool(self.path / INPUTS)
        return StoredInputs(inputs, extras["candidates"], _unprefixed("featuriser/", extras))

    def read_ids(self) -> list[str]:
        """The pool's ids, without the time that its inputs would take."""
        with reading(self.path / INPUTS), np.load(self.path / INPUTS) as archive:
            return archive["ids"].tolist()

    def read_featuriser_state(self) -> State:
        """What the featuriser learned from the pool, likewise."""
        with reading(self.path / INPUTS), np.load(self.path / INPUTS) as archive:
            return _unprefixed("featuriser/", archive)

    def write_inputs(self, stored: StoredInputs) -> None:
        """Store the featurised pool."""
        state = _prefixed("featuriser/", stored.featuriser_state)
        save_pool(self.path / INPUTS, stored.inputs, {"candidates": stored.candidates, **state})

    def read_fit(self, target: str, slot: str) -> StoredFit | None:
        """The fit in this slot, if there is one. A damaged one costs only a refit."""
        try:
            arrays = load(self._fit_path(target, slot).read_bytes())
        except (FileNotFoundError, SafetensorError):
            return None
        labels = Labels(arrays["rows"], arrays["target"], _unprefixed("others/", arrays))
        return StoredFit(labels, _unprefixed("model/", arrays))

    def write_fit(self, target: str, slot: str, fit: StoredFit) -> None:
        """Store a fit as safetensors."""
        arrays = {"rows": fit.labels.rows, "target": fit.labels.target}
        arrays |= _prefixed("others/", fit.labels.others) | _prefixed("model/", fit.state)
        with atomic_path(self._fit_path(target, slot)) as draft:
            draft.write_bytes(save({k: np.asarray(v, order="C") for k, v in arrays.items()}))

    def write_examples(self, pool: Pool, target: str) -> None:
        """Keep pictures for reports: the first chosen structures, the lowest and the highest.

        Of a 3D structure, the middle slice across its last axis is kept.
        """
        if pool.values.ndim < 3:
            return
        labelled = self.ledger.labelled(target)
        chosen = [id_ for id_ in labelled if id_ in self.ledger.forecasts]
        ranked = sorted(labelled, key=lambda id_: self.ledger.values[id_][target])
        ids = [*chosen[:EXAMPLES_EACH], *ranked[:EXAMPLES_EACH], *ranked[-EXAMPLES_EACH:]]
        shown = pool.take(pool.rows(dict.fromkeys(ids)))
        if shown.values.ndim == 4:
            shown = Pool(shown.ids, shown.values[..., shown.values.shape[-1] // 2])
        save_pool(self.path / EXAMPLES, shown)

    def write_views(self) -> None:
        """Bring `metrics.csv` and `labels.csv` up to date with the ledger."""
        ledger = self.ledger
        with ledger.transaction():  # or a slow writer would put back an older view
            self._write_records(METRICS, ["n_labels"], list(ledger.metrics.values()))
            labels = [
                {"id": id_, "round": round_, **ledger.values[id_]}
                for id_, round_ in ledger.round_of.items()
                if id_ in ledger.values
            ]
            self._write_records(LABELS, ["id", "round"], labels)

    def _write_records(self, name: str, first: list[str], records: list[dict[str, Any]]) -> None:
        columns = list(dict.fromkeys([*first, *(key for record in records for key in record)]))
        write_csv(self.path / name, columns, (list(map(row.get, columns)) for row in records))

    def _fit_path(self, target: str, slot: str) -> Path:
        return self.path / "models" / f"{slot}-{quote(target, safe='')}.safetensors"


def _prefixed(prefix: str, state: Mapping[str, Array]) -> State:
    return {prefix + name: array for name, array in state.items()}


def _unprefixed(prefix: str, arrays: Mapping[str, Array]) -> State:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
