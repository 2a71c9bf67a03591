"""Figures of photonic cells and their bands."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from fewsim.arrays import Array
from fewsim.photonics.bands import BandStructure
from fewsim.photonics.cells import as_permittivity
from fewsim.photonics.gaps import refined_edges, signed_gaps

PATH_NAMES = ["Γ", "X", "M", "Γ", "Y", "M′", "Γ"]
PATH = np.array([[0, 0], [1, 0], [1, 1], [0, 0], [0, 1], [-1, 1], [0, 0]]) / 2
"""Without mirror symmetry, X differs from Y, and one diagonal from the other."""
POINTS_PER_LEG = 50
BAND_COLOUR, GAP_COLOUR = "#0072b2", "#e69f00"


def band_diagram(cell: Array) -> Figure:
    """A cell (m, m) beside its ten lowest TM bands, with the largest gap shaded.

    The gap is that of the whole zone, so the bands on the path need not touch it.
    """
    bands = BandStructure(cell)
    minima, maxima = refined_edges(bands)
    gaps = signed_gaps(minima, maxima)
    below = int(gaps.argmax())

    corners = np.append(0, np.linalg.norm(np.diff(PATH, axis=0), axis=1).cumsum())
    legs = np.linspace(0, len(PATH) - 1, POINTS_PER_LEG * (len(PATH) - 1) + 1)
    distance, kx, ky = (np.interp(legs, range(len(PATH)), values) for values in (corners, *PATH.T))

    figure = Figure(figsize=(8.5, 4.2), layout="constrained")
    picture, axes = figure.subplots(1, 2, width_ratios=[1, 2.4])
    figure.colorbar(_show(picture, cell), location="bottom", label="Permittivity ε")
    picture.set(xlabel="x", ylabel="y")
    axes.plot(distance, bands.frequencies(np.column_stack([kx, ky])), color=BAND_COLOUR, lw=1.2)
    axes.set_xticks(corners, PATH_NAMES)
    axes.grid(axis="x", color="0.85")
    axes.set(xlim=(0, corners[-1]), ylim=(0, None), xlabel="Wave vector", ylabel="ωa / 2πc")
    if gaps[below] > 0:
        axes.axhspan(maxima[below], minima[below + 1], color=GAP_COLOUR, alpha=0.4, lw=0)
        axes.set_title(f"TM gap of {gaps[below]:.2f}% between bands {below + 1} and {below + 2}")
    else:
        axes.set_title("No TM gap among the ten lowest bands")
    return figure


def symmetry_copies(cells: Array) -> Figure:
    """A row for each of a few cells (n, m, m): the cell, and copies with the same band gap."""
    rows = [_copies(as_permittivity(cell)) for cell in cells]
    figure = Figure(figsize=(9.5, 0.3 + 1.25 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for row, copies in zip(grid, rows, strict=True):
        images = [_show(axes, copy) for axes, copy in zip(row, copies.values(), strict=True)]
        figure.colorbar(images[0], ax=row, aspect=8, pad=0.01, shrink=0.9).set_label(
            "ε", rotation=0
        )
    for axes, name in zip(grid[0], rows[0], strict=True):
        axes.set_title(name, fontsize="medium")
    return figure


def _copies(cell: Array) -> dict[str, Array]:
    return {
        "Cell": cell,
        **{f"Turned {90 * turns}°": np.rot90(cell, turns) for turns in (1, 2, 3)},
        "Mirrored in x": cell[::-1],
        "Mirrored in y": cell[:, ::-1],
        "Shifted": np.roll(cell, (len(cell) // 2, len(cell) // 4), axis=(0, 1)),
    }


def _show(axes: Axes, cell: Array) -> AxesImage:
    axes.set(xticks=[], yticks=[])
    return axes.imshow(np.transpose(cell), origin="lower", cmap="cividis", interpolation="nearest")
