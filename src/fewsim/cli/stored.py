"""The learners of any run folder, rebuilt from its config, and their predictions."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from fewsim.arrays import Array
from fewsim.campaign.folder import RunFolder
from fewsim.campaign.outside import outside_pool
from fewsim.campaign.status import targets_of
from fewsim.cli.config import build, on_device
from fewsim.cli.extensions import make_importable
from fewsim.cli.sources import Data, given_pool
from fewsim.errors import InputError, some_of
from fewsim.files.sheets import column_key
from fewsim.learning.contracts import Featuriser
from fewsim.learning.learner import Learner
from fewsim.learning.pool import Pool
from fewsim.samplers.ranking import Random

log = logging.getLogger(__name__)


def stored_learner(folder: RunFolder, device: str, asks: bool = True) -> Learner:
    """The first target's learner, with the others' as its partners."""
    config, stored = on_device(folder.read_config(), device), folder.read_inputs()
    make_importable(config)
    sampler = build(config["sampler"]) if asks else Random()
    shared = config["seed"], stored.candidates, config.get("initial", 1)
    first, *others = (
        Learner(stored.inputs, build(config["model"]), sampler, folder, target, *shared)
        for target in targets_of(config)
    )
    first.partners = others
    return first


def fitted_featuriser(folder: RunFolder, config: Mapping[str, Any]) -> Featuriser:
    """The folder's featuriser, with what it learned from the pool."""
    make_importable(config)
    featuriser: Featuriser = build(config["features"])
    featuriser.state = folder.read_featuriser_state()
    return featuriser


def predictions(
    learner: Learner, structures: Data, table: Data, target: str | None
) -> dict[str, Array]:
    """Columns `id, mean, std, lower, upper, outside`; with neither input, for the pool itself.

    Of several targets, each has its four columns, as in `gap_mean`, unless `target` names one.
    """
    members = [m for m in learner.team if not target or column_key(m.target) == column_key(target)]
    if not members:
        names = some_of([member.target for member in learner.team], 25)
        raise InputError(f"{learner.folder.path} has no target {target!r}; choose from {names}")
    inputs, outside = None, np.zeros(len(learner.inputs), dtype=bool)
    if structures is not None or table is not None:
        inputs = _inputs(learner, structures, table)
    ids = (learner.inputs if inputs is None else inputs).ids
    columns: dict[str, Array] = {"id": np.array(ids, dtype=object)}
    for member in [member for member in members if member.labels()] or members:
        prefix = f"{member.target}_" if len(members) > 1 else ""
        columns |= {prefix + name: values for name, values in vars(member.predict(inputs)).items()}
        member.fits.keep()
    if inputs is not None and (outside := outside_pool(learner.inputs.values, inputs.values)).any():
        log.warning(
            "%d of %d rows lie outside the pool, where the intervals may not hold: %s",
            *(outside.sum(), len(outside), some_of(columns["id"][outside].tolist())),
        )
    return columns | {"outside": outside.astype(int)}


def _inputs(learner: Learner, structures: Data, table: Data) -> Pool:
    config, wanted = learner.folder.read_config(), learner.inputs.columns
    featuriser = fitted_featuriser(learner.folder, config)
    given_columns = config["data"].get("columns")
    needed = (
        wanted if not given_columns or set(wanted or ()) <= set(given_columns) else given_columns
    )
    pool, _ = given_pool(structures, table, columns=needed)
    if pool.columns is not None and pool.columns == wanted and not given_columns:
        return pool  # the features themselves
    inputs = featuriser.transform(pool)
    if (inputs.columns is None) != (wanted is None):
        kind = "structures=PATH" if wanted is None else "table=FILE"
        raise InputError(f"the model in {learner.folder.path} needs {kind}")
    return inputs if wanted is None else inputs.select(wanted)
