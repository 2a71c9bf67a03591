"""Every option of every config group, whenever it was added."""

import dataclasses

import hydra
import pytest
import yaml

from fewsim.cli.config import build
from fewsim.cli.help import CONF
from fewsim.learning import contracts
from fewsim.learning.schedule import Schedule

CONTRACTS = {
    "generator": contracts.Generator,
    "features": contracts.Featuriser,
    "oracle": contracts.Oracle,
    "model": contracts.Surrogate,
    "sampler": contracts.Sampler,
    "logger": contracts.Logger,
}
REQUIRED = {
    "oracle=command": ["oracle.command='simulate {input}'"],
    "sampler=expected_improvement": ["goal=maximize"],
}
OPTIONS = [f"{path.parent.name}={path.stem}" for path in sorted(CONF.glob("*/[!_]*.yaml"))]


@pytest.mark.parametrize("option", OPTIONS)
def test_an_option_composes_and_instantiates(compose, option):
    config = compose(option, *REQUIRED.get(option, []), "dir=unused")
    for group, contract in CONTRACTS.items():
        if config[group] is not None:
            assert isinstance(build(config[group]), contract)
    Schedule(**{field.name: config[field.name] for field in dataclasses.fields(Schedule)})
    if option.startswith("experiment="):
        assert config["target"]
        assert config["dataset"]["published"] or (config["generator"] and config["oracle"])


@pytest.mark.parametrize("path", sorted(CONF.glob("hydra/launcher/*.yaml")), ids=lambda p: p.stem)
def test_a_launcher_composes_and_instantiates(fewsim, path):
    shown = fewsim("run", f"launcher={path.stem}", "--cfg", "hydra", "--package", "hydra.launcher")
    options = yaml.safe_load(shown)
    launcher = hydra.utils.get_class(options.pop("_target_"))(**options)
    assert isinstance(launcher, hydra.plugins.launcher.Launcher)
