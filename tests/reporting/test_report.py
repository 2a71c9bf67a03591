import base64
import html
import json
import math
import os
import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from fewsim.campaign.folder import RunFolder, StoredInputs
from fewsim.campaign.ledger import Forecast
from fewsim.files.writers import write_csv
from fewsim.learning.contracts import Result
from fewsim.learning.pool import Pool
from fewsim.reporting.grouping import group_runs
from fewsim.reporting.report import write_report
from fewsim.reporting.runs import find_runs
from fewsim.reporting.scatter import _principal_components
from fewsim.reporting.summary import Outcome

MARKUP = "<script>console.error(1)</script>$\\x^$"
IDS = [MARKUP, "=A1", "007", *(f"s{i}" for i in range(37))]


def write_run(path, sampler="random", seed=0, last=40, speed=1, row=None, ids=IDS, **config):
    """A run of 4 labels a round, whose labels rise along `ids` and whose MAE is 1/(speed n)."""
    folder, target = RunFolder(path), config.get("target", "y")
    choices = {"experiment": config.pop("experiment", "demo"), "model": "gp", "sampler": sampler}
    options = {"sampler": config.pop("sampler_options", {})}
    folder.write_config({"choices": choices, "seed": seed, "target": target} | options | config)
    for round_, n in enumerate(range(4, last + 1, 4)):
        batch = ids[n - 4 : n]
        folder.ledger.record_ask(batch, [Forecast(target, 0, 1)] * (4 if round_ else 0))
        folder.ledger.record_results([Result(i, {target: IDS.index(i)}) for i in batch])
        metrics = row(n) if row else {"mae": (1 + seed) / (speed * n)}
        folder.ledger.record_metrics(round_, {"n_labels": n, **metrics})
    return folder


def outcomes(root, problems=None):
    problems = [] if problems is None else problems
    studies = group_runs(find_runs(root, problems), problems)
    return {(s.name, each.sampler): Outcome.of(s, each) for s in studies for each in s.series}


def page_text(root):
    return html.unescape((root / "report" / "index.html").read_text(encoding="utf-8"))


def figure_names(root):
    return {path.stem.partition("-")[2] for path in (root / "report").glob("*.png")}


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """The report on a study with every kind of data, and markup in every name."""
    root, rng = tmp_path_factory.mktemp("full"), np.random.default_rng(0)
    for sampler, speed in {"random": 1, "igs": 2, f"={MARKUP}": 0.5}.items():
        for seed in (0, 1):

            def row(n, error=(1 + seed) / speed):
                metrics = dict.fromkeys(["mae", "mse", "estimated_mae", "mean_std"], error / n)
                metrics |= {"coverage": 0.9, "spearman": 0.3, f"selected:{MARKUP}": n < 20}
                metrics |= {"wasserstein": 1 / n, "entropy": n} if n in (4, 8, 32) else {}
                return metrics | ({"full_data_mae": 0.0} if n == 4 else {})

            path = root / "a" / f"{speed}" / f"seed{seed}"
            folder = write_run(
                path, sampler, seed, row=row, target=MARKUP, experiment="elastic2d_paper"
            )
            folder.write_inputs(StoredInputs(Pool(IDS, rng.random((40, 3))), np.arange(40), {}))
            folder.write_examples(Pool(IDS, rng.integers(0, 2, (40, 6, 9))), MARKUP)
            write_csv(path / "test_predictions.csv", ["label", "mean", "std"], rng.random((20, 3)))
            record = {"commit": "abc123", "earlier": [{"commit": "def456"}] * seed}
            (path / "provenance.json").write_text(json.dumps(record))
    write_report(root)
    return root


def test_every_figure_is_in_the_page_and_has_its_copies(full):
    assert figure_names(full) == {
        *("learning", "calibration", "parity", "uncertainty", "spearman", "diagnostics"),
        *("picks", "features", "examples", "picked"),
    }
    page = page_text(full)
    for png in (full / "report").glob("*.png"):
        assert base64.b64encode(png.read_bytes()).decode() in page
        assert png.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)', page))


def test_the_page_leads_with_the_saving_and_shows_the_published_table(full):
    page = page_text(full)
    assert page.index("igs needs 2.0 times fewer labels than random") < page.index("<img")
    assert f"={MARKUP} has not reached" in page
    assert re.search(r"igs</td><td>\d+ \(\d+ to \d+\)</td><td>221</td>", page)
    assert "These elastic data differ from the paper's" in page
    assert "abc123; def456 (3 of 6 runs)" in page


