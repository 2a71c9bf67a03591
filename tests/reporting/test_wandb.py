"""What the offline W&B files hold."""

import json
import struct
import sys
import time
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd
import psutil
import pytest
import wandb
from PIL import Image
from wandb.proto.wandb_internal_pb2 import Record

from fewsim.campaign.folder import RunFolder
from fewsim.learning.learner import Learner
from fewsim.reporting.wandb_dashboard import dashboard

BLOCK = 32768


@pytest.fixture(scope="module", autouse=True)
def no_service_left():
    yield
    wandb.teardown()


@pytest.fixture
def run(fewsim, table):
    return lambda *more: fewsim("run", f"dataset.table={table}", "target=y", *more)


def records(folder, kind):
    """The records of one kind in a run's only .wandb file, which is a LevelDB log."""
    (path,) = Path(folder).glob("wandb/offline-run-*/*.wandb")
    data, at, whole, found = path.read_bytes(), 7, b"", []
    while at < len(data):
        if -at % BLOCK < 7:
            at += -at % BLOCK
        _, length, part = struct.unpack_from("<IHB", data, at)
        whole, at = whole + data[at + 7 : at + 7 + length], at + 7 + length
        if part in (1, 4):
            record, whole = Record.FromString(whole), b""
            found += [getattr(record, kind)] if record.HasField(kind) else []
    return found


def values(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


def history(folder):
    return [values(record.item) for record in records(folder, "history")]


def assert_whole_curve(folder):
    logged = pd.DataFrame(row for row in history(folder) if "round" in row)
    metrics = pd.read_csv(Path(folder, "metrics.csv")).dropna(axis=1, how="all")
    pd.testing.assert_frame_equal(logged[metrics.columns], metrics)


def artifact(folder, ending):
    (found,) = [record for record in records(folder, "artifact") if record.name.endswith(ending)]
    return {entry.path: Path(entry.local_path) for entry in found.manifest.contents}


def logged_table(folder, name):
    content = json.loads(artifact(folder, name)[f"{name}.table.json"].read_text())
    return pd.DataFrame(content["data"], columns=content["columns"])


def test_a_sweep_of_four_jobs_is_four_runs(run):
    run("-m", "sampler=random,igs", "seed=0,1", "budget=20", "dir=s")
    ids = set()
    for sampler, seed in [("random", 0), ("random", 1), ("igs", 0), ("igs", 1)]:
        folder = Path(f"s/files-gp-{sampler}-seed{seed}")
        (start,) = records(folder, "run")
        ids.add(start.run_id)
        assert (start.project, start.run_group, start.job_type) == ("fewsim", "files", sampler)
        assert start.display_name == folder.name
        config = values(start.config.update)
        assert config["seed"] == seed
        assert config.items() >= RunFolder(folder).read_config().items()
        axis = records(folder, "metric")[0]
        assert (axis.glob_name, axis.step_metric) == ("*", "n_labels")
        assert_whole_curve(folder)
        assert [end.exit_code for end in records(folder, "exit")] == [0]
    assert len(ids) == 4


def test_a_resumed_run_is_one_whole_run_and_a_finished_one_adds_nothing(run, monkeypatch):
    ask = Learner.ask
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Learner, "ask", lambda s, n: ask(s, n) if s.count() < 15 else exit(143))
        run("budget=20", "dir=a")
    assert [end.exit_code for end in records("a", "exit")] == [1]
    first = records("a", "run")[0].run_id

    for budget in (20, 30):
        run(f"budget={budget}", "dir=a")
        assert records("a", "run")[0].run_id == first
        assert_whole_curve("a")

    files = {path: path.stat().st_mtime_ns for path in Path("a/wandb").rglob("*.wandb")}
    run("budget=30", "dir=a")
    assert {path: path.stat().st_mtime_ns for path in Path("a/wandb").rglob("*.wandb")} == files


