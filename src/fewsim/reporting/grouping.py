"""Which runs may be averaged (a series) and which may be compared (a study), and their names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import Any

from fewsim.campaign.folder import OPERATING_KEYS
from fewsim.reporting.runs import Run
from fewsim.reporting.studies import BASELINE, Series, Study, shown_value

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

_NO_SETTING = re.compile(
    rf"{OPERATING_KEYS}|(seed|diagnostics|data\.(target_std|test_rows))(\..*)?"
    r"|(dataset\.)?(structures|table|labels)"
)
"""Keys that follow from the seed, or change no pick. Checksums stand in for the paths."""
_SAMPLER = re.compile(r"(choices\.)?sampler(\..*)?")


def group_runs(runs: Sequence[Run], problems: list[str]) -> list[Study]:
    """The studies of these runs. Of runs that repeat a seed, the longest is kept."""
    samplers = _sampler_names(runs)
    others = sorted(set(samplers.values()) - COLOURS.keys())
    colours = COLOURS | dict(zip(others, cycle(OTHER_COLOURS), strict=False))
    groups = _grouped(runs, _settings)
    settings = [_settings(group[0]) for group in groups]
    names = _distinct_names([group[0].experiment for group in groups], settings)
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
