"""Ask, tell and predict: the one learner under benchmarks, live runs and campaigns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewsim.arrays import Floats, Rows
from fewsim.campaign.folder import RunFolder
from fewsim.campaign.ledger import Forecast
from fewsim.errors import InputError
from fewsim.learning.calibration import LEVEL, Calibration
from fewsim.learning.contracts import Labels, Query, Result, Sampler, Surrogate
from fewsim.learning.fits import Fits
from fewsim.learning.pool import Pool
from fewsim.learning.posterior import Link, Posterior

PREDICTION_ROWS = 10_000
"""New rows are predicted this many at a time, which bounds the memory."""
_SAMPLER_STREAM = 1


@dataclass(frozen=True)
class Prediction:
    """Calibrated predictions (k,) of the label, in the target's units; the interval is 90%."""

    mean: Floats
    std: Floats
    lower: Floats
    upper: Floats


class _Pick(NamedTuple):
    row: int
    target: str
    forecast: Forecast | None


class Learner:
    """Chooses which rows of a pool to label, and learns the target from the answers.

    All its state lives in the folder: a new learner on the same folder goes on where the last
    one stopped, and makes the picks that it would have made.

    Args:
        inputs: The featurised pool.
        model: An unfitted model; the learner fits copies of it.
        sampler: Chooses the batches after the random start.
        folder: The run folder; it is created if need be.
        target: The name of the value to learn.
        seed: The source of all randomness.
        candidates: The rows that may be asked for, in random order; by default all of them.
        initial: This many ids are asked for at random, and more until half as many have a label.

    Attributes:
        partners: Learners of further targets, with the same inputs and `RunFolder`. Each takes
            its turn in this learner's batches.
    """

    def __init__(
        self,
        inputs: Pool,
        model: Surrogate,
        sampler: Sampler,
        folder: RunFolder | Path | str,
        target: str,
        seed: int = 0,
        candidates: Rows | None = None,
        initial: int = 1,
    ) -> None:
        self.inputs, self.sampler, self.target, self.seed = inputs, sampler, target, seed
        self.folder = folder if isinstance(folder, RunFolder) else RunFolder(folder)
        self.ledger = self.folder.ledger
        if candidates is None:
            candidates = np.random.default_rng(seed).permutation(len(inputs))
        self.candidates, self.initial = candidates, initial
        self.partners: Sequence[Learner] = ()
        self.fits = Fits(model, inputs.values, self.folder, target, seed)
        self._tells_seen = self._calibrated_at = -1

    @property
    def team(self) -> list["Learner"]:
        """This learner and its partners."""
        return [self, *self.partners]

    def ask(self, n: int) -> list[str]:
        """The next n ids to simulate, or as many as are left. They become pending."""
        if n < 1:
            raise InputError(f"ask for at least 1 structure, not {n}")
        self.ledger.refresh()
        while picks := self._batch(n):
            ids = [self.inputs.ids[pick.row] for pick in picks]
            forecasts, targets = [pick.forecast for pick in picks], [pick.target for pick in picks]
            if self.ledger.record_ask(ids, forecasts if any(forecasts) else (), targets):
                return ids
        return []

    def tell(self, results: Sequence[Result]) -> None:
        """Record these results, all or none."""
        self.inputs.rows(result.id for result in results)
        for result in results:
            if not all(map(math.isfinite, result.values.values())):
                raise InputError(f"id {result.id!r} has a value that is not finite")
        self.ledger.record_results(results)

    def available(self) -> Rows:
        """The candidates that were neither asked for nor told."""
        taken = np.zeros(len(self.inputs), dtype=bool)
        taken[self.inputs.rows(self.ledger.taken(self.target))] = True
        return self.candidates[~taken[self.candidates]]

    def count(self) -> int:
        """How many ids have a label of this target or of a partner's."""
        return len(set().union(*(learner.labels().rows.tolist() for learner in self.team)))

    def labels(self) -> Labels:
        """The target's labels so far."""
        if self._tells_seen != self.ledger.tells:
            ids = self.ledger.labelled(self.target)
            records = [self.ledger.values[id_] for id_ in ids]
            columns = {
                name: np.array([record.get(name, np.nan) for record in records], dtype=np.float64)
                for name in sorted({self.target}.union(*records))
            }
            self._labels = Labels(self.inputs.rows(ids), columns.pop(self.target), columns)
            self._tells_seen = self.ledger.tells
        return self._labels

    def posterior(self) -> Posterior:
        """The posterior over the whole pool, given the labels so far."""
        return self.fits.posterior(self._some_labels())

    def predict(self, inputs: Pool | None = None) -> Prediction:
        """Predictions for featurised rows; by default for the pool."""
        if inputs is None:
            return Prediction(*self._calibrated(self.posterior()))
        ours, theirs = self.inputs.values.shape[1:], inputs.values.shape[1:]
        if theirs != ours:
            raise InputError(f"the model takes inputs of shape {ours}, and these have {theirs}")
        model = self.fits.model(self._some_labels())
        parts = [
            self._calibrated(model.posterior(inputs.values[start : start + PREDICTION_ROWS]))
            for start in range(0, len(inputs), PREDICTION_ROWS)
        ]
        return Prediction(*np.concatenate(parts, axis=1))

    def predict_rows(self, rows: Rows) -> Prediction:
        """Predictions for these rows of the pool."""
        return Prediction(*self._calibrated(self.posterior().take(rows)))

    def estimated_mae(self) -> float:
        """The expected absolute error on the rows without a label, in the target's units."""
        posterior = self.posterior()
        errors = posterior.link.expected_error(
            posterior.mean, posterior.label_variance(), self.calibration(posterior.link).mean_error
        )
        unlabelled = np.delete(errors, self.labels().rows)
        return float((unlabelled if len(unlabelled) else errors).mean())

    def calibration(self, link: Link) -> Calibration:
        """How the model's error bars have compared with its errors so far.

        A label that the link takes as censored shows no error, and is left out.
        """
        if self._calibrated_at != self.ledger.tells:
            values, target = self.ledger.values, self.target
            checked = [
                (values[id_][target], mean, std)
                for id_, (of, mean, std) in self.ledger.forecasts.items()
                if of == target and std > 0 and target in values.get(id_, ())
            ]
            labels, means, stds = np.array(checked).reshape(-1, 3).T
            exact = ~link.is_censored(labels)
            self._calibration = Calibration.of(np.abs(labels - means)[exact], stds[exact])
            self._calibrated_at = self.ledger.tells
        return self._calibration

    def _batch(self, n: int) -> list[_Pick]:
        """Equal shares of n for the team; what one cannot fill goes to the others."""
        first = self.ledger.rounds % len(self.team)
        turns = self.team[first:] + self.team[:first]
        picks: list[_Pick] = []
        while turns and len(picks) < n:
            share = math.ceil((n - len(picks)) / len(turns))
            learner = turns.pop(0)
            new = learner._choose(share, np.array([pick.row for pick in picks], dtype=np.intp))
            picks += new
            if len(new) < share and not turns:
                turns = [other for other in self.team if other._has_more(picks)]
        return picks

    def _has_more(self, picks: list[_Pick]) -> bool:
        return len(np.setdiff1d(self.available(), [pick.row for pick in picks])) > 0

    def _choose(self, n: int, chosen: Rows) -> list[_Pick]:
        """Up to n picks, given that the rows `chosen` will be pending too."""
        labels, available = self.labels(), self.available()
        available = available[~np.isin(available, chosen)]
        n = min(n, len(available))
        to_start = self.initial - len(self.ledger.taken(self.target)) - len(chosen)
        rows = available[: max(to_start, 0)]
        if len(rows) >= n or len(labels) < self.initial / 2:
            return [_Pick(row, self.target, None) for row in available[:n].tolist()]
        posterior = self.fits.posterior(labels)
        self.fits.checkpoint()
        rng = np.random.default_rng([self.seed, _SAMPLER_STREAM, self.ledger.rounds])
        pending = np.concatenate([self.inputs.rows(self.ledger.pending), chosen, rows])
        query, wanted = (
            Query(posterior, labels, pending, available[len(rows) :], rng),
            n - len(rows),
        )
        selected = np.asarray(self.sampler.select(query, wanted))
        if len(selected) != wanted or np.isin(query.candidates, selected).sum() != wanted:
            name = type(self.sampler).__name__
            raise InputError(
                f"the sampler {name} must return {wanted} distinct rows of its candidates"
            )
        rows = np.concatenate([rows, selected])
        means, stds = posterior.take(rows).forecast()
        return [
            _Pick(row, self.target, Forecast(self.target, mean, std))
            for row, mean, std in zip(rows.tolist(), means.tolist(), stds.tolist(), strict=True)
        ]

    def _calibrated(self, posterior: Posterior) -> list[Floats]:
        link, mean = posterior.link, posterior.mean
        variance = self.calibration(link).width ** 2 * posterior.label_variance()
        ends = [link.quantile(mean, variance, (1 + side * LEVEL) / 2) for side in (-1, 1)]
        return [posterior.target_mean(), link.std(mean, variance), *ends]

    def _some_labels(self) -> Labels:
        if labels := self.labels():
            return labels
        raise InputError(f"{self.folder.path} has no label of {self.target!r} yet")
