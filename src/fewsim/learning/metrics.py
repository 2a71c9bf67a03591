"""What is measured after each round. Test labels come here and go nowhere else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fewsim.arrays import Floats
from fewsim.campaign.folder import TEST_PREDICTIONS
from fewsim.files.writers import write_csv
from fewsim.learning.contracts import Labels
from fewsim.learning.diagnostics import entropy, is_log_spaced, wasserstein
from fewsim.learning.goal import direction
from fewsim.learning.learner import Learner, Prediction

TEST_METRICS = ("mse", "mae", "coverage", "spearman")
DIAGNOSTICS = ("wasserstein", "entropy", "full_data")


@dataclass(frozen=True)
class Evaluation:
    """Measures a learner after each round.

    Attributes:
        test: Held-out rows of the learner's pool; there may be none.
        diagnostics: Of DIAGNOSTICS. The first two are measured at log-spaced rounds.
        goal: For a search, "maximize" or "minimize".
        hidden: The labels of all candidates, where they are known.
        full_data_mae: Gives the error of the model with all of those, for the first round.
    """

    test: Labels | None = None
    diagnostics: Sequence[str] = ()
    goal: str | None = None
    hidden: Labels | None = None
    full_data_mae: Callable[[], float] | None = None

    def measure(self, learner: Learner) -> dict[str, float]:
        """One row of `metrics.csv`; errors are in the target's units."""
        labels, posterior = learner.labels(), learner.posterior()
        errors = dict.fromkeys(TEST_METRICS, np.nan)
        if self.test:
            errors = held_out_errors(learner.predict_rows(self.test.rows), self.test.target)
        std = posterior.link.std(posterior.mean, posterior.variance)[learner.available()]
        return {
            "n_labels": len(labels),
            **errors,
            "estimated_mae": learner.estimated_mae(),
            "mean_std": float(std.mean()) if len(std) else np.nan,
            **self._search(labels),
            **self._diagnostics(learner),
            **learner.fits.model(labels).choices(learner.inputs.columns or ()),
        }

    def _search(self, labels: Labels) -> dict[str, float]:
        if self.goal is None:
            return {}
        sign = direction(self.goal)
        found = {"best": sign * float(np.max(sign * labels.target))}
        if self.hidden:
            tenth_best = np.sort(sign * self.hidden.target)[-10:][0]
            found["top10_found"] = min(10, int(np.sum(sign * labels.target >= tenth_best)))
        return found

    def _diagnostics(self, learner: Learner) -> dict[str, float]:
        round_, measured = learner.ledger.rounds - 1, {}
        if self.diagnostics and is_log_spaced(round_):
            features = learner.posterior().features
            labelled = features[learner.labels().rows]
            if "wasserstein" in self.diagnostics:
                measured["wasserstein"] = wasserstein(labelled, features[learner.candidates])
            if "entropy" in self.diagnostics:
                measured["entropy"] = entropy(labelled)
        if self.full_data_mae and round_ == min(learner.ledger.metrics, default=round_):
            measured["full_data_mae"] = self.full_data_mae()
        return measured

    def write_predictions(self, learner: Learner) -> None:
        """Write the test rows' labels beside the present predictions."""
        if self.test:
            columns = {
                "id": [learner.inputs.ids[row] for row in self.test.rows],
                "label": self.test.target,
                **vars(learner.predict_rows(self.test.rows)),
            }
            rows = zip(*columns.values(), strict=True)
            write_csv(learner.folder.path / TEST_PREDICTIONS, list(columns), rows)


def held_out_errors(prediction: Prediction, truth: Floats) -> dict[str, float]:
    """MSE, MAE, the share of labels inside their interval, and how well `std` ranks the errors.

    Where some labels are 0, which are easy to cover, `coverage_nonzero` is that share of the rest.
    """
    error = np.abs(prediction.mean - truth)
    covered = (prediction.lower <= truth) & (truth <= prediction.upper)
    values = (error**2).mean(), error.mean(), covered.mean(), spearman(prediction.std, error)
    errors = dict(zip(TEST_METRICS, map(float, values), strict=True))
    if truth.any() and not truth.all():
        errors["coverage_nonzero"] = float(covered[truth != 0].mean())
    return errors


def spearman(first: Floats, second: Floats) -> float:
    """The rank correlation; NaN if either side is constant."""
    if not (np.ptp(first) > 0 and np.ptp(second) > 0):
        return np.nan
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank. Importing scipy.stats would slow every command."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[position]
