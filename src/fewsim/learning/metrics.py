"""What is measured after each round. Test labels come here and go nowhere else."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from fewsim.arrays import Floats
from fewsim.campaign.folder import TEST_PREDICTIONS
from fewsim.files.writers import write_csv
from fewsim.learning.contracts import Labels
from fewsim.learning.learner import Learner, Prediction

TEST_METRICS = ("mse", "mae", "coverage", "spearman")


@dataclass(frozen=True)
class Evaluation:
    """Measures a learner on held-out rows of its pool, of which there may be none."""

    test: Labels | None = None

    def measure(self, learner: Learner) -> dict[str, float]:
        """One row of `metrics.csv`; errors are in the target's units."""
        errors = dict.fromkeys(TEST_METRICS, np.nan)
        if self.test:
            errors = held_out_errors(_at(learner.predict(), self.test), self.test.target)
        return {
            "n_labels": len(learner.labels()),
            **errors,
            "estimated_mae": learner.estimated_mae(),
        }

    def write_predictions(self, learner: Learner) -> None:
        """Write the test rows' labels beside the present predictions."""
        if self.test:
            columns = {
                "id": [learner.inputs.ids[row] for row in self.test.rows],
                "label": self.test.target,
                **vars(_at(learner.predict(), self.test)),
            }
            rows = zip(*columns.values(), strict=True)
            write_csv(learner.folder.path / TEST_PREDICTIONS, list(columns), rows)


def held_out_errors(prediction: Prediction, truth: Floats) -> dict[str, float]:
    """MSE, MAE, the share of labels inside their interval, and how well `std` ranks the errors."""
    error = np.abs(prediction.mean - truth)
    covered = (prediction.lower <= truth) & (truth <= prediction.upper)
    values = (error**2).mean(), error.mean(), covered.mean(), spearman(prediction.std, error)
    return dict(zip(TEST_METRICS, map(float, values), strict=True))


def spearman(first: Floats, second: Floats) -> float:
    """The rank correlation; NaN if either side is constant."""
    if not (np.ptp(first) > 0 and np.ptp(second) > 0):
        return np.nan
    return float(np.corrcoef(rankdata([first, second], axis=1))[0, 1])


def _at(prediction: Prediction, test: Labels) -> Prediction:
    return Prediction(**{name: column[test.rows] for name, column in vars(prediction).items()})
