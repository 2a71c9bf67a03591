"""fewsim installed away from its checkout. The dependencies are borrowed from this environment."""

import json
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[2]
SMALL = "dataset.n=24", "dataset.test_size=4", "initial=4", "batch=4", "budget=8", "model.steps=5"


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def source(tmp_path):
    """A git repository of what a build reads, as it is in the checkout now."""
    source = tmp_path / "source"
    for name in ("src", "conf"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(CHECKOUT / name, source / name, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    call("git", "init", cwd=source)
    call("git", "add", ".", cwd=source)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    call("git", *author, "commit", "--no-gpg-sign", "--message=Test", cwd=source)
    return source


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_quickstart_runs_from_an_install(tmp_path, source, origin):
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env" / "bin" / "python"
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    # A folder that a .pth file names has its own .pth files ignored, and so the checkout's.
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))

    commit, package = call("git", "rev-parse", "HEAD", cwd=source), f"git+{source.as_uri()}"
    if origin == "wheel":
        call(sys.executable, "-m", "hatchling", "build", "--target=wheel", cwd=source)
        commit, package = None, shutil.move(*source.glob("dist/*.whl"), tmp_path)
    offline = "--no-index", "--no-build-isolation", "--no-deps", "--ignore-installed"
    call(python, "-m", "pip", "install", *offline, package, cwd=tmp_path)
    shutil.rmtree(source)
    imported = call(python, "-c", "import fewsim; print(fewsim.__file__)", cwd=tmp_path)
    assert Path(imported).is_relative_to(packages)

    fewsim, sweep = python.with_name("fewsim"), ["-m"] if origin == "wheel" else []
    call(fewsim, "run", *sweep, "experiment=quickstart", *SMALL, cwd=tmp_path)
    (metrics,) = tmp_path.glob("outputs/**/metrics.csv")
    assert pd.read_csv(metrics).n_labels.tolist() == [4, 8]
    assert json.loads(metrics.with_name("provenance.json").read_text())["commit"] == commit
    if origin == "wheel":
        call(fewsim, "report", "dir=outputs", cwd=tmp_path)
        assert (tmp_path / "outputs" / "report" / "index.html").stat().st_size
