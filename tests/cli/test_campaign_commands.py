import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from scipy.ndimage import gaussian_filter

from fewsim.files.structures import read_structures
from fewsim.files.tables import read_table
from fewsim.microstructure.descriptors import Descriptors
from fewsim.photonics.cells import LevelSetCells


def asked(fewsim, *options):
    return pd.read_csv(io.StringIO(fewsim("ask", "dir=c", *options)), dtype=str).id.tolist()


def status(fewsim, folder="c"):
    return json.loads(fewsim("status", f"dir={folder}", "format=json"))


def rounds(fewsim, truth, sizes):
    for n in sizes:
        truth[asked(fewsim, f"n={n}")].rename_axis("id").to_csv("results.csv")
        fewsim("tell", "dir=c", "results=results.csv")


def save_images(folder, structures, suffix):
    Path(folder).mkdir()
    for number, structure in enumerate(structures):
        Image.fromarray(structure).save(f"{folder}/s{number}.{suffix}")
    return [f"s{number}" for number in range(len(structures))]


def blends(n, seed):
    rng = np.random.default_rng(seed)
    fields = [gaussian_filter(rng.normal(size=(16, 24)), rng.uniform(1, 3)) for _ in range(n)]
    return np.array([field > np.quantile(field, rng.uniform(0.3, 0.7)) for field in fields])


@pytest.fixture
def campaign(fewsim, table):
    """A campaign `c` on the table without its labels, which are returned."""
    frame = pd.read_csv(table, index_col="id")
    frame.drop(columns="y").to_csv("pool.csv")
    fewsim("init", "dir=c", "table=pool.csv", "target=y")
    return frame.y


def test_from_microstructure_images_to_predictions_with_a_gp(fewsim):
    pool, new = blends(80, seed=0), blends(20, seed=1)
    pool[1], pool[2], pool[3] = pool[0], pool[0, :, ::-1], pool[0, ::-1]
    ids = save_images("images", pool.astype(np.uint8) * 255, "png")
    save_images("new", [*new, np.indices((16, 24)).sum(0) % 2 == 0], "png")
    said = fewsim("init", "dir=c", "structures=images", "target=jsc")
    assert "features=descriptors model=gp sampler=variance_reduction" in said
    copies = Path("c/duplicates.csv").read_text().split()
    assert copies[1:] == ["s1,s0,exact", "s2,s0,symmetric"]  # upside down is another solar cell

    def current(structure):
        absorbed, _, interface, *_ = Descriptors().describe(structure)
        return absorbed * np.sqrt(interface)

    rounds(fewsim, pd.Series(map(current, pool), ids, name="jsc"), [10, 10, 10])
    asked(fewsim, "n=3", "out=batch")
    batch = read_structures("batch")
    np.testing.assert_array_equal(batch.values, pool[[ids.index(id_) for id_ in batch.ids]])

    shutil.move("c", "elsewhere")
    shutil.rmtree("images")
    fewsim("predict", "dir=elsewhere", "structures=new", "out=p.csv")
    predicted, truth = pd.read_csv("p.csv"), np.array(list(map(current, new)))
    assert np.abs(predicted["mean"][:20] - truth).mean() < 0.15 * truth.std()
    assert predicted.outside[:20].sum() <= 2
    assert predicted.outside[20] == 1
    assert str(Path.cwd()) not in Path("elsewhere/config.yaml").read_text()


def test_from_images_of_photonic_cells_to_predictions_with_the_network(fewsim):
    cells = LevelSetCells(resolution=16).generate(260, seed=0).values.astype(np.float32)
    contrast = cells.std((1, 2)) / cells.mean((1, 2))
    ids = save_images("images", cells[:200], "tif")
    save_images("new", cells[200:], "tif")
    said = fewsim("init", "dir=c", "structures=images", "target=gap")
    assert "features=fourier model=fourier_net sampler=variance_reduction" in said
    rounds(fewsim, pd.Series(contrast[:200], ids, name="gap"), [20, 30])
    fewsim("predict", "dir=c", "structures=new", "out=p.csv")
    assert np.abs(pd.read_csv("p.csv")["mean"] - contrast[200:]).mean() < 0.3 * contrast.std()


