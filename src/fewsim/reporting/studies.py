"""A series, whose runs are averaged, and a study, whose series are compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fewsim.reporting.runs import Run
from fewsim.reporting.statistics import Curves

BASELINE = "random"
UNITS = {"gap": "%", "c11": "GPa", "jsc": "A/m²", "jsc_matched": "A/m²"}
SQUARED_UNITS = {"%": "%²", "GPa": "GPa²", "A/m²": "A²/m⁴"}


@dataclass(frozen=True)
class Series:
    """The runs of one sampler in a study, by seed, and the shorter ones that repeat a seed."""

    sampler: str
    colour: str
    runs: dict[int, Run]
    repeats: list[Run]

    def curves(
        self, metric: str, over: str = "n_labels", seeds: Iterable[int] | None = None
    ) -> Curves | None:
        """The runs (of these seeds) that measured this metric, aligned; None if none did."""
        seeds = self.runs if seeds is None else seeds
        each = {seed: curve for seed in seeds if (curve := self.runs[seed].curve(metric, over))}
        return Curves.aligned(each) if each else None


@dataclass(frozen=True)
class Study:
    """Series that differ in their sampler alone, the baseline first.

    Attributes:
        name: The experiment, with what sets this study apart from its namesakes.
        settings: The flattened config that the runs share.
    """

    name: str
    settings: dict[str, Any]
    series: list[Series]

    @cached_property
    def runs(self) -> list[Run]:
        return [run for series in self.series for run in series.runs.values()]

    @property
    def experiment(self) -> str:
        return self.runs[0].experiment

    @property
    def model(self) -> str | None:
        return self.settings.get("choices.model")

    @property
    def description(self) -> str:
        """The main settings, as far as they are recorded."""
        facts = {
            "Target": ", ".join(self.targets),
            "Goal": self.goal,
            "Model": self.model,
            "Features": self.settings.get("choices.features"),
            "Pool": self.settings.get("data.rows"),
            "Test rows": self.runs[0].config.get("data.test_rows"),
            "First batch": self.settings.get("initial"),
            "Labels a round": self.settings.get("batch"),
        }
        return " · ".join(f"{name}: {value}" for name, value in facts.items() if value is not None)

    @property
    def targets(self) -> list[str]:
        return self.runs[0].targets

    @property
    def target(self) -> str:
        """The first, which all figures but the estimated error are about."""
        return self.targets[0]

    @property
    def goal(self) -> str | None:
        return self.settings.get("goal")

    @property
    def short_of_budget(self) -> int:
        """The number of runs with fewer labels than their budget."""
        return sum(len(run.labels) < run.config.get("budget", 0) for run in self.runs)

    def has(self, metric: str) -> bool:
        """Whether any run measured this metric."""
        return any(run.curve(metric) for run in self.runs)

    def titled(self, quantity: str, squared: bool = False, target: str | None = None) -> str:
        """An axis title, with the target's unit if that is known."""
        unit = UNITS.get(target or self.target)
        return f"{quantity} ({SQUARED_UNITS[unit] if squared else unit})" if unit else quantity


def shown_value(settings: dict[str, Any], key: str) -> str:
    """A setting as text; checksums are cut short."""
    text = str(settings.get(key, "null"))
    return text[:12] if key.startswith("data.checksums") else text