def test_the_tables_hold_every_round_and_the_closed_forms(full):
    curves = pd.read_csv(full / "report" / "curves.csv")
    assert list(curves.columns[:5]) == ["experiment", "model", "sampler", "seed", "n_labels"]
    assert len(curves) == 6 * 10
    igs = curves[curves.sampler == "igs"]
    assert igs.mae.tolist() == pytest.approx(((1 + igs.seed) / (2 * igs.n_labels)).tolist())
    summary = pd.read_csv(full / "report" / "summary.csv", index_col="sampler")
    names = ["mae", "mae_se", "saving", "saving_low", "saving_high", "labels_needed"]
    assert summary.loc["igs", names].tolist() == pytest.approx([1.5 / 80, 0.5 / 80, 2, 2, 2, 20])
    assert summary.loc["igs", "i_cutoff"] in (4, 5)  # 1/20 is exactly the threshold
    assert math.isnan(summary.loc[f"'={MARKUP}", "saving"])


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("unit", [1e-15, 1e9])
@pytest.mark.parametrize("shape", [(3, 2), (50, 2), (200, 12), (15, 6, 9)])
def test_the_picks_are_shown_in_the_components_that_scikit_learn_finds(shape, unit, standardise):
    values = np.random.default_rng(0).normal(5, 1, shape).cumsum(axis=-1) * unit
    flat = values.reshape(len(values), -1)
    flat = flat / (flat.std(axis=0) if standardise else 1)
    peer = PCA(2, svd_solver="full").fit(flat)
    pool, rows = Pool.numbered(values), np.arange(len(values))
    shares, (background, picked) = _principal_components(pool, [rows], standardise)
    np.testing.assert_allclose(shares, peer.explained_variance_ratio_, rtol=1e-5)
    close = {"atol": 1e-4 * abs(picked).max()}
    np.testing.assert_allclose(abs(picked), abs(peer.transform(flat)), **close)
    np.testing.assert_allclose(np.sort(background, axis=0), np.sort(picked, axis=0), **close)


@pytest.mark.parametrize("shape", [(2, 2), (2, 30), (40, 2), (40, 30)])
def test_a_pool_along_one_line_has_one_component(shape):
    pool = Pool.numbered(np.outer(np.arange(shape[0]), np.ones(shape[1])))
    shares, (scores,) = _principal_components(pool, [], standardise=False)
    np.testing.assert_allclose([*shares, *scores[:, 1]], [1] + [0] * (1 + shape[0]), atol=1e-6)


def test_names_stay_text(full):
    assert "<script" not in (full / "report" / "index.html").read_text(encoding="utf-8")
    for name in ("curves.csv", "summary.csv"):
        cells = pd.read_csv(full / "report" / name, dtype=str).stack().dropna()
        assert not cells.str.startswith("=").any()


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"batch": 8}, "demo (batch=8)"),
        ({"model": {"noise": 0.1}}, "demo (model.noise=0.1)"),
        ({"data": {"checksums": {"pool": "f" * 64}}}, "demo (data.checksums.pool=ffffffffffff)"),
    ],
)
def test_other_settings_are_never_averaged_and_are_named(tmp_path, setting, named):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", seed=1, **setting)
    found = outcomes(tmp_path)
    assert len(found) == 2
    assert found[named, "random"].seeds == (1,)


def test_a_samplers_options_make_another_sampler(tmp_path):
    for seed in (0, 1):
        write_run(tmp_path / str(seed), "lcmd", seed, sampler_options={"k": seed})
    assert set(outcomes(tmp_path)) == {("demo", f"lcmd (sampler.k={k})") for k in (0, 1)}


def test_budget_device_logger_and_paths_do_not_part_runs(tmp_path):
    for seed in (0, 1):
        write_run(
            tmp_path / str(seed),
            seed=seed,
            budget=40 + seed,
            dir=f"/{seed}",
            model={"device": ["cpu", "cuda"][seed]},
            logger={"name": seed},
            oracle={"folder": f"/{seed}/simulations"},
            dataset={"table": f"/{seed}.csv"},
            data={"target_std": seed, "checksums": {"pool": "f"}},
        )
    assert outcomes(tmp_path)["demo", "random"].seeds == (0, 1)