def test_from_a_table_with_some_labels_to_predictions(fewsim, table):
    frame = pd.read_csv(table)
    frame.assign(y=frame.y[:15], cost=frame.y).to_csv("pool.csv", sep=";", decimal=",", index=False)
    assert "80, 15 labelled" in fewsim(
        "init", "dir=c", "table=pool.csv", "target=Y", "exclude=cost"
    )
    assert yaml.safe_load(Path("c/config.yaml").read_text())["data"]["columns"] == ["a", "b", "c"]
    rounds(fewsim, frame.set_index("id").y, [10, 15])
    fewsim("predict", "dir=c", "table=pool.csv", "out=p.csv")
    assert np.abs(pd.read_csv("p.csv")["mean"] - frame.y).mean() < 0.1 * frame.y.std()
    assert "at 40 labels" in fewsim("status", "dir=c")
    assert pd.read_csv("c/metrics.csv").n_labels.tolist() == [15, 25, 40]


@pytest.mark.parametrize(
    "values, options, chosen",
    [
        ((0.0, 1.0), ["target=c11"], "model=gp sampler=variance_reduction"),
        (
            (0, 1, 2),
            ["target=k", "goal=minimize"],
            "two_point model=gp sampler=expected_improvement",
        ),
        ((1, 12), ["target=gap", "model=gp"], "fourier model=gp sampler=variance_reduction"),
        ((0, 90, 200), ["target=k"], "features=raw model=cnn_paper sampler=variance_reduction"),
    ],
)
def test_choices_follow_the_data_and_the_user(fewsim, values, options, chosen):
    np.save("pool.npy", np.random.default_rng(0).choice(values, (12, 10, 10)))
    assert chosen in fewsim("init", "dir=c", "structures=pool.npy", *options)


def test_telling_twice_conflicts_and_replacing(fewsim, campaign):
    a, b, c = asked(fewsim, "n=3")
    other = next(id_ for id_ in campaign.index if id_ not in (a, b, c))
    Path("r.csv").write_text(f"id,y\n{b},0.30000000000000004\n{other},2\n{a},NaN\n")
    assert "2 results and 1 failures" in fewsim("tell", "dir=c", "results=r.csv")
    before = Path("c/ledger.jsonl").read_bytes()
    Path("resaved.csv").write_text(f"Results\n\nID; Y\n{b};0,3\n{other};2\n{a};\n", "utf-16")
    for name in ("r.csv", "resaved.csv"):
        assert "nothing new" in fewsim("tell", "dir=c", f"results={name}")
    for rows, words in [
        (f"{other},3", f"'{other}' has y = 2.0 already, not 3.0"),
        (f"{c},4", "two values"),
        ("s999,1", "row 3 (id 's999')"),
        (f"{a},crashed", "'crashed'"),
        (f"{a},inf", "infinite"),
    ]:
        Path("bad.csv").write_text(f"id,y\n{c},1\n{rows}\n")
        with pytest.raises(SystemExit) as refusal:
            fewsim("tell", "dir=c", "results=bad.csv")
        assert words in refusal.value.code
    assert Path("c/ledger.jsonl").read_bytes() == before

    Path("r.csv").write_text(f"id,y\n{other},3\n")
    fewsim("tell", "dir=c", "results=r.csv", "replace=true")
    assert status(fewsim)["replaced"] == [{"id": other, "name": "y", "old": 2}]
    assert pd.read_csv("c/labels.csv").y.tolist() == pytest.approx([0.3, 3])
    assert asked(fewsim, "retry=failed") == [a]
    assert "released 2" in fewsim("tell", "dir=c", "release=pending")
    assert [status(fewsim)[key] for key in ("labelled", "pending", "failed", "left")] == [
        2,
        0,
        0,
        78,
    ]


def test_awkward_ids_survive_and_stay_text(fewsim):
    ids = ["007", "7", "1e5", "NA", "=A1", "-2+3", "a,b", "<b>März</b>", "Up", "up"]
    pd.DataFrame({"id": ids, "x": range(10)}).to_csv("pool.csv", index=False)
    fewsim("init", "dir=c", "table=pool.csv", "target=y")
    header, *lines = fewsim("ask", "dir=c", "n=10", "out=batch", "format=json").splitlines()
    assert not [line for line in lines if line.lstrip('"')[0] in "=-"]
    assert "released 1" in fewsim("tell", "dir=c", "release=007")
    Path("r.csv").write_text("\n".join([f"{header},y", *(f"{line},1" for line in lines)]), "utf-8")
    fewsim("tell", "dir=c", "results=r.csv")
    assert sorted(read_table("c/labels.csv").ids) == sorted(ids)
    Path("r.csv").write_text("id,y\n<b>Ma\u0308rz</b>,1\n", "utf-8")
    assert "nothing new" in fewsim("tell", "dir=c", "results=r.csv")

    by_file = {path.name: json.loads(path.read_text())["x"] for path in Path("batch").iterdir()}
    pd.Series(by_file, name="y").rename_axis("id").to_csv("r.csv")
    fewsim("tell", "dir=c", "results=r.csv", "replace=true")
    labels = read_table("c/labels.csv")
    assert labels.numbers("y").tolist() == [ids.index(id_) for id_ in labels.ids]


