import numpy as np
import pytest
from scipy.stats import wasserstein_distance
from sklearn.neighbors import KernelDensity

from fewsim.campaign.ledger import Ledger
from fewsim.learning.contracts import Result
from fewsim.learning.diagnostics import entropy, wasserstein
from fewsim.learning.schedule import Schedule

ROWS = np.random.default_rng(0).normal(size=(200, 3))


def test_wasserstein_equals_the_one_dimensional_formula():
    expected = wasserstein_distance(ROWS[:17, 0], ROWS[:, 0])
    assert wasserstein(ROWS[:17, :1], ROWS[:, :1]) == pytest.approx(expected)


def test_entropy_equals_scikit_learns_kernel_estimate():
    expected = -KernelDensity(bandwidth=1).fit(ROWS).score_samples(ROWS).mean()
    assert entropy(ROWS) == pytest.approx(expected)


def test_the_time_budget_counts_failures_too(tmp_path):
    ledger, schedule = Ledger(tmp_path / "ledger.jsonl"), Schedule(1, 1, 9, stop_seconds=10)
    ledger.record_results([Result("a", {"y": 1.0}, seconds=6)])
    assert not schedule.stops_early(ledger)
    ledger.record_results([Result("b", error="hung", seconds=6)])
    assert schedule.stops_early(ledger)
