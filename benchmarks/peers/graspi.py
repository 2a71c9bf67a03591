"""Graph descriptors from py-graspi, whose time includes reading its text input."""

import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
from py_graspi import descriptors, graph

from peers import Settings


def settings(structures: np.ndarray, names: np.ndarray) -> Settings:
    Path("test_results").mkdir()  # py-graspi writes its distance tables here
    files = [f"morphology{number}.txt" for number in range(len(structures))]
    for file, structure in zip(files, structures, strict=True):
        ny, nx = structure.shape
        np.savetxt(file, structure, fmt="%d", header=f"{nx} {ny} 1", comments="")

    def describe(file: str) -> list[float]:
        with mock.patch.object(tracemalloc, "start"):  # its memory tracing would slow it down
            values = descriptors.compute_descriptors(graph.generateGraph(file), file)
        return [values[name] for name in names]

    yield "py-graspi", lambda: list(map(describe, files))
