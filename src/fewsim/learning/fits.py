"""A model that is kept fitted to the current labels, the same way after any restart."""

from contextlib import suppress
from copy import deepcopy

import numpy as np

from fewsim.arrays import Array
from fewsim.campaign.folder import RunFolder, StoredFit
from fewsim.learning.contracts import Labels, Surrogate
from fewsim.learning.posterior import Posterior

CHECKPOINT = "checkpoint"
"""The slot of the fit that chose the last batch. Every new fit starts from it."""
LATEST = "latest"
"""The slot of the last fit that chose nothing. It saves time and influences no later fit."""
_FIT_STREAM = 0


class Fits:
    """Fits a model when the labels have changed, and takes a stored fit when there is one."""

    def __init__(
        self, model: Surrogate, inputs: Array, folder: RunFolder, target: str, seed: int
    ) -> None:
        self._unfitted, self._inputs, self._folder = model, inputs, folder
        self._target, self._seed = target, seed
        self._model = model
        self._labels: Labels | None = None
        self._posterior: Posterior | None = None
        self._slots: set[str] = set()
        """The slots that hold the present fit."""

    def model(self, labels: Labels) -> Surrogate:
        """The model fitted to these labels."""
        if self._is_fitted_to(labels):
            return self._model
        self._posterior = None
        if CHECKPOINT not in self._slots:
            latest = self._folder.read_fit(self._target, LATEST)
            self._load(LATEST if latest and latest.labels.same_as(labels) else CHECKPOINT)
        if not self._is_fitted_to(labels):
            self._labels, self._slots = None, set()
            rng = np.random.default_rng([self._seed, _FIT_STREAM, len(labels)])
            self._model.fit(self._inputs, labels, rng)
            self._labels = labels
        return self._model

    def posterior(self, labels: Labels) -> Posterior:
        """Its posterior over the whole pool."""
        model = self.model(labels)
        self._posterior = self._posterior or model.posterior(self._inputs)
        return self._posterior

    def checkpoint(self) -> None:
        """Store the present fit as the one that later fits start from."""
        self._store(CHECKPOINT)

    def keep(self) -> None:
        """Store the present fit to spare the next command a refit, where the folder allows."""
        if not self._slots:
            with suppress(OSError):
                self._store(LATEST)

    def _is_fitted_to(self, labels: Labels) -> bool:
        return self._labels is not None and self._labels.same_as(labels)

    def _load(self, slot: str) -> None:
        self._model, self._labels, self._slots = deepcopy(self._unfitted), None, set()
        if stored := self._folder.read_fit(self._target, slot):
            self._model.restore(self._inputs, stored.labels, stored.state)
            self._labels, self._slots = stored.labels, {slot}

    def _store(self, slot: str) -> None:
        if self._labels is not None and slot not in self._slots:
            self._folder.write_fit(self._target, slot, StoredFit(self._labels, self._model.state()))
            self._slots.add(slot)
