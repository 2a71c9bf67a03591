"""The figures of structures."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fewsim.arrays import Floats
from fewsim.campaign.folder import EXAMPLES_EACH
from fewsim.errors import InputError, some_of
from fewsim.reporting.charts import Chart, shortened
from fewsim.reporting.runs import Run
from fewsim.reporting.studies import UNITS, Study
from fewsim.reporting.summary import number

SYMMETRY_CELLS = 3


class Picture(NamedTuple):
    """A labelled structure (rows, columns)."""

    id: str
    label: float
    pixels: Floats


def structure_charts(study: Study) -> Iterator[Chart]:
    """The extremes of the target over all runs, and the first picks of one run a sampler."""
    examples = cache(Run.examples)

    def pictures(candidates: Iterable[tuple[str, Run]]) -> list[Picture]:
        """The first few ids of which their runs kept a picture."""
        found: dict[str, Picture] = {}
        for id_, run in candidates:
            if len(found) == EXAMPLES_EACH:
                break
            if id_ not in found and (pool := examples(run)) and id_ in pool.ids:
                pixels = pool.values[pool.rows([id_])[0]].astype(np.float64)
                found[id_] = Picture(id_, run.labels[id_], pixels)
        return list(found.values())

    labelled = [(id_, run) for run in study.runs for id_ in run.labels]
    labelled.sort(key=lambda entry: entry[1].labels[entry[0]])
    highest, lowest = pictures(reversed(labelled)), pictures(labelled)
    if not highest:
        return
    legend = f"Under each is its {study.target}."
    if study.target != "gap":
        legend += " The first array axis runs down, and a volume is shown by its middle slice."
    figure = _gallery(study, [("highest", "black", highest), ("lowest", "black", lowest)])
    yield Chart("examples", "Example structures", f"The extremes of the labels. {legend}", figure)

    rows = []
    for series in study.series:
        for seed, run in series.runs.items():
            if picks := pictures((id_, run) for id_ in run.chosen[:EXAMPLES_EACH]):
                rows.append((f"{shortened(series.sampler, 20)}\nseed {seed}", series.colour, picks))
                break
    if rows:
        caption = f"The first structures chosen after the first batch. {legend}"
        yield Chart("picked", "Picked structures", caption, _gallery(study, rows))

    if study.target == "gap":
        yield from _photonic_charts(highest[:SYMMETRY_CELLS])


def _photonic_charts(widest: list[Picture]) -> Iterator[Chart]:
    """Of the cells with the largest gaps; nothing if the pictures are not permittivities."""
    from fewsim.photonics.figures import band_diagram, symmetry_copies

    ids, cells = [cell.id for cell in widest], np.array([cell.pixels for cell in widest])
    try:
        copies, bands = symmetry_copies(cells), band_diagram(cells[0])
    except InputError:
        return
    caption = f"The cells with the largest gaps ({some_of(ids)}). Their copies have the same gap."
    yield Chart("symmetries", "Cells and their symmetry copies", caption, copies)
    caption = f"The TM bands of cell {ids[0]!r} from fewsim's own solver, with the gap shaded."
    yield Chart("bands", "Band diagram", caption, bands)


def _gallery(study: Study, rows: list[tuple[str, str, list[Picture]]]) -> Figure:
    """A row for each (name, colour, pictures), all on one colour scale."""
    every = [picture.pixels for _, _, row in rows for picture in row]
    low, high = min(map(np.min, every)), max(map(np.max, every))
    is_cell = study.target == "gap"
    aspect = np.clip(every[0].shape[0] / every[0].shape[1], 0.25, 2)
    figure = Figure(figsize=(8.8, len(rows) * (0.5 + 0.9 * aspect)), layout="constrained")
    grid = figure.subplots(len(rows), EXAMPLES_EACH, squeeze=False)
    for all_axes, (name, colour, row) in zip(grid, rows, strict=True):
        for axes, (id_, label, pixels) in zip(all_axes, row, strict=False):
            # Photonic cells are drawn as in their own figures, with x to the right and y up.
            shown, shades = (np.rot90(pixels), "cividis") if is_cell else (pixels, "Greys")
            image = axes.imshow(shown, shades, vmin=low, vmax=high, interpolation="nearest")
            value = f"{number(label, 3)} {UNITS.get(study.target, '')}"
            axes.set_xlabel(f"id {shortened(id_, 12)}\n{value}", fontsize=7)
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set(visible=True, color=colour)
        for axes in all_axes[len(row) :]:
            axes.set_axis_off()
        all_axes[0].set_ylabel(name, color=colour, rotation=0, ha="right", va="center")
    bar = figure.colorbar(image, ax=grid, ticks=[low, high], format="%.3g", shrink=0.7, pad=0.015)
    bar.set_label("permittivity" if is_cell else "pixel value", labelpad=-4)
    return figure