def test_the_plots_the_pictures_and_the_model(fewsim):
    small = "dataset.n=30", "dataset.test_size=8", "initial=4", "batch=4", "budget=8"
    fewsim("run", "experiment=quickstart", *small, "model=gp", "dir=a")
    assert records("a", "run")[0].run_group == "quickstart"
    test = pd.read_csv("a/test_predictions.csv").sort_values("id")
    parity = logged_table("a", "parity_table").astype({"id": int}).sort_values("id")
    np.testing.assert_allclose(parity[["label", "mean"]], test[["label", "mean"]])
    calibration = logged_table("a", "calibration_table").set_index("nominal").observed
    assert calibration[0.5] == np.mean(abs(test.label - test["mean"]) <= 0.67449 * test["std"])

    fewsim("generate", "generator=level_set", "n=30", "out=cells.npz")
    cells, labels = np.load("cells.npz")["structures"], pd.read_csv("a/labels.csv", index_col="id")
    shown, files = logged_table("a", "structures"), artifact("a", "structures")
    assert len(shown) == 8
    for row in shown.itertuples():
        assert row.label == pytest.approx(labels.gap[int(row.id)])
        cell = cells[int(row.id)]
        picture = Image.open(files[row.structure["path"]]).resize(cell.shape, Image.NEAREST)
        assert np.corrcoef(np.ravel(picture), cell.ravel())[0, 1] < -0.99

    for name, path in artifact("a", f"model-{records('a', 'run')[0].run_id}").items():
        Path("download", name).parent.mkdir(parents=True, exist_ok=True)
        Path("download", name).write_bytes(path.read_bytes())
    fewsim("predict", "dir=download", "structures=cells.npz", "out=p.csv")
    np.testing.assert_allclose(pd.read_csv("p.csv")["mean"][test.id], test["mean"], atol=1e-4)

    logged = {key.split("/")[0] for row in history("a") for key in row} | {"best"}
    for panel in (panel for part in dashboard("lab", "fewsim").sections for panel in part.panels):
        if hasattr(panel, "query"):
            table = logged_table("a", panel.query["summaryTable"]["tableKey"])
            assert set(panel.chart_fields.values()) <= set(table.columns)
        else:
            assert set(getattr(panel, "y", None) or [panel.table_name]) <= logged


def test_the_service_reports_nothing_and_surveys_nothing(run, monkeypatch):
    wandb.teardown()
    monkeypatch.delenv("WANDB_ERROR_REPORTING", raising=False)
    run("budget=10", "dir=a")
    (service,) = [p for p in psutil.Process().children() if p.name() == "wandb-core"]
    assert "--no-observability" in service.cmdline()
    assert service.net_connections("inet") == []
    assert not wandb.env.error_reporting_enabled()
    assert records("a", "stats") == records("a", "environment") == []


@pytest.mark.parametrize(
    "broken", ["wandb.init", "wandb.Run.log", "wandb.Run.log_artifact", "wandb.Run.finish"]
)
def test_a_failure_is_one_warning_and_is_made_good_later(run, monkeypatch, broken):
    def fail(*_, **__):
        raise wandb.errors.CommError("no answer")

    warnings = []
    monkeypatch.setattr("fewsim.reporting.wandb_logger.log.warning", lambda *a: warnings.append(a))
    with monkeypatch.context() as patch:
        patch.setattr(broken, fail)
        assert run("budget=20", "dir=a").startswith("a: 20 labels")
    wandb.teardown()
    run("budget=20", "dir=a")
    assert_whole_curve("a")
    assert len(warnings) == 1


@pytest.mark.slow
def test_a_run_outlives_the_service(table, tmp_path):
    options = f"dataset.table={table}", "target=y", "batch=1", "budget=40", f"dir={tmp_path}/a"
    command = [sys.executable, "-m", "fewsim", "run", *options]
    with psutil.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        while not (tmp_path / "a" / "metrics.csv").exists():
            assert process.poll() is None
            time.sleep(0.01)
        (service,) = [child for child in process.children() if child.name() == "wandb-core"]
        service.kill()
        out, err = process.communicate(timeout=120)
    assert process.returncode == 0
    assert ": 40 labels" in out
    assert err.count("W&B failed") == 1


def test_the_csv_logger_writes_nothing_of_wandb(run):
    run("budget=10", "dir=a", "logger=csv")
    assert Path("a/metrics.csv").exists()
    assert not Path("a/wandb").exists()
