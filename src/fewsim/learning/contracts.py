"""What a generator, featuriser, oracle, surrogate, sampler and logger must do."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fewsim.arrays import Array, Floats, Rows, State
from fewsim.errors import InputError, SimulationError
from fewsim.learning.pool import Pool
from fewsim.learning.posterior import Posterior
from fewsim.parallel import parallel_map


class Cacheable:
    """A step whose output may be kept between runs.

    A dataclass that sets `revision` is cached under its name, fields and revision. Raise the
    revision whenever the output changes. Without one, nothing is cached.
    """

    revision: ClassVar[int | None] = None

    def reading(self) -> str:
        """One line on how the phases and axes of a structure are read."""
        return ""


class Generator(Cacheable, ABC):
    """Draws candidate structures."""

    @abstractmethod
    def generate(self, n: int, seed: int) -> Pool:
        """n structures, the same for the same seed."""


@dataclass(kw_only=True)
class Featuriser(Cacheable, ABC):
    """Turns a pool into a model's inputs, without labels.

    Attributes:
        state: What `fit_transform` learned from the pool, such as a PCA basis.
    """

    state: State = field(default_factory=dict, init=False, repr=False, compare=False)

    def fit_transform(self, pool: Pool) -> Pool:
        """Learn `state` from the pool, and return its inputs."""
        return self.transform(pool)

    @abstractmethod
    def transform(self, pool: Pool) -> Pool:
        """The inputs of any pool, under the same ids."""


@dataclass(kw_only=True)
class StructureFeaturiser(Featuriser):
    """Named numbers computed from each structure alone, on all cores.

    A table is taken to hold these numbers already.

    Attributes:
        keep: The columns to keep; None keeps all.
    """

    keep: Sequence[str] | None = None

    @abstractmethod
    def columns(self) -> list[str]:
        """The names of the numbers that `describe` returns."""

    @abstractmethod
    def describe(self, structure: Array) -> Floats:
        """The features (columns,) of one structure. Raises InputError for an unfit one."""

    def transform(self, pool: Pool) -> Pool:
        if pool.columns is None:
            named = list(zip(pool.ids, pool.values, strict=True))
            rows = list(parallel_map(self._describe_named, named, "Featurising"))
            pool = Pool(pool.ids, np.array(rows, dtype=np.float64), self.columns())
        return pool.select(self.keep or self.columns())

    def _describe_named(self, named: tuple[str, Array]) -> Floats:
        try:
            return self.describe(named[1])
        except InputError as error:
            raise InputError(f"structure {named[0]!r}: {error}") from None


@dataclass(frozen=True)
class Result:
    """What became of one id: its values, or why there are none."""

    id: str
    values: Mapping[str, float] = field(default_factory=dict)
    error: str | None = None
    seconds: float = 0.0


class Oracle(Cacheable, ABC):
    """Gives the true values of structures."""

    @abstractmethod
    def label(self, pool: Pool) -> Iterator[Result]:
        """One result per id, each as soon as it is known, in any order."""


class Solver(Oracle):
    """An oracle that simulates one structure at a time, on all cores."""

    @abstractmethod
    def simulate(self, structure: Array) -> Mapping[str, float]:
        """The named values of one structure. Raises SimulationError if there are none."""

    def label(self, pool: Pool) -> Iterator[Result]:
        named = list(zip(pool.ids, pool.structures(type(self).__name__), strict=True))
        return parallel_map(self._attempt, named, "Simulating")

    def _attempt(self, named: tuple[str, Array]) -> Result:
        id_, structure = named
        started = time.perf_counter()
        try:
            values = {name: float(value) for name, value in self.simulate(structure).items()}
            if not all(map(math.isfinite, values.values())):
                raise SimulationError("the result is not finite")
        except Exception as error:  # whatever goes wrong belongs to this id alone
            expected = isinstance(error, SimulationError | InputError)
            reason = str(error) if expected else repr(error)
            return Result(id_, error=reason, seconds=time.perf_counter() - started)
        return Result(id_, values, seconds=time.perf_counter() - started)


@dataclass(frozen=True)
class Labels:
    """The labels paid for so far, in the order asked.

    Attributes:
        rows: Their positions (m,) in the pool.
        target: The target's values (m,), all finite.
        others: Whatever else the oracle returned, (m,) by name, NaN where it is missing.
    """

    rows: Rows
    target: Floats
    others: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def starts_with(self, other: "Labels") -> bool:
        """Whether these labels are `other`'s, with any new ones after them."""
        same_rows = np.array_equal(self.rows[: len(other)], other.rows)
        return same_rows and np.array_equal(self.target[: len(other)], other.target)

    def same_as(self, other: "Labels") -> bool:
        """Whether both hold the same labels in the same order."""
        if len(self) != len(other) or self.others.keys() != other.others.keys():
            return False
        return self.starts_with(other) and all(
            np.array_equal(values, other.others[name], equal_nan=True)
            for name, values in self.others.items()
        )


class Blind:
    """Sees no hidden label, unless it asks to: only baselines and paper presets may."""

    @property
    def wants_hidden_labels(self) -> bool:
        """Whether a benchmark must call `reveal` before the first round."""
        return False

    def reveal(self, target: Floats) -> None:
        """Receive the target (n,) of the whole pool, NaN where its simulation failed."""
        raise NotImplementedError


class Surrogate(Blind, ABC):
    """A model of the target with a Gaussian latent posterior.

    A fit is a function of its arguments and of the state before it, so that a run that is
    restored from a stored state goes on exactly as it would have.
    """

    def check(self, inputs: Array) -> None:
        """Raise InputError, before any label is paid for, if these inputs cannot be used."""

    @abstractmethod
    def fit(self, inputs: Array, labels: Labels, rng: np.random.Generator) -> None:
        """Learn from the labelled rows of the whole pool's inputs (n, ...)."""

    @abstractmethod
    def posterior(self, inputs: Array) -> Posterior:
        """The posterior over any rows (k, ...). It is valid until the next fit."""

    def choices(self, columns: Sequence[str]) -> Mapping[str, float]:
        """What the last fit chose among these input columns, as further metrics."""
        return {}

    @abstractmethod
    def state(self) -> State:
        """What the last fit learned."""

    @abstractmethod
    def restore(self, inputs: Array, labels: Labels, state: State) -> None:
        """Become the model whose fit on these inputs and labels left this state."""


@dataclass(frozen=True)
class Query:
    """All that a sampler may know.

    Attributes:
        posterior: The model's posterior over the whole pool.
        labels: The labels so far.
        pending: Rows that were asked for and have no result yet.
        candidates: Rows that may be picked, in the random order that the run's seed gave them.
        rng: The random stream of this round.
    """

    posterior: Posterior
    labels: Labels
    pending: Rows
    candidates: Rows
    rng: np.random.Generator


class Sampler(Blind, ABC):
    """Chooses what to simulate next."""

    @abstractmethod
    def select(self, query: Query, n: int) -> Rows:
        """n distinct rows of `query.candidates`, best first; 1 <= n <= their number."""


class Logger(ABC):
    """A live view of a run. A resumed run logs its earlier rounds again first."""

    @abstractmethod
    def open(self, folder: Path, config: Mapping[str, Any]) -> None:
        """Begin the view of the run in this folder, which has this resolved config."""

    @abstractmethod
    def log(self, metrics: Mapping[str, float]) -> None:
        """Show one round's row of `metrics.csv`."""

    @abstractmethod
    def close(self, succeeded: bool) -> None:
        """End the view."""
