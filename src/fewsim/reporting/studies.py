"""Which runs may be averaged (a series) and which may be compared (a study)."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from fewsim.campaign.folder import OPERATING_KEYS
from fewsim.reporting.runs import Run
from fewsim.reporting.statistics import Curves

BASELINE = "random"
COLOURS = {
    BASELINE: "#666666",
    "uncertainty": "#0072b2",
    "gsx": "#009e73",
    "gsy": "#e69f00",
    "igs": "#d55e00",
    "true_error": "#000000",
    "maxdet": "#cc79a7",
    "lcmd": "#56b4e9",
    "variance_reduction": "#5d3a9b",
    "expected_improvement": "#b2182b",
}
OTHER_COLOURS = ("#8c564b", "#17becf", "#999933", "#e7298a", "#117733", "#332288", "#ee8866")
UNITS = {"gap": "%", "c11": "GPa", "jsc": "A/m²", "jsc_matched": "A/m²"}
SQUARED_UNITS = {"%": "%²", "GPa": "GPa²", "A/m²": "A²/m⁴"}

_NO_SETTING = re.compile(
    rf"{OPERATING_KEYS}|(seed|diagnostics|data\.(target_std|test_rows))(\..*)?"
    r"|(dataset\.)?(structures|table|labels)"
)
"""Keys that follow from the seed, or change no pick. Checksums stand in for the paths."""
_SAMPLER = re.compile(r"(choices\.)?sampler(\..*)?")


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

    @property
    def runs(self) -> list[Run]:
        return [run for series in self.series for run in series.runs.values()]

    @property
    def experiment(self) -> str:
        return _experiment_name(self.runs[0])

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


def group_runs(runs: Sequence[Run], problems: list[str]) -> list[Study]:
    """The studies of these runs. Of runs that repeat a seed, the longest is kept."""
    samplers = _sampler_names(runs)
    others = sorted(set(samplers.values()) - COLOURS.keys())
    colours = COLOURS | dict(zip(others, cycle(OTHER_COLOURS), strict=False))
    groups = _grouped(runs, _settings)
    settings = [_settings(group[0]) for group in groups]
    names = _distinct_names([_experiment_name(group[0]) for group in groups], settings)
    studies = []
    for name, shared, group in zip(names, settings, groups, strict=True):
        series: dict[str, Series] = {}
        for run in sorted(group, key=lambda run: (run.seed, -len(run.labels))):
            sampler = samplers[run]
            ours = series.setdefault(sampler, Series(sampler, colours[sampler], {}, []))
            if (longest := ours.runs.setdefault(run.seed, run)) is not run:
                ours.repeats.append(run)
                problems.append(f"{run.name} repeats {longest.name} and is not counted again")
        studies.append(Study(name, shared, [series[s] for s in colours if s in series]))
    return sorted(studies, key=lambda study: study.name)


def _experiment_name(run: Run) -> str:
    """The experiment, or else the dataset; the target for the user's own data."""
    name = run.config.get("choices.experiment") or run.config.get("choices.dataset", "files")
    return ", ".join(run.targets) if name in ("files", "campaign") else str(name)


def _sampler_names(runs: Sequence[Run]) -> dict[Run, str]:
    """Each run's sampler, with the options in which it differs from its namesakes.

    A run whose config names no sampler goes by its folder, and so is averaged with no other.
    """

    def options(run: Run) -> dict[str, Any]:
        named = {key: value for key, value in run.config.items() if _SAMPLER.fullmatch(key)}
        named = {key: value for key, value in named.items() if not _NO_SETTING.fullmatch(key)}
        return named or {"sampler": run.name}

    groups = _grouped(runs, options)
    settings = [options(group[0]) for group in groups]
    keys = ("choices.sampler", "sampler", "sampler._target_")
    plain = [str(next((each[key] for key in keys if key in each), "sampler")) for each in settings]
    names = _distinct_names(plain, settings)
    return {run: name for name, group in zip(names, groups, strict=True) for run in group}


def _settings(run: Run) -> dict[str, Any]:
    settings = {"target": run.targets[0]} | run.config
    if "targets" in settings and "data.checksums.pool" not in settings:
        settings["data.folder"] = run.name  # nothing shows that two campaigns share their pool
    return {
        key: value
        for key, value in settings.items()
        if not (_NO_SETTING.fullmatch(key) or _SAMPLER.fullmatch(key))
    }


def _grouped(runs: Iterable[Run], settings: Callable[[Run], dict[str, Any]]) -> list[list[Run]]:
    groups: list[tuple[dict[str, Any], list[Run]]] = []
    for run in runs:
        ours = settings(run)
        if group := next((group for theirs, group in groups if theirs == ours), None):
            group.append(run)
        else:
            groups.append((ours, [run]))
    return [group for _, group in groups]


def _distinct_names(names: list[str], settings: list[dict[str, Any]]) -> list[str]:
    """The names, each followed by the few settings that tell it from its namesakes."""
    counts = Counter(names)
    distinct = list(names)
    for name in (name for name in counts if counts[name] > 1):
        positions = [at for at, other in enumerate(names) if other == name]
        keys = _telling_keys([settings[at] for at in positions])
        for at in positions:
            shown = (f"{k.removeprefix('choices.')}={shown_value(settings[at], k)}" for k in keys)
            distinct[at] = f"{name} ({', '.join(shown)})"
    return distinct


def _telling_keys(settings: list[dict[str, Any]]) -> list[str]:
    """The keys that differ, less those that follow from a chosen group or from other data."""
    keys = dict.fromkeys(key for each in settings for key in each)
    chosen = [key for key in keys if key.startswith("choices.")]
    given = [key for key in keys if not key.startswith(("choices.", "data."))]
    telling: list[str] = []

    def kinds(keys: list[str]) -> int:
        return len({repr([each.get(key) for key in keys]) for each in settings})

    for key in chosen:
        telling += [key] * (kinds([key]) > 1)
    groups = [*telling]
    telling += [key for key in given if kinds([*groups, key]) > kinds(groups)]
    for key in keys:
        telling += [key] * (kinds([*telling, key]) > kinds(telling))
    return telling


def shown_value(settings: dict[str, Any], key: str) -> str:
    """A setting as text; checksums are cut short."""
    text = str(settings.get(key, "null"))
    return text[:12] if key.startswith("data.checksums") else text
