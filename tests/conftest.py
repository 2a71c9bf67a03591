import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWSIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def reference():
    """`reference(name)` is the path of a reference file; without FEWSIM_DATA the test skips."""

    def path(name):
        if not os.environ.get("FEWSIM_DATA"):
            pytest.skip(f"needs {name}: set FEWSIM_DATA to the folder of reference data")
        return Path(os.environ["FEWSIM_DATA"]) / name

    return path


@pytest.fixture
def fewsim(capsys, monkeypatch, tmp_path):
    """`fewsim("run", "seed=1")` runs a command in this process, in tmp_path; returns its output.

    A refusal raises SystemExit with the message.
    """
    from fewsim.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")

    def command(*arguments):
        monkeypatch.setattr("sys.argv", ["fewsim", *map(str, arguments)])
        capsys.readouterr()
        main()
        return capsys.readouterr().out

    yield command
    # As the end of a real command would, or later subprocesses share this process's W&B service.
    if wandb := sys.modules.get("wandb"):
        wandb.teardown()


@pytest.fixture(scope="session")
def compose():
    """`compose("model=gp")` is the resolved config of `fewsim run` with these overrides."""
    import hydra

    from fewsim.cli.config import plain
    from fewsim.cli.help import CONF

    def config(*overrides):
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            return plain(hydra.compose("run", list(overrides)))

    return config


@pytest.fixture
def table(tmp_path):
    """A CSV file of 80 rows: id, three features and a smooth target y."""
    x = np.random.default_rng(0).uniform(-1, 1, (80, 3))
    y = 10 + np.sin(3 * x[:, 0]) + x[:, 1] ** 2
    lines = [f"s{i},{','.join(map(str, row))}" for i, row in enumerate(np.c_[x, y].tolist())]
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["id,a,b,c,y", *lines, ""]))
    return path
