"""Morphologies of a donor-acceptor blend, as snapshots of its spinodal decomposition."""

import copy
import itertools
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
import torch

from fewsim import options
from fewsim.arrays import Array
from fewsim.devices import resolve_device
from fewsim.errors import InputError, some_of
from fewsim.learning.contracts import Generator
from fewsim.learning.pool import Pool
from fewsim.microstructure.solar.phase_field import CosineBasis, evolve
from fewsim.parallel import parallel_map
from fewsim.progress import progress

MAX_SIDE = 2048
MAX_PIXELS = 2**24
MAX_CHI = 6.0
MAX_SNAPSHOT = 10**6
SEPARATED = 20.0
"""The noise times its growth in the linear theory, by when a blend has separated."""
BATCH_PIXELS = {"cpu": 2**17, "cuda": 2**24}
"""The pixels that evolve at once: what fits a CPU's cache, or about 2 GB of a GPU."""
MANY_BATCHES = 4
"""From so many on, batches of small fields get a process each, which beats torch's threads."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Run:
    number: int
    blend_ratio: float
    chi: float
    snapshots: list[int]
    first_row: int

    def ids(self) -> list[str]:
        blend = f"phi{self.blend_ratio:g}_chi{self.chi:g}"
        return [f"{blend}_nn{snapshot}_run{self.number}" for snapshot in self.snapshots]


@dataclass(kw_only=True)
class CahnHilliard(Generator):
    """Two-phase images (0 donor, 1 acceptor) with ids such as `phi0.528_chi2.4_nn160_run3`.

    Runs go through the pairs of blend ratio and χ, each from its own noise. A run's snapshots are
    evenly spaced in the logarithm of time, and none is taken before its blend has separated.
    A pair that needs more than half of a run for that is left out, with a warning.

    Attributes:
        shape: Two or three sides, in pixels.
        blend_ratios: Mean fractions of acceptor.
        chis: Flory-Huggins interaction parameters.
        first_snapshot: The least snapshot index NN. The time is τ = NN.
        last_snapshot: The NN at which every run ends.
        snapshots_per_run: At most. Fewer give more independent images, at a higher cost.
        shallow_chi: Blends with a smaller χ separate slowly, and have τ = NN · shallow_time.
        shallow_time: See `shallow_chi`.
        kappa: The gradient energy coefficient, in pixels².
        noise: A run starts from its blend ratio plus uniform noise of this amplitude.
        tolerance: Of the adaptive steps.
        device: "auto", "cpu", "cuda" or "cuda:N".
    """

    revision: ClassVar[int | None] = 1

    shape: Sequence[int] = (101, 401)
    blend_ratios: Sequence[float] = (
        0.5,
        0.514,
        0.528,
        0.543,
        0.558,
        0.572,
        0.586,
        0.601,
        0.615,
        0.63,
    )
    chis: Sequence[float] = (2.4, 2.6, 2.8, 3.2, 3.4, 3.6, 3.8, 4.0)
    first_snapshot: int = 60
    last_snapshot: int = 1000
    snapshots_per_run: int = 22
    shallow_chi: float = 3.0
    shallow_time: float = 10.0
    kappa: float = 10.0
    noise: float = 0.01
    tolerance: float = 5e-4
    device: str = field(default="auto", repr=False)

    def __post_init__(self) -> None:
        self.shape = tuple(
            options.whole_number("a side of shape", side, 1, MAX_SIDE)
            for side in options.items("shape", self.shape, 2, 3)
        )
        if math.prod(self.shape) > MAX_PIXELS:
            raise InputError(f"shape may have at most 256³ pixels, not {self.shape}")
        self.noise = options.number("noise", self.noise, 1e-6, 0.2)
        self.blend_ratios = tuple(
            options.number("each of blend_ratios", ratio, 2 * self.noise, 1 - 2 * self.noise)
            for ratio in options.items("blend_ratios", self.blend_ratios, 1, or_single=True)
        )
        self.chis = tuple(
            options.number("each of chis", chi, 2, MAX_CHI)
            for chi in options.items("chis", self.chis, 1, or_single=True)
        )
        self.last_snapshot = options.whole_number(
            "last_snapshot", self.last_snapshot, 1, MAX_SNAPSHOT
        )
        self.first_snapshot = options.whole_number(
            "first_snapshot", self.first_snapshot, 1, self.last_snapshot
        )
        self.snapshots_per_run = options.whole_number(
            "snapshots_per_run", self.snapshots_per_run, 1
        )
        self.shallow_chi = options.number("shallow_chi", self.shallow_chi, 0)
        self.shallow_time = options.number("shallow_time", self.shallow_time, above=0)
        self.kappa = options.number("kappa", self.kappa, above=0)
        self.tolerance = options.number("tolerance", self.tolerance, 1e-6, 1e-2)
        self._earliest_snapshots()

    def reading(self) -> str:
        return "0 is the donor and 1 the acceptor (φ > 0.5); no flux through any wall"

    def time(self, chi: float, snapshot: float) -> float:
        """τ at this snapshot index."""
        return snapshot * (self.shallow_time if chi < self.shallow_chi else 1.0)

    def generate(self, n: int, seed: int) -> Pool:
        device = resolve_device(self.device)
        n, seed = options.whole_number("n", n, 1), options.whole_number("seed", seed, 0)
        stream = np.random.PCG64(seed)
        runs = self._plan(n, np.random.Generator(stream))
        fitting = BATCH_PIXELS[device.type] // math.prod(self.shape)
        size = max(1, fitting)
        batches = [runs[first : first + size] for first in range(0, len(runs), size)]
        separate = partial(self._separate, device, stream)
        images: Iterable[Iterable[tuple[int, Array]]] = map(separate, batches)
        if device.type == "cpu" and fitting and len(batches) >= MANY_BATCHES:
            images = parallel_map(lambda batch: list(separate(batch)), batches, "Batches of runs")
        structures = np.empty((n, *self.shape), np.uint8)
        with progress("Separating blends", n) as advance:
            for row, image in itertools.chain.from_iterable(images):
                structures[row] = image
                advance(1)
        return Pool([id_ for run in runs for id_ in run.ids()], structures)

    def _separate(
        self, device: torch.device, stream: np.random.PCG64, batch: list[_Run]
    ) -> Iterator[tuple[int, Array]]:
        """The pool's row and the image of each snapshot. `stream` is at the noise of run 0."""
        earlier_draws = batch[0].number * math.prod(self.shape)
        rng = np.random.Generator(copy.deepcopy(stream).advance(earlier_draws))
        start = [
            run.blend_ratio + rng.uniform(-self.noise, self.noise, self.shape) for run in batch
        ]
        rows = [itertools.count(run.first_row) for run in batch]
        for frame in evolve(
            torch.from_numpy(np.stack(start)).to(device),
            [run.chi for run in batch],
            [[self.time(run.chi, index) for index in run.snapshots] for run in batch],
            self.kappa,
            self.tolerance,
        ):
            if frame.snapshot:
                yield next(rows[frame.run]), (frame.field > 0.5).cpu().numpy()

    def _plan(self, n: int, rng: np.random.Generator) -> list[_Run]:
        earliest = self._earliest_snapshots()
        ratios, chis = (
            rng.permutation(self.blend_ratios).tolist(),
            rng.permutation(self.chis).tolist(),
        )
        cycle = math.lcm(len(ratios), len(chis))
        # Both lists advance at once, and slip by one whenever their pairs would repeat.
        blends = [
            (ratios[(index + index // cycle) % len(ratios)], chis[index % len(chis)])
            for index in range(len(ratios) * len(chis))
        ]
        if mixed := [blend for blend in blends if blend not in earliest]:
            log.warning("Left out, as (blend ratio, chi) that do not separate: %s", some_of(mixed))
        blends = [blend for blend in blends if blend in earliest]

        room = self.last_snapshot - max(earliest.values()) + 1
        # A small pool is spread over √n runs, so that it too holds several blends.
        n_runs = max(math.ceil(n / min(self.snapshots_per_run, room)), math.isqrt(n))
        runs = []
        for index, rows in enumerate(np.array_split(np.arange(n), n_runs)):
            blend = blends[index % len(blends)]
            lowest = earliest[blend] + len(rows) - 1
            spread = np.geomspace(self.last_snapshot, lowest, len(rows)).round().astype(int)
            distinct = (spread - np.arange(len(rows)))[::-1]
            runs.append(_Run(index, *blend, distinct.tolist(), int(rows[0])))
        return runs

    def _earliest_snapshots(self) -> dict[tuple[float, float], int]:
        """The first snapshot of each blend ratio and χ that separates in half of a run."""
        k2 = CosineBasis(self.shape, torch.device("cpu")).eigenvalues.unique().numpy()
        needed = math.log(SEPARATED / self.noise)
        earliest = {}
        for ratio, chi in itertools.product(self.blend_ratios, self.chis):
            instability = 2 * chi - 1 / (ratio * (1 - ratio))
            growth = self.time(chi, np.max(k2 * (instability - self.kappa * k2)))
            if growth * self.last_snapshot / 2 >= needed:
                earliest[ratio, chi] = max(self.first_snapshot, math.ceil(needed / growth))
        if not earliest:
            raise InputError(
                f"no blend separates on the shape {self.shape} well before snapshot "
                f"{self.last_snapshot}: raise chis, last_snapshot or shape, or lower kappa"
            )
        return earliest
