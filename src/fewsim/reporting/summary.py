"""The answer for each sampler of a study, in numbers and in words."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewsim.reporting.statistics import Estimate, Saving, i_cutoff, label_saving, standard_error
from fewsim.reporting.studies import BASELINE, Series, Study

FINAL_METRICS = (
    "mae",
    "mse",
    "coverage",
    "coverage_nonzero",
    "spearman",
    "estimated_mae",
    "best",
    "top10_found",
)
METRIC_NAMES = {"mae": "test MAE", "mse": "test MSE", "estimated_mae": "estimated MAE"}
PUBLISHED_SAMPLERS = ("random", "uncertainty", "gsx", "gsy", "igs")
PUBLISHED_CUTOFFS = {
    "opv_paper": (131, 45, 48, 142, 44),
    "opv_select_paper": (80, 58, 55, 82, 60),
    "elastic2d_paper": (454, 107, 191, 270, 221),
    "elastic3d_paper": (965, 1042, 1087, 937, 422),
}
"""Table 2 of Liu et al. (2024)."""


@dataclass(frozen=True)
class Outcome:
    """One row of the summary.

    Attributes:
        metric: What the study is judged by.
        seeds: The seeds in the mean curve of that metric.
        n_labels: Where that curve ends.
        final: The mean and the standard error of each metric there.
        saving: Against the baseline, or why there is none.
    """

    study: Study
    series: Series
    metric: str
    seeds: tuple[int, ...]
    n_labels: int
    final: dict[str, tuple[float, float]]
    saving: Saving | str
    full_data_mae: float
    cutoff: Estimate | None

    @classmethod
    def of(cls, study: Study, series: Series, error: str | None = None) -> "Outcome":
        """`error` is mae or mse; by default mse for band gaps, as published, and otherwise mae."""
        error = error or ("mse" if study.target == "gap" else "mae")
        metric = "best" if study.goal else error if study.has(error) else "estimated_mae"
        curves = series.curves(metric)
        seeds = curves.seeds if curves else tuple(series.runs)
        end = curves.x[-1] if curves else min(len(run.labels) for run in series.runs.values())
        final = {}
        for name in FINAL_METRICS:
            each = [series.runs[seed].curve(name) for seed in seeds]
            if values := [np.interp(end, *curve) for curve in each if curve]:
                final[name] = float(np.mean(values)), float(standard_error(np.array(values)))
        saving = _saving(study, series, metric)
        return cls(study, series, metric, seeds, int(end), final, saving, *_cutoff(series))

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES.get(self.metric, f"best {self.study.target}")

    @property
    def metric_title(self) -> str:
        return self.study.titled(self.metric_name, squared=self.metric == "mse")

    @property
    def seeds_text(self) -> str:
        counted, started = len(self.seeds), len(self.series.runs)
        return str(counted) if counted == started else f"{counted} of {started}"

    @property
    def final_text(self) -> str:
        mean, error = self.final.get(self.metric, (math.nan, math.nan))
        if math.isnan(mean):
            return "not measured yet"
        if not error > 1e-6 * abs(mean):
            return number(mean)
        decimals = max(0, 1 - math.floor(math.log10(error)))
        return f"{mean:.{decimals}f} ± {error:.{decimals}f}"

    @property
    def verdict(self) -> str:
        """A saving is claimed only if its whole interval lies above 1."""
        if isinstance(self.saving, str):
            return self.saving
        if not self.saving.reached:
            return "not reached"
        if self.saving.seeds == 1:
            return "one seed"
        _, low, high = self.saving.factor
        return "saves labels" if low > 1 else "costs labels" if high < 1 else "within noise"

    @property
    def saving_text(self) -> str:
        if isinstance(self.saving, str) or not self.saving.reached:
            return self.verdict
        value, low, high = self.saving.factor
        interval = "" if math.isnan(low) else f" ({low:.2f} to {high:.2f})"
        return f"{value:.2f}×{interval}, {self.verdict}"

    @property
    def sentence(self) -> str | None:
        """The comparison with the baseline, if there is one."""
        saving, sampler = self.saving, self.series.sampler
        if isinstance(saving, str):
            return None
        if not saving.reached:
            return f"{sampler} has not reached the {self.metric_name} that {BASELINE} ends with."
        value, low, high = saving.factor
        counts = (
            f"{saving.labels:.0f} labels for a {self.metric_name} of "
            f"{number(_sign(self.study) * saving.error)}, where {BASELINE} needs "
            f"{saving.baseline_labels:.0f}"
        )
        if saving.seeds == 1:
            return f"{sampler} needs {counts}. One seed is too few to claim a saving."
        interval = f"95% interval {low:.2f} to {high:.2f}, {saving.seeds} paired seeds"
        if low > 1:
            lead = f"{value:.1f} times fewer labels than {BASELINE} ({interval})"
            return f"{sampler} needs {lead}: {counts}."
        doubt = "so it costs labels" if high < 1 else "which noise could explain"
        return f"{sampler} needs {counts}: a factor of {value:.2f} ({interval}), {doubt}."

    @property
    def cutoff_text(self) -> str:
        if self.cutoff is None:
            return "not measured"
        value, low, high = ("not reached" if math.isinf(s) else f"{s:.0f}" for s in self.cutoff)
        if math.isinf(self.cutoff.value):
            return f"not reached by {self.n_labels} labels"
        return (
            f"{value} (one seed)" if math.isnan(self.cutoff.low) else f"{value} ({low} to {high})"
        )

    @property
    def published_cutoff(self) -> int | None:
        steps = PUBLISHED_CUTOFFS.get(self.study.experiment, ())
        return dict(zip(PUBLISHED_SAMPLERS, steps, strict=False)).get(self.series.sampler)

    def record(self) -> dict[str, Any]:
        """The row of `summary.csv`."""
        row: dict[str, Any] = {
            "experiment": self.study.experiment,
            "model": self.study.model,
            "sampler": self.series.sampler,
            "seeds": len(self.seeds),
            "n_labels": self.n_labels,
        }
        for name in FINAL_METRICS:
            row[name], row[f"{name}_se"] = self.final.get(name, (None, None))
        names = ("saving", "saving_low", "saving_high", "labels_needed", "random_labels_needed")
        row |= dict.fromkeys([*names, "paired_seeds"])
        if isinstance(saving := self.saving, Saving):
            row["paired_seeds"] = saving.seeds
            if saving.reached:
                values = (*saving.factor, saving.labels, saving.baseline_labels)
                row |= zip(names, values, strict=True)
        row |= {"saving_metric": self.metric, "verdict": self.verdict}
        row["full_data_mae"] = self.full_data_mae
        steps = [int(s) if math.isfinite(s) else s for s in self.cutoff or [math.nan] * 3]
        row |= zip(("i_cutoff", "i_cutoff_low", "i_cutoff_high"), steps, strict=True)
        return row | {"i_cutoff_published": self.published_cutoff, "study": self.study.name}


def number(value: float, digits: int = 4) -> str:
    """With this many significant digits, and no exponent for everyday sizes."""
    return f"{float(f'{value:.{digits}g}'):.12g}"


def _sign(study: Study) -> int:
    return -1 if study.goal == "maximize" else 1


def _saving(study: Study, series: Series, metric: str) -> Saving | str:
    baseline = study.series[0]
    if series.sampler == BASELINE:
        return "baseline"
    if baseline.sampler != BASELINE:
        return f"no {BASELINE} run"
    if metric == "estimated_mae":
        return "no test set"
    shared = series.runs.keys() & baseline.runs.keys()
    ours, theirs = (each.curves(metric, seeds=shared) for each in (series, baseline))
    if not (ours and theirs and (seeds := sorted({*ours.seeds} & {*theirs.seeds}))):
        return "no paired seed"
    # The baseline gets no more labels than the sampler had, which may be unfinished.
    points = int(np.searchsorted(theirs.x, ours.x[-1], side="right"))
    if points < 2:
        return "too few rounds"
    errors, baseline_errors = (_sign(study) * each.of_seeds(seeds) for each in (ours, theirs))
    return label_saving(ours.x, errors, baseline_errors[:, :points], theirs.x[:points])


def _cutoff(series: Series) -> tuple[float, Estimate | None]:
    optima = {s: c[1][0] for s, run in series.runs.items() if (c := run.curve("full_data_mae"))}
    if not (curves := series.curves("mae", over="round", seeds=optima)):
        return math.nan, None
    full_data = np.array([optima[seed] for seed in curves.seeds])
    return float(full_data.mean()), i_cutoff(curves.values, full_data)
