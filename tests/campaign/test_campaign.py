import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from fewsim.cli.campaign import Campaign
from fewsim.errors import InputError
from fewsim.learning.pool import Pool

SAMPLE = Path(__file__).parent / "format1"


def wave(row):
    return np.sin(3 * row[0]) + row[1] ** 2


def label(campaign, n, simulate=wave):
    ids = campaign.ask(n)
    campaign.tell({id_: simulate(campaign[id_]) for id_ in ids})
    return ids


def test_a_campaign_learns_and_says_that_more_labels_help(start):
    campaign = start(rows=300)
    for _ in range(6):
        label(campaign, 10)
    error = np.abs(campaign.predict()["mean"] - wave(campaign.pool.values.T)).mean()
    status = campaign.status()
    assert error < 0.03
    assert status["targets"]["y"]["estimated_at_labels"] == 60
    assert status["more_labels_help"] is True


def test_status_mostly_sees_when_only_noise_is_left(start):
    """The estimates scatter by about a tenth, so one campaign's advice may be wrong."""
    advice, estimates = [], []
    for seed in range(5):
        campaign, rng = start(rows=400, name=str(seed)), np.random.default_rng(seed)
        for n in (10, 20, 30, 40, 50):
            label(campaign, n, lambda row, rng=rng: row[0] + rng.normal(0, 0.1))
            assert campaign.status()["more_labels_help"] is not False  # too early to say so
        campaign.ask(1)
        advice.append(campaign.status()["more_labels_help"])
        estimates.append(campaign.status()["estimated_mae"])
    assert advice.count(False) >= 3
    assert np.mean(estimates) == pytest.approx(0.1 * np.sqrt(2 / np.pi), rel=0.15)


def test_a_batch_keeps_away_from_what_is_pending(start):
    campaign = start(rows=1000)
    label(campaign, 10, lambda row: np.sin(3 * row[0]) * np.cos(3 * row[1]))
    first, second = ([campaign[id_] for id_ in campaign.ask(8)] for _ in range(2))
    assert min(pdist(first).min(), cdist(first, second).min()) > 0.15


def test_a_search_finds_the_lowest(start):
    campaign = start(rows=500, goal="minimize")
    for n in (10, 5, 5):
        label(campaign, n)
    best = campaign.status()["targets"]["y"]["best"]
    assert best["id"] == str(wave(campaign.pool.values.T).argmin())


def test_several_targets_with_missing_values(start):
    campaign = start(target=["y", "z"], rows=200)
    for _ in range(4):
        label(campaign, 10, lambda row: {"Y": wave(row), "z": row[1] if row[0] > -0.5 else None})
    status, columns = campaign.status(), campaign.predict()
    assert status["labelled"] == status["targets"]["y"]["labels"] == 40
    assert 15 < status["targets"]["z"]["labels"] < 40
    assert {forecast.target for forecast in campaign.folder.ledger.forecasts.values()} == {"y", "z"}
    assert np.abs(columns["y_mean"] - wave(campaign.pool.values.T)).mean() < 0.1
    np.testing.assert_allclose(columns["z_mean"], campaign.pool.values[:, 1], atol=0.05)
    np.testing.assert_array_equal(campaign.predict(target="Z")["mean"], columns["z_mean"])


def test_a_target_that_is_known_everywhere_leaves_the_other_to_ask_for(start):
    campaign = start(12, ["cheap", "dear"], labels={i: {"cheap": i} for i in range(12)})
    ids = campaign.ask(5)
    campaign.tell({id_: {"cheap": int(id_), "dear": None} for id_ in ids})
    assert campaign.status()["pending"] == 0
    assert sorted(ids + campaign.ask(50), key=int) == list(campaign.pool.ids)


def test_released_ids_come_back_and_retried_ones_are_pending(start):
    campaign = start(rows=6)
    a, b, c, d = campaign.ask(4)
    campaign.tell({a: 1.0, b: None, c: np.nan})
    assert campaign.retry([b]) == [b]
    assert campaign.release("failed") == [c]
    assert campaign.retry("pending") == [d, b]
    with pytest.raises(InputError, match=f"not '{a}'"):
        campaign.release([d, a])
    assert set(Campaign(campaign.folder.path).ask(6)) == set("012345") - {a, b, d}


def test_a_replaced_value_reaches_the_model_and_stays_in_the_history(start):
    campaign = start()
    (first, *_) = label(campaign, 30)
    truth = wave(campaign[first])
    campaign.tell({first: 50.0}, replace=True)
    campaign.ask(1)
    wrong = campaign.status()["estimated_mae"]
    campaign.tell({first: truth}, replace=True)
    assert campaign.predict()["mean"][int(first)] == pytest.approx(truth, abs=0.05)
    status = campaign.status()
    assert status["estimated_mae"] < wrong / 3
    assert [old["old"] for old in status["replaced"]] == [truth, 50.0]


@pytest.mark.parametrize("model", [["model=gp"], ["model=mlp", "model.steps=5"]], ids=str)
def test_added_rows_are_asked_for_by_an_open_campaign(start, model):
    campaign = start(rows=12, options=model)
    label(campaign, 10)
    label(campaign, 2)
    more = Pool.numbered(np.array([[0.5, 2.0], [0.1, -2.0], [0.2, 3.0]]), ["B", "a"])
    other = Campaign(campaign.folder.path)
    with pytest.raises(InputError, match="prefix="):
        other.add(table=more)
    assert other.add(table=more, labels={"2": 4.0}, prefix="new") == ["new0", "new1", "new2"]
    assert other.add(table=more, prefix="new") == []
    assert sorted(campaign.ask(5)) == ["new0", "new1"]
    assert campaign["new0"].tolist() == [2.0, 0.5]
    assert [campaign.status()[key] for key in ("pool", "labelled")] == [15, 13]


@pytest.mark.parametrize(
    "results, words",
    [({"0": 1, "x": 2}, "no id 'x'"), ({"0": 1, "1": "high"}, "'high'"), ({"1": np.inf}, "inf")],
)
def test_a_bad_result_records_nothing(start, results, words):
    campaign = start()
    with pytest.raises(InputError, match=words):
        campaign.tell(results)
    assert campaign.status()["labelled"] == 0


def test_the_stored_sample_of_format_1_goes_on(tmp_path):
    """`python tests/campaign/make_sample.py` wrote it. It must never be written again once
    format 1 is released: a change that fails here needs a new format."""
    campaign = Campaign(shutil.copytree(SAMPLE, tmp_path / "copy"))
    status = campaign.status()
    assert [status[key] for key in ("pool", "labelled", "pending", "failed")] == [40, 20, 2, 1]
    assert len(status["replaced"]) == 1
    fits = {path: path.read_bytes() for path in (tmp_path / "copy/models").iterdir()}
    stored = np.loadtxt(SAMPLE / "predictions.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(
        np.transpose(list(campaign.predict().values())).astype(float), stored
    )
    assert {path: path.read_bytes() for path in (tmp_path / "copy/models").iterdir()} == fits
    assert len(label(campaign, 3)) == len(label(campaign, 3)) == 3
    assert np.abs(campaign.predict()["mean"] - wave(campaign.pool.values.T)).mean() < 0.1


def test_a_newer_format_is_refused_by_name(tmp_path):
    ledger = shutil.copytree(SAMPLE, tmp_path / "copy") / "ledger.jsonl"
    ledger.write_text(ledger.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="has format 2, and this fewsim reads up to format 1"):
        Campaign(ledger.parent)
