"""The features, model and sampler that suit a pool."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import hydra
import numpy as np
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from fewsim.arrays import blocks
from fewsim.cli.help import CONF
from fewsim.errors import InputError
from fewsim.learning.pool import Pool

GROUPS = ("features", "model", "sampler")
MOST_PHASES = 8

log = logging.getLogger(__name__)


class Choice(NamedTuple):
    """For data of one kind, where every target's name matches the pattern."""

    kind: str
    target: str
    features: str
    model: str
    symmetry: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


_PLAIN_CNN = ("model.augmentation=null", "model.scale_target=true", "model.last_layer=exact")
_BANDS = r".*(gap|band\d).*"
CHOICES = (
    Choice("table", ".*", "raw", "gp"),
    Choice("real-valued cells", _BANDS, "fourier", "fourier_net", ("turns", "shifts")),
    Choice("real-valued cells", ".*", "fourier", "fourier_net"),
    Choice("two phases", r"(j[\W_]?sc|voc|pce|.*current).*", "descriptors", "gp", ("sides",)),
    Choice("two phases", r"c_?11\b.*", "spectral", "gp", ("sides", "flip", "shifts")),
    Choice("two phases", ".*", "two_point", "gp"),
    Choice("several phases", ".*", "two_point", "gp"),
    Choice("grey images", ".*", "raw", "cnn_paper", options=_PLAIN_CNN),
)
"""The first that fits is taken."""


def choose(
    pool: Pool,
    targets: Sequence[str],
    options: Sequence[str],
    goal: str | None,
    config_dir: Path | str | None = None,
) -> dict[str, Any]:
    """A config's `choices`, GROUPS and `symmetry`. Hydra overrides in `options` come first."""
    kind, phases = _kind(pool, targets)
    given = dict(option.partition("=")[::2] for option in options)
    fitting = (c for c in CHOICES if c.kind == kind and _all_match(c.target, targets))
    choice = next(fitting, Choice(kind, "", "", ""))
    reads_structures = given.get("model", "").startswith("cnn")
    features = given.get("features") or ("raw" if reads_structures else choice.features)
    if not features:
        raise InputError(
            f"no features are built in for {kind}; turn them into phases numbered from 0, give "
            "your own features=…, or give a table=FILE of features"
        )
    is_usual = features == choice.features
    usual_model = "fourier_net" if features == "fourier" else "gp"
    model = given.get("model") or (choice.model if is_usual else usual_model)
    overrides = [f"features={features}", f"model={model}", f"goal={goal or 'null'}"]
    overrides += choice.options if is_usual and "model" not in given else []
    overrides += [f"features.n_phases={phases}"] * (features == "two_point" and phases > 2)
    sampler = "expected_improvement" if goal else "variance_reduction"
    choices = {"features": features, "model": model, "sampler": given.get("sampler", sampler)}
    config = _compose([*overrides, f"sampler={sampler}", *options], config_dir)
    log.info("Chosen for %s: %s", kind, " ".join(f"{k}={v}" for k, v in choices.items()))
    return {"choices": choices, **config, "symmetry": list(choice.symmetry)}


def _all_match(pattern: str, targets: Sequence[str]) -> bool:
    return all(re.fullmatch(pattern, target, re.IGNORECASE | re.DOTALL) for target in targets)


def _kind(pool: Pool, targets: Sequence[str]) -> tuple[str, int]:
    """The kind of data, and its number of phases or 0."""
    if pool.columns is not None:
        return "table", 0
    values, grid = pool.values, pool.values.shape[1:]
    low, high = values.min(), values.max()
    is_cell = low > 0 and len(grid) == 2 and grid[0] == grid[1]
    if is_cell and _all_match(_BANDS, targets):
        return "real-valued cells", 0
    is_real = values.dtype.kind == "f"
    if (
        0 <= low <= 1
        and high < MOST_PHASES
        and not (is_real and any(np.any(b % 1) for b in blocks(values)))
    ):
        return ("two phases", 2) if high <= 1 else ("several phases", int(high) + 1)
    if is_cell and is_real:
        return "real-valued cells", 0
    return "grey images" if len(grid) == 2 else "grey volumes", 0


def _compose(overrides: Sequence[str], config_dir: Path | str | None) -> dict[str, Any]:
    """GROUPS of conf/init.yaml, also from within any Hydra program."""
    if config_dir:
        overrides = [*overrides, f"hydra.searchpath=['file://{Path(config_dir).absolute()}']"]
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(CONF), "fewsim", version_base="1.3"):
            config = hydra.compose("init", list(overrides))
    finally:
        GlobalHydra.instance().hydra = outer
    chosen = (group for group in GROUPS if config[group] is not None)
    return {group: OmegaConf.to_container(config[group], resolve=True) for group in chosen}