def test_runs_that_name_no_sampler_are_not_averaged(tmp_path):
    write_run(tmp_path / "a").write_config({"seed": 0, "target": "y"})
    write_run(tmp_path / "b", seed=1)
    (tmp_path / "b" / "config.yaml").unlink()
    assert set(outcomes(tmp_path)) == {("y", "a"), ("y", "b")}


def test_linked_runs_are_found_once(tmp_path):
    write_run(tmp_path / "elsewhere", last=4)
    (tmp_path / "gathered").mkdir()
    for name, target in {"a": "elsewhere", "b": "elsewhere", "loop": "gathered"}.items():
        (tmp_path / "gathered" / name).symlink_to(tmp_path / target)
    assert [run.name for run in find_runs(tmp_path / "gathered", [])] == ["a"]


def test_a_copy_of_a_run_is_not_another_seed(tmp_path):
    write_run(tmp_path / "a", last=20)
    write_run(tmp_path / "b")
    problems = []
    outcome = outcomes(tmp_path, problems)["demo", "random"]
    assert (outcome.seeds, outcome.n_labels) == ((0,), 40)
    assert problems == ["a repeats b and is not counted again"]


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ([(0, 40, 2)], "2.00×, one seed"),
        ([(0, 40, 0.5), (1, 40, 0.5)], "not reached"),
        ([(0, 40, 1), (1, 40, 1)], "1.00× (1.00 to 1.00), within noise"),
        ([(0, 16, 2), (1, 16, 2)], "2.00× (2.00 to 2.00), saves labels"),
        ([(0, 40, 2), (1, 40, 2), (2, 4, 2)], "2.00× (2.00 to 2.00), saves labels"),
        ([(0, 4, 2)], "too few rounds"),
        ([(7, 40, 2)], "no paired seed"),
        ([(0, 0, 2)], "no paired seed"),
    ],
)
def test_verdicts(tmp_path, runs, text):
    for seed in range(3):
        write_run(tmp_path / f"random{seed}", seed=seed)
    for seed, last, speed in runs:
        write_run(tmp_path / f"igs{seed}", "igs", seed, last, speed)
    assert outcomes(tmp_path)["demo", "igs"].saving_text == text


def on_copies(function, items, description):
    """As `parallel_map` works in other processes, which share nothing with this one."""
    for item in items:
        their_function, their_item = pickle.loads(pickle.dumps((function, item)))
        yield pickle.loads(pickle.dumps(their_function(their_item)))


def test_damage_is_named_and_spares_the_rest(tmp_path, monkeypatch):
    for module in ("runs", "report"):
        monkeypatch.setattr(f"fewsim.reporting.{module}.parallel_map", on_copies)
    for seed in range(5):
        write_run(tmp_path / f"run{seed}", seed=seed)
    (tmp_path / "run1" / "ledger.jsonl").write_text("nonsense\n")
    (tmp_path / "run2" / "config.yaml").write_text("a: [")
    (tmp_path / "run3" / "config.yaml").write_text("")
    with (tmp_path / "run4" / "ledger.jsonl").open("a") as file:
        file.write('{"event": "tol')
    broken = ("inputs.npz", "examples.npz", "test_predictions.csv", "provenance.json")
    for name in broken:
        (tmp_path / "run0" / name).write_bytes(b"PK\x03\x04 cut short")
    (outcome,) = write_report(tmp_path).outcomes
    assert outcome.seeds == (0, 4)
    page = page_text(tmp_path)
    assert all(f"run{seed} is left out" in page for seed in (1, 2, 3))
    assert all(f"run0: {name} cannot be read" in page for name in broken)


def test_a_run_without_a_test_set_shows_its_estimate_and_claims_nothing(tmp_path):
    write_run(tmp_path / "old")
    write_report(tmp_path)
    shutil.rmtree(tmp_path / "old")
    for name, speed in (("random", 1), ("igs", 2)):
        write_run(
            tmp_path / name,
            name,
            row=lambda n, s=speed: {"mae": np.nan, "estimated_mae": 1 / s / n},
        )
    assert write_report(tmp_path).outcomes[1].saving_text == "no test set"
    assert figure_names(tmp_path) == {"estimate"}
    assert "With igs, the estimated MAE was 0.0125 when last measured" in page_text(tmp_path)


