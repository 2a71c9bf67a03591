"""What every sampler in conf/ must do with every model in conf/."""

import numpy as np
import pytest

from fewsim.cli.config import build
from fewsim.cli.help import CONF
from fewsim.learning.dataset import Dataset, StoredLabels
from fewsim.learning.features import Raw
from fewsim.learning.pool import Pool
from fewsim.learning.schedule import Schedule
from fewsim.learning.splits import random_split
from fewsim.learning.study import run_study
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.invariants import FourierInvariants

N, TEST_ROWS = 20, 4
SAMPLERS = sorted(path.stem for path in (CONF / "sampler").glob("*.yaml"))
MODELS = [
    pytest.param(path.stem, marks=[] if path.stem in ("gp", "mlp") else [pytest.mark.slow])
    for path in sorted((CONF / "model").glob("*.yaml"))
]
TARGET = np.random.default_rng(0).gamma(2, size=N)


@pytest.fixture(scope="module")
def node(compose):
    """The config of a group's choice, with the training cut short."""
    known = {}

    def config(group, name):
        if (group, name) not in known:
            options = compose(f"{group}={name}", "target=y")[group]
            known[group, name] = options | {k: 2 for k in ("steps", "epochs") if k in options}
        return known[group, name]

    return config


@pytest.fixture(params=MODELS)
def model(request):
    return request.param


@pytest.fixture(params=SAMPLERS)
def sampler(request):
    return request.param


@pytest.fixture
def picks(node, model, sampler, tmp_path_factory):
    """Runs a study, checks its picks and metrics, and returns the rows in the order asked."""
    cells = LevelSetCells().generate(N, seed=0)
    values = (
        cells.values[:, ::4, ::4] if "cnn" in model else FourierInvariants().transform(cells).values
    )
    columns = None if "cnn" in model else [f"x{i}" for i in range(values.shape[1])]

    def study(schedule, target=TARGET, rows=slice(None)):
        pool = Pool(cells.ids, values[rows], columns)
        split = random_split(N, TEST_ROWS, seed=1)
        learner = run_study(
            Dataset(pool, StoredLabels(pool, {"y": target}, "y"), "y"),
            split,
            Raw(),
            build(node("model", model)),
            build(node("sampler", sampler)),
            schedule,
            tmp_path_factory.mktemp("run"),
            seed=1,
        )
        asked = learner.labels().rows.tolist()
        assert len(set(asked)) == len(asked) == min(schedule.budget, N - TEST_ROWS)
        assert set(asked) <= set(split.candidates)
        assert asked[: schedule.initial] == split.candidates[: schedule.initial].tolist()
        for metrics in learner.ledger.metrics.values():
            assert np.isfinite([metrics["mse"], metrics["estimated_mae"]]).all()
        return asked

    return study


def test_picks_depend_on_the_seed_and_the_paid_labels_alone(picks, sampler):
    schedule = Schedule(initial=4, batch=3, budget=10)
    asked = picks(schedule)
    if sampler == "true_error":
        assert picks(schedule) == asked
    else:
        paid = np.isin(np.arange(N), asked[:7])  # the last batch is chosen before it is paid for
        assert picks(schedule, np.where(paid, TARGET, 1000 - 50 * TARGET)) == asked


def test_duplicate_rows_down_to_an_exhausted_pool(picks):
    rows = np.arange(N) % 3
    picks(Schedule(initial=5, batch=7, budget=100), TARGET[rows], rows)


def test_a_constant_target_from_one_label_one_at_a_time(picks):
    picks(Schedule(initial=1, batch=1, budget=3), np.full(N, 0.1))
