"""Folders that the first release's `fewsim run` wrote (make_runs.py) work in every later one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

SAMPLES = Path(__file__).parent / "format1_runs"


@pytest.fixture(params=["fourier_net", "cnn_paper", "gp_paper_select"])
def folder(request, tmp_path):
    return shutil.copytree(SAMPLES / request.param, tmp_path / "copy")


def table(path):
    return pd.read_csv(path, index_col="id")


def fits(folder):
    return {path.name: path.read_bytes() for path in (folder / "models").iterdir()}


def assert_same(found, stored):
    """To the rounding of a float32 network, on labels of order 1 and more."""
    pd.testing.assert_frame_equal(found, stored, rtol=1e-4, atol=1e-5)


def test_it_predicts_what_it_predicted_without_a_refit(fewsim, folder):
    stored, before = table(folder / "predictions.csv"), fits(folder)
    fewsim("predict", f"dir={folder}", "out=pool.csv")
    assert_same(table("pool.csv"), stored)

    fewsim("predict", f"dir={folder}", f"structures={folder / 'examples.npz'}", "out=some.csv")
    some = table("some.csv")
    assert len(some) > 10
    assert_same(some, stored.loc[some.index])
    assert fits(folder) == before


def test_it_reports(fewsim, folder):
    assert "pool of 40: 18 labelled, 0 pending" in fewsim("status", f"dir={folder}")
    fewsim("report", f"dir={folder}")
    summary, last = pd.read_csv(folder / "report/summary.csv"), pd.read_csv(folder / "metrics.csv")
    assert summary["n_labels"].tolist() == [18]
    assert summary["mae"][0] == pytest.approx(last["mae"].iloc[-1])
    assert (folder / "report/study1-picks.png").exists()


def test_it_extends_to_a_larger_budget(fewsim, folder):
    ledger, labels = (folder / "ledger.jsonl").read_bytes(), table(folder / "labels.csv")
    assert "24 labels" in fewsim("run", f"dir={folder}", "budget=24")
    assert (folder / "ledger.jsonl").read_bytes().startswith(ledger)
    assert_same(table(folder / "labels.csv")[:18], labels)
    metrics = pd.read_csv(folder / "metrics.csv")
    assert metrics["n_labels"].tolist() == [12, 15, 18, 21, 24]
    assert metrics[["mae", "estimated_mae"]].notna().all(axis=None)
