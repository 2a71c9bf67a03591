from dataclasses import fields
from pathlib import Path

import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf

CONF = Path(__file__).parents[3] / "conf"


@pytest.mark.parametrize(
    "name", ["generator/cahn_hilliard", "oracle/drift_diffusion", "oracle/exciton"]
)
def test_a_config_lists_every_option_with_its_default(name):
    config = OmegaConf.create(
        {"device": "auto", "step": OmegaConf.load(CONF / f"{name}.yaml")}
    ).step
    step = instantiate(config, _convert_="all")
    assert set(config) == {"_target_", *(option.name for option in fields(step))}
    assert repr(step) == repr(type(step)())
