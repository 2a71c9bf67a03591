"""The examples of docs/extending.md, as they are printed there."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
COMMANDS = re.search(r"```bash\n(.*?)```", PAGE, re.DOTALL)[1].replace("\\\n", "").splitlines()
GENERATE, RUN, RESUME, PREDICT = (shlex.split(command)[1:] for command in COMMANDS)


@pytest.fixture(autouse=True)
def lab(fewsim, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name, text in re.findall(r"```\w+\n# (lab/\S+)\n(.*?)```", PAGE, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    fewsim(*GENERATE)


def afresh(*arguments):
    """In a new process, which has imported nothing of the user's."""
    command = [sys.executable, "-m", "fewsim", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_users_classes_run_resume_and_predict(fewsim):
    fewsim(*RUN, "logger=csv")
    assert afresh(*RESUME, "logger=csv").stdout.startswith("outputs/mine: 30 labels")
    fewsim(*RUN, "logger=csv", "budget=30", "dir=straight")
    assert Path("outputs/mine/labels.csv").read_text() == Path("straight/labels.csv").read_text()

    Path("lab").rename("lab=2")
    (refusal,) = afresh(*PREDICT).stderr.splitlines()
    assert "No module named" in refusal
    assert "--config-dir" in refusal
    assert afresh(*PREDICT, "--config-dir", "lab=2").returncode == 0
    truth = np.mean(1 / np.load("cells.npz")["structures"].mean(axis=2), axis=1)
    assert np.corrcoef(pd.read_csv("predictions.csv")["mean"], truth)[0, 1] > 0.8


def test_a_users_sampler_in_a_sweep_takes_its_options(fewsim):
    fewsim(*RUN, "-m", "sampler.power=0,40", "logger=csv", "dir=sweep")
    picks = [pd.read_csv(path).id.tolist() for path in Path("sweep").glob("*/labels.csv")]
    assert picks[0][:10] == picks[1][:10]
    assert picks[0][10:] != picks[1][10:]


def test_a_file_that_fewsims_own_hides_is_pointed_out():
    Path("lab/sampler/lottery.yaml").rename("lab/sampler/random.yaml")
    run = [word.replace("=lottery", "=random") for word in RUN]
    assert "lab/sampler/random.yaml is ignored" in afresh(*run, "logger=csv").stderr
