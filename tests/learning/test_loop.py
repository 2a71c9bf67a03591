import numpy as np
import pytest
from scipy.stats import spearmanr

from fewsim.cli.config import build
from fewsim.errors import InputError, SimulationError
from fewsim.learning.calibration import Calibration
from fewsim.learning.contracts import Result, Sampler, Solver
from fewsim.learning.dataset import Dataset
from fewsim.learning.features import Raw
from fewsim.learning.learner import Learner, Prediction
from fewsim.learning.metrics import held_out_errors
from fewsim.learning.pool import Pool
from fewsim.learning.schedule import Schedule
from fewsim.learning.splits import random_split
from fewsim.learning.study import run_study
from fewsim.models.gp.surrogate import GaussianProcess
from fewsim.samplers.conditioning import MaxDet, VarianceReduction

POOL = Pool.numbered(np.random.default_rng(0).uniform(-1, 1, (90, 2)))


class Wave(Solver):
    """Fails beyond `edge`, and is interrupted at the call `last`."""

    def __init__(self, edge=0.7, last=None):
        self.edge, self.last, self.calls = edge, last, 0

    def label(self, pool):
        return map(self._attempt, zip(pool.ids, pool.values, strict=True))

    def simulate(self, structure):
        self.calls += 1
        if self.calls == self.last:
            raise KeyboardInterrupt
        if structure[0] > self.edge:
            raise SimulationError("diverged")
        return {"y": np.sin(3 * structure[0]) + structure[1] ** 2}


@pytest.fixture(params=["gp", "mlp"])
def study(request, compose):
    options = compose(f"model={request.param}", "target=y")["model"]
    options |= {"steps": 5} if "steps" in options else {"refit_growth": 0.6}

    def run(path, oracle=None, budget=22, target="y"):
        dataset = Dataset(POOL, oracle or Wave(), target)
        parts = Raw(), build(options), VarianceReduction(references=20), Schedule(6, 4, budget)
        return run_study(dataset, random_split(90, 10, seed=0), *parts, path)

    return run


def views(path):
    return [(path / name).read_text() for name in ("labels.csv", "metrics.csv")]


def test_interrupted_and_extended_runs_end_like_a_straight_one(study, tmp_path):
    straight = study(tmp_path / "straight")
    assert len(straight.labels()) == 22
    assert straight.ledger.failures  # they cost no budget and end no run
    for last in (13, 17, 14, 16):
        with pytest.raises(KeyboardInterrupt):
            study(tmp_path / "interrupted", Wave(last=last))
    study(tmp_path / "interrupted")
    for budget in (3, 11, 12, 22):
        assert len(study(tmp_path / "extended", budget=budget).labels()) == budget
    assert views(tmp_path / "interrupted") == views(tmp_path / "straight")
    assert views(tmp_path / "extended") == views(tmp_path / "straight")


def test_an_oracle_that_always_fails_or_lacks_the_target_is_one_error(study, tmp_path):
    with pytest.raises(InputError, match=r"every simulation failed.*diverged"):
        study(tmp_path / "a", Wave(edge=-2))
    with pytest.raises(InputError, match="gives no 'z'; set target to one of 'y'"):
        study(tmp_path / "b", target="z")
    assert not (tmp_path / "b").exists()


def told_learner(path, sampler):
    learner = Learner(POOL, GaussianProcess(), sampler, path, "y")
    learner.tell(list(Wave(edge=2).label(POOL.take(POOL.rows(learner.ask(10))))))
    return learner


def test_two_asks_condition_on_each_other_like_one(tmp_path):
    at_once, in_turn = (told_learner(tmp_path / name, MaxDet()) for name in "ab")
    assert in_turn.ask(3) + in_turn.ask(4) == at_once.ask(7)


def test_a_bad_result_records_nothing(tmp_path):
    learner = told_learner(tmp_path, MaxDet())
    good = Result(learner.ask(1)[0], {"y": 1.0})
    for bad in (Result("stranger", {"y": 1.0}), Result(learner.ask(1)[0], {"y": np.nan})):
        with pytest.raises(InputError, match=repr(bad.id)):
            learner.tell([good, bad])
    assert len(learner.labels()) == 10


def test_a_sampler_that_repeats_a_label_is_refused(tmp_path):
    class Careless(Sampler):
        def select(self, query, n):
            return query.labels.rows[:n]

    with pytest.raises(InputError, match="Careless must return 2 distinct"):
        told_learner(tmp_path, Careless()).ask(2)


def test_calibration_finds_the_factor_by_which_error_bars_are_off():
    rng = np.random.default_rng(0)
    stds = rng.uniform(0.1, 2, 20_000)
    calibration = Calibration.of(np.abs(rng.normal(0, 3 * stds)), stds)
    assert calibration.width == pytest.approx(3, rel=0.03)
    assert calibration.mean_error == pytest.approx(3 * np.sqrt(2 / np.pi), rel=0.03)


def test_errors_of_a_worked_case():
    mean, std = np.zeros(4), np.array([1.0, 2.0, 2.0, 0.5])
    truth = np.array([1.0, -3.0, 0.0, 2.0])
    assert held_out_errors(Prediction(mean, std, -std, std), truth) == pytest.approx(
        {"mse": 3.5, "mae": 1.5, "coverage": 0.5, "spearman": spearmanr(std, abs(truth))[0]}
        | {"coverage_nonzero": 1 / 3}
    )
    for other in (truth + 0.5, 0 * truth):
        assert "coverage_nonzero" not in held_out_errors(Prediction(mean, std, -std, std), other)


def test_a_gaussian_interval_spans_ninety_percent(tmp_path):
    prediction = told_learner(tmp_path, MaxDet()).predict()  # its labels have both signs
    np.testing.assert_allclose(prediction.upper - prediction.mean, 1.644854 * prediction.std, 1e-6)
    np.testing.assert_allclose(prediction.mean - prediction.lower, 1.644854 * prediction.std, 1e-6)
