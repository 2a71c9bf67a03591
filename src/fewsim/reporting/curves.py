"""The figures of metrics against the number of labels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from fewsim.campaign.status import metric_name
from fewsim.learning.calibration import LEVEL
from fewsim.reporting.charts import GUIDE, Chart, add_legend, draw_mean, panels, shortened
from fewsim.reporting.runs import ESTIMATE_RATIO
from fewsim.reporting.studies import Series, Study

LOG_RANGE = 5
"""Errors that span this factor get a logarithmic axis."""


class Panel(NamedTuple):
    """A metric with its axis title, a level to mark, and whether its axis may be logarithmic."""

    metric: str
    title: str
    guide: float | None = None
    is_error: bool = False


def learning_charts(study: Study) -> Iterator[Chart]:
    """The curves that the answer is read from."""
    target = shortened(study.target)
    best = Panel("best", study.titled(f"best {target} so far"))
    found = Panel("top10_found", "found of the pool's 10 best")
    caption = f"How the search to {study.goal} {target} advances."
    yield from _chart(study, "search", "Best so far", caption, [best, found])

    optima = [curve[1][0] for run in study.runs if (curve := run.curve("full_data_mae"))]
    mae = Panel("mae", study.titled("test MAE"), float(np.mean(optima)) if optima else None, True)
    mse = Panel("mse", study.titled("test MSE", squared=True), is_error=True)
    caption = f"The error in {target} on the held-out rows."
    if optima:
        caption += " The dotted line is the same model on the whole training split."
    yield from _chart(study, "learning", "Learning curves", caption, [mae, mse])

    if not study.has("mae"):
        estimates = [
            Panel(
                metric_name("estimated_mae", name, study.targets),
                study.titled(f"estimated MAE of {shortened(name)}", target=name),
                is_error=True,
            )
            for name in study.targets
        ]
        caption = "There is no test set: this is the model's estimate from the labels paid for."
        yield from _chart(study, "estimate", "Estimated error", caption, estimates)


def calibration_charts(study: Study) -> Iterator[Chart]:
    """Whether the intervals and the estimated error hold on the test set."""
    coverage = Panel("coverage", f"share of test rows in their {LEVEL:.0%} interval", LEVEL)
    nonzero = Panel("coverage_nonzero", "the same, of rows whose label is not 0", LEVEL)
    ratio = Panel(ESTIMATE_RATIO, "estimated MAE / test MAE", 1.0)
    caption = (
        "A calibrated model lies on the dotted lines, and one under them is too sure of itself. "
        "The estimate uses no test label."
    )
    yield from _chart(study, "calibration", "Calibration", caption, [coverage, nonzero, ratio])


def diagnostic_charts(study: Study) -> Iterator[Chart]:
    """How the uncertainty ranks errors, and how the labelled rows cover the pool."""
    spearman = Panel("spearman", "Spearman correlation", 0.0)
    caption = "Above zero, the test rows with larger error bars have larger errors."
    yield from _chart(study, "spearman", "Does uncertainty rank the errors?", caption, [spearman])

    if any(map(study.has, ("wasserstein", "entropy", "mean_std"))):
        four = [
            Panel("mae", study.titled("test MAE"), is_error=True),
            Panel("wasserstein", "Wasserstein distance to the pool"),
            Panel("entropy", "entropy of the labelled rows"),
            Panel("mean_std", study.titled("mean uncertainty"), is_error=True),
        ]
        caption = "The mean uncertainty is the model's standard deviation on the unlabelled rows."
        if study.has("wasserstein"):
            caption += " A small Wasserstein distance means that the labels resemble the pool."
        if study.has("entropy"):
            caption += " A large entropy means that they are spread out."
        yield from _chart(study, "diagnostics", "Diagnostics", caption, four)


def _chart(
    study: Study, name: str, title: str, caption: str, wanted: list[Panel]
) -> Iterator[Chart]:
    """One figure of the panels whose metric was measured; none if none was."""
    shown = [panel for panel in wanted if study.has(panel.metric)]
    if not shown:
        return
    figure, all_axes = panels(len(shown), columns=2, size=(4.4, 3.3))
    uneven = False
    for axes in all_axes[1:]:
        axes.sharex(all_axes[0])
    for axes, panel in zip(all_axes, shown, strict=True):
        for series in study.series:
            uneven |= _draw_series(axes, series, panel.metric)
        if panel.guide is not None:
            axes.axhline(panel.guide, **GUIDE)
        axes.set(xlabel="labels", ylabel=panel.title)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        low, high = axes.dataLim.intervaly
        if panel.is_error and 0 < LOG_RANGE * low < high:
            axes.set_yscale("log")
            ticks = (1, 2, 3, 5) if high < 30 * low else (1, 3) if high < 1e4 * low else (1,)
            axes.yaxis.set_major_locator(LogLocator(subs=ticks))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.25)
    add_legend(figure, study.series)
    if any(len(series.runs) > 1 for series in study.series):
        caption += " Means over seeds, in bands of one standard error."
    if uneven:
        caption += " Thin lines are single runs that are shorter or longer than their mean."
    yield Chart(name, title, caption, figure)


def _draw_series(axes: Axes, series: Series, metric: str) -> bool:
    """Draw the mean, and what it leaves out of single runs. True if it leaves anything out."""
    if not (curves := series.curves(metric)):
        return False
    draw_mean(axes, curves.x, curves.values, series.colour)
    uneven = False
    for seed, run in series.runs.items():
        if curve := run.curve(metric):
            x, values = curve
            rest = x >= (curves.x[-1] if seed in curves.seeds else 0)
            if rest.sum() > 1:
                axes.plot(x[rest], values[rest], color=series.colour, linewidth=0.5, alpha=0.7)
                uneven = True
    return uneven
