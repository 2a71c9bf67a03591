import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewsim.campaign.folder import RunFolder
from fewsim.cli.help import COMMANDS, CONF


@pytest.fixture
def run(fewsim, table):
    base = [f"dataset.table={table}", "target=y", "logger=csv", "initial=6", "batch=4"]
    return lambda *more: fewsim("run", *base, *more)


def views(path):
    return [Path(path, name).read_text() for name in ("labels.csv", "metrics.csv")]


def test_a_run_learns_and_a_copy_of_its_folder_predicts(run, fewsim, table):
    assert run("budget=40", "dir=2024").startswith("2024: 40 labels")
    metrics, truth = pd.read_csv("2024/metrics.csv"), pd.read_csv(table, index_col="id")
    assert metrics.n_labels.tolist() == [*range(6, 40, 4), 40]
    assert metrics.mae.iloc[-1] < 0.1 * truth.y.std()
    labels = pd.read_csv("2024/labels.csv")
    assert labels.columns.tolist() == ["id", "round", "y"]
    np.testing.assert_allclose(labels.y, truth.y[labels.id], rtol=1e-14)

    shutil.move("2024", "März (1)")
    table.unlink()
    truth[["c", "b", "a"]].rename(columns=str.upper).to_csv("new rows.csv")
    fewsim("predict", "dir=März (1)", "table=new rows.csv", "out=p.csv")
    predicted = pd.read_csv("p.csv", index_col="id")
    assert predicted.columns.tolist() == ["mean", "std", "lower", "upper", "outside"]
    held_out = pd.read_csv("März (1)/test_predictions.csv", index_col="id")
    error = predicted["mean"][held_out.index] - truth.y[held_out.index]
    assert error.abs().mean() == pytest.approx(metrics.mae.iloc[-1])
    columns = ["mean", "std", "lower", "upper"]
    np.testing.assert_allclose(predicted.loc[held_out.index, columns], held_out[columns], 1e-8)
    covered = truth.y.between(predicted.lower, predicted.upper)[held_out.index]
    assert covered.mean() == metrics.coverage.iloc[-1]


def test_a_sweep_shares_the_split_and_first_batch_and_redoes_nothing(run):
    run("sampler=random,igs", "-m", "seed=0,1", "budget=10", "dir=sweep")
    picks = {p.parent.name: pd.read_csv(p).id.tolist() for p in Path("sweep").glob("*/labels.csv")}
    assert len(picks) == 4
    for seed in (0, 1):
        pair = [f"files-gp-{sampler}-seed{seed}" for sampler in ("random", "igs")]
        assert picks[pair[0]][:6] == picks[pair[1]][:6]
        assert picks[pair[0]][6:] != picks[pair[1]][6:]
        held_out = [pd.read_csv(f"sweep/{name}/test_predictions.csv").id.tolist() for name in pair]
        assert held_out[0] == held_out[1]
    assert picks["files-gp-igs-seed0"][:6] != picks["files-gp-igs-seed1"][:6]

    ledgers = {path: path.read_bytes() for path in Path("sweep").glob("*/ledger.jsonl")}
    run("-m", "sampler=igs", "seed=1,0", "model.smoothness=1.5,2.5", "budget=10", "dir=sweep")
    assert {path: path.read_bytes() for path in ledgers} == ledgers
    assert len(list(Path("sweep").glob("*/ledger.jsonl"))) == 6


def test_a_contradiction_is_refused_with_its_keys(run):
    run("budget=10", "dir=a", "sampler=igs")
    before = Path("a/config.yaml").read_text(), views("a")
    with pytest.raises(SystemExit) as refusal:
        run("budget=14", "dir=a", "sampler=gsx", "seed=0", "model.smoothness=2.5")
    assert "sampler is igs, not gsx; model.smoothness is 1.5, not 2.5." in str(refusal.value)
    assert (Path("a/config.yaml").read_text(), views("a")) == before


