"""A picture of what happens inside a solar cell."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from fewsim.arrays import Array
from fewsim.microstructure.phases import phase_indices
from fewsim.microstructure.solar.drift_diffusion import DriftDiffusion
from fewsim.microstructure.solar.grid import at_centres

PHASE_COLOURS = ListedColormap(["#e69f00", "#0072b2"])
WIDTH_INCHES = 12.0


def fields_figure(
    structure: Array, oracle: DriftDiffusion | None = None, voltage: float = 0.0
) -> Figure:
    """The morphology, its excitons and its electron and hole currents; in 3D, the middle slice."""
    oracle = oracle or DriftDiffusion()
    solution = oracle.solve(structure, voltage)

    def plane(values: Array) -> Array:
        return values if values.ndim == 2 else values[:, values.shape[1] // 2]

    phases = plane(phase_indices(structure, 2))
    electrons, holes = (
        plane(np.linalg.norm(at_centres(current), axis=0))
        for current in (solution.electron_current, solution.hole_current)
    )
    # A few pixels at the contacts carry far more than the rest.
    currents = {"cmap": "magma", "vmax": np.percentile([electrons, holes], 99.5)}
    panels: list[tuple[str, Array, str, dict[str, Any]]] = [
        ("Morphology", phases, "", {"cmap": PHASE_COLOURS, "vmax": 1}),
        ("Excitons", plane(solution.excitons), "m⁻³", {"cmap": "viridis"}),
        ("Electron current", electrons, "A/m²", currents),
        ("Hole current", holes, "A/m²", currents),
    ]
    thickness, width = np.multiply(phases.shape, oracle.pixel_size)
    height = 1.2 + np.clip(0.8 * WIDTH_INCHES * thickness / width, 1.5, 9)
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="compressed")
    figure.suptitle(f"J = {solution.current:.3g} A/m² at {voltage:g} V")
    figure.supxlabel("Position (nm)", fontsize="medium")
    figure.supylabel("From cathode to anode (nm)", fontsize="medium")
    extent = (0, width, 0, thickness)
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (title, values, unit, style) in zip(grid.flat, panels, strict=True):
        image = axes.imshow(values, origin="lower", extent=extent, vmin=0, **style)
        axes.set_title(title)
        extend = "max" if style is currents else "neither"
        bar = figure.colorbar(image, label=unit, aspect=10, pad=0.02, extend=extend)
        if values is phases:
            bar.set_ticks([0.25, 0.75], labels=["donor", "acceptor"])
        elif min(phases.shape) > 1 and np.ptp(phases):
            axes.contour(
                phases, [0.5], colors="white", linewidths=0.4, origin="lower", extent=extent
            )
    return figure
