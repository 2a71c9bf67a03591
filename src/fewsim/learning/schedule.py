"""How many labels a run asks for, and when it stops."""

import logging
from dataclasses import dataclass

from fewsim.campaign.ledger import Ledger
from fewsim.learning.calibration import FEWEST_TO_TRUST
from fewsim.options import number, whole_number

STEADY_GROWTH = 1.1
"""An error estimate counts once it has held while the labels grew by this factor."""

log = logging.getLogger(__name__)


@dataclass
class Schedule:
    """None of the limits changes a pick, so a stopped run can be extended.

    Attributes:
        initial: Labels in the random first batch.
        batch: Labels in each later round.
        budget: Labels in all.
        stop_error: End once the estimated MAE has stayed at or under this.
        stop_seconds: End after the round in which the simulations' summed time reaches this.
    """

    initial: int
    batch: int
    budget: int
    stop_error: float | None = None
    stop_seconds: float | None = None

    def __post_init__(self) -> None:
        for name in ("initial", "batch", "budget"):
            setattr(self, name, whole_number(name, getattr(self, name), least=1))
        for name in ("stop_error", "stop_seconds"):
            if getattr(self, name) is not None:
                number(name, getattr(self, name), above=0)

    def stops_early(self, ledger: Ledger) -> bool:
        """Whether the run should end after the round that was just measured."""
        if self.stop_seconds is not None and ledger.seconds >= self.stop_seconds:
            log.info("Stopping: the simulations have taken %.4g s", ledger.seconds)
            return True
        # Before enough forecasts were checked, the estimate is only the model's own opinion.
        checked = len(ledger.forecasts.keys() & ledger.values.keys()) if self.stop_error else 0
        if self.stop_error is None or checked < FEWEST_TO_TRUST:
            return False
        rounds = list(ledger.metrics.values())
        for metrics in reversed(rounds):
            if metrics["estimated_mae"] > self.stop_error:
                break
            if metrics["n_labels"] * STEADY_GROWTH <= rounds[-1]["n_labels"]:
                log.info("Stopping: the estimated error is %.4g", rounds[-1]["estimated_mae"])
                return True
        return False
