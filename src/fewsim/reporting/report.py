"""Writes the report on a folder of runs: two tables, the figures and the page."""

import base64
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style
import numpy as np

from fewsim.files.atomic import atomic_path
from fewsim.files.writers import write_csv
from fewsim.options import choice
from fewsim.parallel import parallel_map
from fewsim.reporting.charts import STYLE, Chart
from fewsim.reporting.curves import calibration_charts, diagnostic_charts, learning_charts
from fewsim.reporting.grouping import group_runs
from fewsim.reporting.pictures import structure_charts
from fewsim.reporting.runs import Run, find_runs
from fewsim.reporting.scatter import feature_charts, pick_charts, prediction_charts
from fewsim.reporting.studies import Study, shown_value
from fewsim.reporting.summary import Outcome, number

CHARTS = (
    *(learning_charts, calibration_charts, prediction_charts, diagnostic_charts),
    *(pick_charts, feature_charts, structure_charts),
)
WINNERS = 10
PAGE_DPI = 110
"""Screen pixels for an inch of a figure."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Report:
    """The path of the page, and the rows of the summary."""

    page: Path
    outcomes: list[Outcome]


def write_report(root: Path | str, metric: str | None = None) -> Report:
    """Write `root/report/` on every run under `root`.

    Args:
        root: A run folder, or a folder with runs at any depth.
        metric: The error that savings are read from, mae or mse; see `Outcome.of`.
    """
    if metric is not None:
        choice("metric", metric, "mae", "mse")
    root, problems = Path(root), list[str]()
    studies = group_runs(find_runs(root, problems), problems)
    out = root / "report"
    _write_curves(out / "curves.csv", studies)
    for stale in chain(out.glob("study[0-9]*-*.png"), out.glob("study[0-9]*-*.pdf")):
        stale.unlink()
    sections = list(
        parallel_map(partial(_section, out.absolute()), list(enumerate(studies, 1)), "Studies")
    )
    for section, study in zip(sections, studies, strict=True):
        section["study"] = study
        section["outcomes"] = [Outcome.of(study, series, metric) for series in study.series]
        problems += section["problems"]
    outcomes = [outcome for section in sections for outcome in section["outcomes"]]
    records = [outcome.record() for outcome in outcomes]
    write_csv(out / "summary.csv", list(records[0]), (list(row.values()) for row in records))
    problems = list(dict.fromkeys(problems))
    for problem in problems:
        log.warning("%s", problem)
    _write_page(out / "index.html", name=root.resolve().name, sections=sections, problems=problems)
    return Report(out / "index.html", outcomes)


def _section(out: Path, numbered: tuple[int, Study]) -> dict[str, Any]:
    """Write a study's figures; returns them with the rest that is read from its runs' files."""
    position, study = numbered
    with matplotlib.style.context(["default", STYLE]):
        charts = chain.from_iterable(draw(study) for draw in CHARTS)
        figures = [_save(chart, out, f"study{position}") for chart in charts]
    return {
        "figures": figures,
        "winners": _winners(study),
        "settings": {key: shown_value(study.settings, key) for key in study.settings},
        "provenance": _provenance(study.runs),
        "problems": [problem for run in study.runs for problem in run.problems],
    }


def _write_curves(path: Path, studies: Sequence[Study]) -> None:
    runs = [
        (study, series, run)
        for study in studies
        for series in study.series
        for run in (*series.runs.values(), *series.repeats)
    ]
    metrics = list(dict.fromkeys(name for _, _, run in runs for name in run.metrics))
    rows = (
        [*names, *values, study.name, run.name]
        for study, series, run in runs
        for names in [(study.experiment, study.model, series.sampler, run.seed)]
        for values in zip(*(_cells(run, name) for name in metrics), strict=True)
    )
    write_csv(path, ["experiment", "model", "sampler", "seed", *metrics, "study", "run"], rows)


def _cells(run: Run, metric: str) -> list[float]:
    """A metric's column, with counts as whole numbers."""
    values = run.metrics.get(metric, np.full(len(run.metrics["n_labels"]), np.nan))
    return values.astype(int).tolist() if metric in ("n_labels", "round") else values.tolist()


def _save(chart: Chart, out: Path, prefix: str) -> dict[str, Any]:
    """Write a chart as PNG and PDF; returns what the page shows of it."""
    stem = f"{prefix}-{chart.name}"
    if engine := chart.figure.get_layout_engine():
        engine.execute(chart.figure)
    chart.figure.set_layout_engine(None)  # with any engine, even "none", each file is drawn twice
    chart.figure.savefig(out / f"{stem}.png")
    chart.figure.savefig(out / f"{stem}.pdf", metadata={"CreationDate": None})
    return {
        "stem": stem,
        "title": chart.title,
        "caption": chart.caption,
        "width": round(chart.figure.get_figwidth() * PAGE_DPI),
        "png": base64.b64encode((out / f"{stem}.png").read_bytes()).decode(),
    }


def _winners(study: Study) -> list[tuple[str, str, list[int]]]:
    """Of a search: the best ids, their labels, and how many runs of each sampler found them."""
    if not study.goal:
        return []
    labels = {id_: label for run in study.runs for id_, label in run.labels.items()}
    best = sorted(labels, key=labels.__getitem__, reverse=study.goal == "maximize")[:WINNERS]
    return [
        (
            id_,
            number(labels[id_], 6),
            [sum(id_ in run.labels for run in series.runs.values()) for series in study.series],
        )
        for id_ in best
    ]


def _provenance(runs: Sequence[Run]) -> dict[str, str]:
    """Each recorded fact; where the runs differ, its commonest values with their counts."""
    facts: dict[str, Counter[str]] = {}
    for run in runs:
        for key, value in sorted(run.provenance() or ()):
            facts.setdefault(key, Counter())[value] += 1
    return {
        key: "; ".join(
            value if count == len(runs) else f"{value} ({count} of {len(runs)} runs)"
            for value, count in values.most_common(4)
        )
        + "; …" * (len(values) > 4)
        for key, values in facts.items()
    }


def _write_page(path: Path, **content: Any) -> None:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    source = files("fewsim.reporting").joinpath("page.html").read_text(encoding="utf-8")
    page = environment.from_string(source).render(version=version("fewsim"), **content)
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8")