def test_a_folder_resumes_from_its_own_config_with_moved_data(run, fewsim, table):
    run("budget=18", "dir=straight", "sampler=igs", "model.smoothness=2.5")
    run("budget=9", "dir=a", "sampler=igs", "model.smoothness=2.5")
    table.rename("moved.csv")
    fewsim("run", "dir=a", "budget=18", "dataset.table=moved.csv", "device=cpu", "logger=csv")
    assert views("a") == views("straight")

    Path("moved.csv").write_text(Path("moved.csv").read_text().replace(",10.", ",11."))
    with pytest.raises(SystemExit, match="checksum of the labels differs"):
        fewsim("run", "dir=a", "budget=22", "logger=csv")


def test_new_defaults_do_not_reach_a_started_folder(run, tmp_path, monkeypatch):
    run("budget=14", "dir=straight", "model=gp")
    run("budget=6", "dir=a", "model=gp")
    gp = shutil.copytree(CONF, tmp_path / "conf") / "model" / "gp.yaml"
    gp.write_text(gp.read_text().replace("smoothness: 1.5", "smoothness: 0.5"))
    monkeypatch.setattr("fewsim.cli.launch.CONF", tmp_path / "conf")
    run("budget=14", "dir=a", "model=gp")
    run("budget=14", "dir=new", "model=gp")
    assert views("a") == views("straight") != views("new")


def test_labels_from_a_file_with_groups_and_gaps(fewsim, table):
    frame = pd.read_csv(table).assign(Batch=[f"b{i % 8}" for i in range(80)])
    frame.loc[::5, "y"] = np.nan
    frame[["id", "a", "b", "c"]].to_csv("features.csv", index=False)
    frame[["id", "y", "Batch"]][::-1].rename(columns={"y": "Y"}).to_csv("y.csv", index=False)
    files = "dataset.table=features.csv", "dataset.labels=y.csv", "dataset.group_by=[batch]"
    fewsim("run", *files, "target=y", "budget=80", "batch=30", "logger=csv", "dir=a")
    frame = frame.set_index("id")
    labels, held_out = (pd.read_csv(f"a/{name}.csv") for name in ("labels", "test_predictions"))
    np.testing.assert_allclose(labels.y, frame.y[labels.id], rtol=1e-14)
    assert len(labels) + len(held_out) == 64
    assert not set(frame.Batch[labels.id]) & set(frame.Batch[held_out.id])


def test_a_run_without_a_test_set_still_estimates_its_error(run):
    run("budget=10", "dir=a", "dataset.test_size=0")
    metrics = pd.read_csv("a/metrics.csv")
    assert metrics.mae.isna().all()
    assert (metrics.estimated_mae > 0).all()