def test_campaigns_stay_apart_and_each_target_has_its_own_counts(tmp_path):
    def row(n):
        return {"estimated_mae": 1 / n, "z/n_labels": n // 2, "z/estimated_mae": 5 / n}

    for seed in (0, 1):
        write_run(tmp_path / f"c{seed}", "igs", seed, last=8, row=row, targets=["y", "z"])
    found = outcomes(tmp_path)
    assert set(found) == {(f"demo (data.folder=c{seed})", "igs") for seed in (0, 1)}
    curves = found["demo (data.folder=c0)", "igs"].series.curves("z/estimated_mae")
    assert (curves.x.tolist(), curves.values.tolist()) == ([2, 4], [[5 / 4, 5 / 8]])


def test_a_run_without_a_round(tmp_path):
    write_run(tmp_path, last=0, budget=40)
    assert write_report(tmp_path).outcomes[0].final_text == "not measured yet"
    assert "before their budget: 1 of 1 runs" in page_text(tmp_path)


@pytest.mark.parametrize(
    ("goal", "sign", "winner"), [("maximize", 1, "s36"), ("minimize", -1, MARKUP)]
)
def test_a_search_shows_its_winners(tmp_path, goal, sign, winner):
    for name, speed in (("random", 1), ("expected_improvement", 5)):
        write_run(tmp_path / name, name, goal=goal, row=lambda n, s=speed: {"best": sign * s * n})
    assert write_report(tmp_path).outcomes[1].saving_text == "5.00×, one seed"
    assert figure_names(tmp_path) == {"search"}
    assert f"<tr><td>1</td><td>{winner}</td>" in page_text(tmp_path)


def test_photonic_cells_get_their_bands(tmp_path):
    cells = np.ones((40, 16, 16))
    cells[:, 5:11, 5:11] = 12
    write_run(tmp_path, target="gap").write_examples(Pool(IDS, cells), "gap")
    write_report(tmp_path)
    assert {"symmetries", "bands"} <= figure_names(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dir=."], "no run can be read under"),
        (["dir=absent"], "absent is not a folder"),
        (["dir=.", "metric=rmse"], "metric must be one of mae, mse"),
    ],
)
def test_mistakes_get_one_line(fewsim, tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message) as refusal:
        fewsim("report", *arguments)
    assert "\n" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_real_sweep_is_reported_without_torch(fewsim, table, tmp_path):
    data = [f"dataset.table={table}", "target=y", "budget=20", "logger=csv", "dir=out"]
    fewsim("run", "-m", "sampler=random,igs", "seed=0,1", *data)
    script = (
        "import sys; from fewsim.cli.main import main; main(); assert 'torch' not in sys.modules"
    )
    command = [sys.executable, "-c", script, "report", "dir=out"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.decode().splitlines()
    assert [line.split()[:3] for line in lines[2:4]] == [["random", "2", "20"], ["igs", "2", "20"]]
    assert lines[-1] == "out/report/index.html"
    last = [pd.read_csv(path).mae.iloc[-1] for path in tmp_path.glob("out/*igs*/metrics.csv")]
    assert pd.read_csv("out/report/summary.csv").mae[1] == pytest.approx(np.mean(last))


def browse(page, profile):
    """What Chromium's console says on a page, and the addresses that the page asks for."""
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={profile}", f"--log-net-log={profile}.json"]
    flags += ["--enable-logging=stderr", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]
    done = subprocess.run(
        ["chromium", *flags, page.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    assert "Labels saved against random" in done.stdout
    events = json.loads(profile.with_suffix(".json").read_text())["events"]
    requests = [event["params"] for event in events if "initiator" in event.get("params", {})]
    # The browser's own requests have no origin.
    urls = [request["url"] for request in requests if request["initiator"] != "not an origin"]
    return [line for line in done.stderr.splitlines() if ":CONSOLE" in line], urls


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_opens_with_no_console_error_and_no_request(full, tmp_path):
    page = full / "report" / "index.html"
    assert browse(page, tmp_path / "profile") == ([], [])

    # Both would be noticed. No name resolves in this browser, so nothing is sent.
    faulty = tmp_path / "faulty.html"
    faulty.write_text(f'Labels saved against random<img src="http://report.invalid/">{MARKUP}')
    messages, urls = browse(faulty, tmp_path / "control")
    assert messages
    assert urls == ["http://report.invalid/"]
