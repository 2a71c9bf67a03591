"""The commands and programs of the README, the docs and the notebooks, run as they are printed."""

import os
import re
import shlex
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from PIL import Image

from fewsim.microstructure.composites import Composites
from fewsim.microstructure.elasticity.oracle import Elastic

ROOT = Path(__file__).parents[2]
TESTED_ELSEWHERE = {"extending.md", "tutorial-mpb.md", "wandb.md"}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
SIMULATOR = "import sys, numpy; print(numpy.load(sys.argv[1]).mean(), file=open(sys.argv[2], 'w'))"


def blocks(page, language):
    if page.name in TESTED_ELSEWHERE:
        return []
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    """But for those that need SLURM, which tests/cluster has."""
    lines = "".join(blocks(page, "sh|bash")).replace("\\\n", "").splitlines()
    ours = [line for line in lines if line.startswith("fewsim ") and "=slurm" not in line]
    return [shlex.split(line, comments=True)[1:] for line in ours]


def shrunk(name, *words):
    """The same command on fewer structures and labels."""
    options = dict(word.partition("=")[::2] for word in words)
    experiment, small = options.get("experiment", ""), {}
    if name == "generate":
        small = {"n": min(int(options["n"]), 30)}
    elif name == "run":
        small = {"budget": 14, "logger": "csv"}
        if experiment.startswith(("quickstart", "photonic", "opv_live", "elastic3d")):
            small |= {"dataset.n": 20, "dataset.test_size": 4, "initial": 4, "budget": 6}
        if experiment == "photonic_paper":
            small |= {"model.epochs": 2}
    if experiment == "opv_live" or options.get("generator") == "cahn_hilliard":
        small |= {"generator.shape": "[24,32]"}
    kept = [word for word in words if word.partition("=")[0] not in small]
    return [name, *kept, *(f"{key}={value}" for key, value in small.items())]


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """What the examples take for granted."""
    monkeypatch.chdir(tmp_path)
    pool = Composites(shape=(15, 15), grain_size=(2, 8)).generate(44, seed=0)
    for id_, structure in zip(pool.ids, pool.values, strict=True):
        folder = Path("images" if int(id_) < 40 else "new")
        folder.mkdir(exist_ok=True)
        Image.fromarray(structure * 255).save(folder / f"{id_}.png")
    c11 = [Elastic().simulate(structure)["c11"] for structure in pool.values[:10]]
    results = pd.DataFrame({"id": pool.ids[:10], "c11": c11})
    results.to_csv("results.csv", index=False)
    results.assign(width=np.arange(10)).to_excel("measured.xlsx", index=False)
    Path("sim.py").write_text(SIMULATOR)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_commands(page, fewsim, users_files, reference, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    if re.search(r"experiment=(opv|elastic2d)", " ".join(map(" ".join, commands(page)))):
        reference("CombinedPSP.csv")
    if page.name == "reports.md":
        fewsim(*shrunk("run", "experiment=quickstart", "dir=outputs/opv"))
    for command in commands(page):
        fewsim(*shrunk(*command))
        for key, _, path in (word.partition("=") for word in command):
            assert key not in ("dir", "out") or Path(path).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name != "campaigns.md"],
    ids=lambda page: page.name,
)
def test_programs(page, users_files):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert len(names) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_stored_bare_and_run(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    assert any(cell.get("outputs") for cell in notebook.cells)