@pytest.mark.parametrize(
    "mistake, words",
    [
        ("sampler=best", "choose from"),
        ("bugdet=5", "bugdet"),
        ("budget=0", "budget must be a whole number"),
        ("seed=-1", "seed must be a whole number"),
        ("seed=0,1", "-m"),
        ("model.smoothness=2", "one of 0.5, 1.5, 2.5"),
        ("dataset.test_size=80", "leaves none"),
        ("dataset.labels=absent.csv", "absent.csv"),
        ("dataset.group_by=[q]", "'q'"),
        ("features=descriptors", "no column"),
        ("model=cnn_paper", "table"),
        ("batch=[1", "batch"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(run, mistake, words):
    with pytest.raises(SystemExit) as refusal:
        run(mistake, "dir=a")
    assert words in refusal.value.code
    assert "\n" not in refusal.value.code
    assert not Path("a").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(fewsim, command):
    assert f"Example: fewsim {command} " in fewsim(command, "--help")
    assert f"\n  {command} " in fewsim("--help")


def test_generate_simulate_run_and_predict_cells(fewsim):
    fewsim("generate", "generator=level_set", "n=16", "seed=3", "out=cells.npz")
    fewsim("simulate", "oracle=tm_bands", "structures=cells.npz", "out=gaps.csv")
    gaps = pd.read_csv("gaps.csv")
    assert gaps.columns[:4].tolist() == ["id", "gap", "band1_min", "band1_max"]
    base = "experiment=quickstart", "dataset.test_size=4", "initial=4", "batch=4", "budget=8"
    base += "model.steps=5", "logger=csv"
    fewsim("run", *base, "dataset.n=16", "dataset.seed=3", "dir=live")
    fewsim("run", *base, "dataset.structures=cells.npz", "dataset.labels=gaps.csv", "dir=stored")
    assert views("live") == views("stored")
    fewsim("predict", "dir=live", "structures=cells.npz", "out=p.csv")
    held_out = pd.read_csv("live/test_predictions.csv")
    np.testing.assert_allclose(pd.read_csv("p.csv")["mean"][held_out.id], held_out["mean"], 1e-4)


def test_simulate_keeps_the_good_cells_and_names_the_bad_one(fewsim):
    cells = np.ones((3, 16, 16)) * [[[2.0]], [[-1.0]], [[3.0]]]
    np.savez("cells.npz", structures=cells, ids=["a", "b", "c"])
    with pytest.raises(SystemExit, match="1 of 3 structures failed: 'b'"):
        fewsim("simulate", "oracle=tm_bands", "structures=cells.npz", "out=gaps.csv")
    np.testing.assert_array_equal(pd.read_csv("gaps.csv").gap, [0, np.nan, 0])


def test_igs_ends_ahead_of_random_on_the_published_solar_cells(fewsim, reference):
    reference("CombinedPSP.csv")
    sweep = "sampler=random,igs", "seed=0,1,2,3,4", "budget=60", "logger=csv"
    fewsim("run", "-m", "experiment=opv_paper", *sweep, "dir=opv")
    final = {
        sampler: np.mean([pd.read_csv(p).mae.iloc[-1] for p in Path("opv").glob(pattern)]) / 32.5
        for sampler, pattern in {
            "random": "*random*/metrics.csv",
            "igs": "*igs*/metrics.csv",
        }.items()
    }
    assert final == pytest.approx({"random": 0.177, "igs": 0.140}, abs=0.018)
    assert final["igs"] < final["random"]


@pytest.mark.slow
@pytest.mark.parametrize("model", [["model=gp"], ["model=mlp", "model.steps=20"]], ids=str)
def test_a_killed_run_ends_like_an_undisturbed_one(fewsim, table, model):
    options = [f"dataset.table={table}", "target=y", "logger=csv", "batch=2", "budget=60", *model]
    fewsim("run", *options, "dir=straight")
    ledger = Path("killed/ledger.jsonl")
    for lines in (3, 20, 41):
        process = subprocess.Popen([sys.executable, "-m", "fewsim", "run", *options, "dir=killed"])
        while not (ledger.exists() and ledger.read_bytes().count(b"\n") >= lines):
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert len(RunFolder.existing(ledger.parent).ledger.values) < 60
    fewsim("run", *options, "dir=killed")
    assert views("killed") == views("straight")


@pytest.mark.parametrize("goal, best", [("maximize", "max"), ("minimize", "min")])
def test_a_search_finds_the_best_rows_of_the_whole_pool(run, table, goal, best):
    run(f"goal={goal}", "budget=30", "dir=a")
    last = pd.read_csv("a/metrics.csv").iloc[-1]
    assert last.best == pytest.approx(pd.read_csv(table).y.agg(best))
    assert last.top10_found >= 9


def test_a_run_stops_at_a_target_error_and_can_be_extended(run):
    run("budget=60", "stop_error=0.06", "dir=a")
    stopped = pd.read_csv("a/metrics.csv")
    assert stopped.n_labels.iloc[-1] < 50
    assert (stopped.estimated_mae.iloc[-2:] <= 0.06).all()
    run("budget=50", "stop_error=null", "dir=a")
    run("budget=50", "dir=straight")
    assert views("a") == views("straight")


def test_diagnostics_come_at_log_spaced_rounds(run):
    run("diagnostics=[wasserstein,entropy,full_data]", "batch=1", "budget=18", "dir=a")
    metrics = pd.read_csv("a/metrics.csv", index_col="round")
    assert metrics.wasserstein.dropna().index.tolist() == [0, 1, 2, 3, 4, 6, 8, 11]
    assert metrics.entropy.count() == 8
    assert metrics.full_data_mae.count() == 1
    assert metrics.full_data_mae[0] < metrics.mae.min()
