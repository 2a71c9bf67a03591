"""The figures of structures."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from fewsim.campaign.folder import EXAMPLES_EACH
from fewsim.learning.pool import Pool
from fewsim.reporting.charts import Chart, shortened
from fewsim.reporting.runs import Run
from fewsim.reporting.studies import Study
from fewsim.reporting.summary import number


def structure_charts(study: Study) -> Iterator[Chart]:
    """Each sampler's first picks, and the extremes of the target, from one run a sampler."""
    shown = []
    for series in study.series:
        examples = ((run, run.examples()) for run in series.runs.values())
        if found := next(((run, pool) for run, pool in examples if pool), None):
            shown.append((series, *found))
    if not shown:
        return
    values = f"Under each: its id and its {study.titled(study.target)}."
    layout = "The first array axis runs down; a volume is shown by its middle slice."

    # One run's examples hold its own extremes, so together they hold those of all these runs.
    sources = {i: (run, pool) for _, run, pool in shown for i in pool.ids if i in run.labels}
    ranked = sorted(sources, key=lambda id_: sources[id_][0].labels[id_])
    ends = {"highest": ranked[::-1][:EXAMPLES_EACH], "lowest": ranked[:EXAMPLES_EACH]}
    rows = [(name, "black", [(i, *sources[i]) for i in ids]) for name, ids in ends.items()]
    if ranked:
        caption = f"The extremes among the labels of one run a sampler. {values} {layout}"
        yield Chart("examples", "Example structures", caption, _gallery(rows))

    rows = [
        (f"{shortened(series.sampler, 20)}\nseed {run.seed}", series.colour, picks)
        for series, run, pool in shown
        if (picks := [(i, run, pool) for i in run.chosen[:EXAMPLES_EACH] if i in pool.ids])
    ]
    if rows:
        caption = f"The first structures chosen after the first batch. {values}"
        yield Chart("picked", "Picked structures", caption, _gallery(rows))


def _gallery(rows: list[tuple[str, str, list[tuple[str, Run, Pool]]]]) -> Figure:
    """A row of pictures, on one colour scale, for each (name, colour, structures)."""
    pools = [pool for _, _, row in rows for _, _, pool in row]
    low = min(float(pool.values.min()) for pool in pools)
    high = max(float(pool.values.max()) for pool in pools)
    height, width = pools[0].values.shape[1:]
    aspect = min(max(height / width, 0.25), 2)
    figure = Figure(figsize=(9, len(rows) * (0.5 + 0.9 * aspect)), layout="constrained")
    grid = figure.subplots(len(rows), EXAMPLES_EACH, squeeze=False)
    for all_axes, (name, colour, row) in zip(grid, rows, strict=True):
        for axes, (id_, run, pool) in zip(all_axes, row, strict=False):
            picture = pool.values[pool.rows([id_])[0]].astype(float)
            image = axes.imshow(picture, "Greys", vmin=low, vmax=high, interpolation="nearest")
            axes.set_xlabel(f"{shortened(id_, 14)}\n{number(run.labels[id_], 3)}", fontsize=7)
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set(visible=True, color=colour)
        for axes in all_axes[len(row) :]:
            axes.set_axis_off()
        all_axes[0].set_ylabel(name, color=colour, rotation=0, ha="right", va="center")
    figure.colorbar(image, ax=grid, label="pixel value", shrink=0.7, pad=0.015)
    return figure