def test_more_structures_are_added_and_checked(fewsim):
    pool = blends(15, seed=0)
    np.save("first.npy", pool[:10])
    np.save("more.npy", pool[9:])
    np.save("small.npy", pool[:, :8])
    fewsim("init", "dir=c", "structures=first.npy", "target=k")
    for options, words in [
        (["structures=more.npy", "target=k"], "add=true"),
        (["structures=more.npy", "add=true"], "prefix="),
        (["structures=small.npy", "add=true", "prefix=s"], r"\(16, 24\), and these have \(8, 24\)"),
        (["structures=more.npy", "add=true", "prefix=s", "model=mlp"], "keeps its model"),
    ]:
        with pytest.raises(SystemExit, match=words):
            fewsim("init", "dir=c", *options)
    assert "6 added" in fewsim("init", "dir=c", "structures=more.npy", "add=true", "prefix=0_")
    assert "0_0,9,exact" in Path("c/duplicates.csv").read_text()
    asked(fewsim, "n=15", "out=batch.npz")
    assert {s.tobytes() for s in np.load("batch.npz")["structures"]} == {s.tobytes() for s in pool}


def test_run_takes_over_a_campaign_and_resumes_where_it_is_moved(fewsim, campaign):
    pending = asked(fewsim, "n=3")
    oracle = "oracle=command", "oracle.command=awk '{print $1 + $2}' {input}", "logger=csv"
    fewsim("run", "dir=c", *oracle, "oracle.input_format=txt", "oracle.workers=2", "budget=12")
    shutil.move("c", "d")
    assert "16 labelled, 0 pending" in fewsim("run", "dir=d", "budget=16", "logger=csv")
    labels, pool = pd.read_csv("d/labels.csv"), pd.read_csv("pool.csv", index_col="id")
    assert labels.id[:3].tolist() == pending
    np.testing.assert_allclose(labels.y, (pool.a + pool.b)[labels.id], rtol=1e-5)
    assert len(list(Path("d/simulations").iterdir())) == 16
    assert not Path("c").exists()


def test_a_benchmark_shows_its_status_and_takes_no_results(fewsim, table):
    fewsim("run", f"dataset.table={table}", "target=y", "logger=csv", "budget=10", "dir=b")
    assert [status(fewsim, "b")[key] for key in ("labelled", "left")] == [10, 54]
    for command in (["ask"], ["tell", f"results={table}"], ["init", "add=true", f"table={table}"]):
        with pytest.raises(SystemExit, match="holds a benchmark"):
            fewsim(*command, "dir=b")


@pytest.mark.parametrize(
    "command, words",
    [
        ("init dir=new table=pool.csv", "target=NAME"),
        ("init dir=new target=y", "either structures"),
        ("init dir=new table=pool.csv target=id", "distinct names"),
        ("init dir=new table=pool.csv target=y goal=best", "goal=maximize"),
        ("init dir=new table=pool.csv target=y sampler=true_error", "needs every label"),
        ("init dir=new table=pool.csv target=y labels=pool.csv", "no column 'y'"),
        ("init dir=new table=pool.csv target=y exclude=q", "no column 'q'"),
        ("ask dir=new", "not a run folder"),
        ("ask dir=c n=0", "n must be"),
        ("ask dir=c out=c/labels.csv", "overwrite"),
        ("ask dir=c retry=s1", "never asked"),
        ("tell dir=c", "results=FILE"),
        ("status dir=c format=xml", "one of text, json"),
        ("predict dir=c out=p.csv", "no label of 'y'"),
        ("predict dir=c out=p.csv target=q", "no target 'q'"),
        ("run dir=c", "give oracle="),
        ("run dir=c oracle=tm_bands logger=csv model=mlp", "model"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(fewsim, campaign, command, words):
    before = Path("c/ledger.jsonl").read_bytes()
    with pytest.raises(SystemExit) as refusal:
        fewsim(*command.split())
    assert words in refusal.value.code
    assert "\n" not in refusal.value.code
    assert Path("c/ledger.jsonl").read_bytes() == before
    assert not Path("new").exists()


@pytest.mark.parametrize("command", [["status"], ["tell", "results=table.csv"]], ids=str)
def test_tell_and_status_import_nothing_heavy(campaign, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "fewsim", *command, "dir=c"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "scipy", "pandas", "numba", "sklearn"}
