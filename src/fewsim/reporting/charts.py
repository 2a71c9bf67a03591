"""What all figures share: their style, their panels, and how a mean over seeds is drawn."""

import math
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fewsim.arrays import Floats
from fewsim.reporting.statistics import standard_error
from fewsim.reporting.studies import Series

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a user's $ is text
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "figure.dpi": 200,
}
GUIDE: dict[str, Any] = {"color": "#333333", "linestyle": ":", "linewidth": 1}
MARKED_POINTS = 15
"""Shorter curves show their points."""


@dataclass(frozen=True)
class Chart:
    """A figure with the name of its files, its heading and its caption."""

    name: str
    title: str
    caption: str
    figure: Figure


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (2.9, 2.9), shared: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels of this size in inches, in rows of at most `columns`."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes: list[Axes] = []
    for position in range(count):
        first = axes[0] if shared and axes else None
        axes.append(figure.add_subplot(rows, columns, position + 1, sharex=first, sharey=first))
    return figure, axes


def draw_mean(axes: Axes, x: Floats, values: Floats, colour: str) -> None:
    """The mean of `values` (seeds, points) in a band of one standard error."""
    mean, error = values.mean(axis=0), standard_error(values)
    marker = "o" if len(x) <= MARKED_POINTS else ""
    axes.plot(x, mean, color=colour, linewidth=1.5, marker=marker, markersize=3)
    axes.fill_between(x, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)


def add_legend(figure: Figure, series: list[Series]) -> None:
    """Name the samplers' colours above the panels."""
    lines = [Line2D([], [], color=each.colour, linewidth=2) for each in series]
    names = [shortened(each.sampler, 60) for each in series]
    fitting = int(figure.get_figwidth() / (0.6 + 0.07 * max(map(len, names))))
    figure.legend(lines, names, loc="outside upper center", ncols=max(1, fitting))


def shortened(text: str, most: int = 28) -> str:
    """A user's name on one line that fits a figure, with its middle left out if need be."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"
