"""Feature selection by a random forest, around any model of a table."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from fewsim.arrays import Array, Floats, Rows, State
from fewsim.errors import InputError
from fewsim.learning.contracts import Labels, Surrogate
from fewsim.learning.posterior import Posterior
from fewsim.options import number, whole_number


@dataclass
class ForestSelection(Surrogate):
    """Fits `model` on the features that a random forest ranks highest on the labelled rows.

    Attributes:
        model: An unfitted model. It starts afresh whenever the selection changes.
        every: Select again after this many further labels.
        importance: Features are kept until their importances sum past this.
        trees: The size of the forest.
        forest_seed: Its random state.
    """

    model: Surrogate
    every: int = 10
    importance: float = 0.98
    trees: int = 100
    forest_seed: int = 99

    def __post_init__(self) -> None:
        self.every = whole_number("model.every", self.every, least=1)
        self.trees = whole_number("model.trees", self.trees, least=1)
        number("model.importance", self.importance, above=0, most=1)
        self._selected: Rows = np.empty(0, dtype=np.intp)
        self._selected_at = -self.every
        self._pool: Array | None = None

    @property
    def wants_hidden_labels(self) -> bool:
        return self.model.wants_hidden_labels

    def reveal(self, target: Floats) -> None:
        self.model.reveal(target)

    def check(self, inputs: Array) -> None:
        if inputs.ndim != 2:
            raise InputError("feature selection needs a table of features; choose features=…")
        self.model.check(inputs)

    def fit(self, inputs: Array, labels: Labels, rng: np.random.Generator) -> None:
        selected = self._selected
        if len(labels) >= self._selected_at + self.every:
            self.check(inputs)
            selected, self._selected_at = self._select(inputs[labels.rows], labels), len(labels)
        if inputs is not self._pool or not np.array_equal(selected, self._selected):
            self._adopt(inputs, selected)
        self._fitted.fit(self._narrow_pool, labels, rng)

    def posterior(self, inputs: Array) -> Posterior:
        narrow = self._narrow_pool if inputs is self._pool else inputs[:, self._selected]
        return self._fitted.posterior(narrow)

    def choices(self, columns: Sequence[str]) -> Mapping[str, float]:
        return {f"selected:{name}": int(i in self._selected) for i, name in enumerate(columns)}

    def state(self) -> State:
        selection = {"selected": self._selected, "selected_at": np.array([self._selected_at])}
        return self._fitted.state() | selection

    def restore(self, inputs: Array, labels: Labels, state: State) -> None:
        inner = dict(state)
        self._selected_at = inner.pop("selected_at").item()
        self._adopt(inputs, inner.pop("selected"))
        self._fitted.restore(self._narrow_pool, labels, inner)

    def _adopt(self, inputs: Array, selected: Rows) -> None:
        self._pool, self._selected = inputs, selected
        self._narrow_pool = np.ascontiguousarray(inputs[:, selected])
        self._fitted = deepcopy(self.model)

    def _select(self, labelled: Array, labels: Labels) -> Rows:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(self.trees, random_state=self.forest_seed)
        # The trees work in single precision and pass over gaps under 1e-7, whatever the units.
        forest.fit(_standardised(labelled), _standardised(labels.target))
        importances = forest.feature_importances_
        ranked = np.argsort(-importances, kind="stable")
        kept = np.searchsorted(np.cumsum(importances[ranked]), self.importance, side="right") + 1
        return np.sort(ranked[:kept])


def _standardised(values: Array) -> Floats:
    deviation = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(deviation > 0, deviation, 1)
