"""Describe morphologies with py-graspi, in its own interpreter. descriptors.py calls this.

It reads structures.npy from the working folder, and writes result.json there.
"""

import json
import time
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
from py_graspi import descriptors, graph


def main() -> None:
    Path("test_results").mkdir()  # py-graspi writes its distance tables here
    rows, seconds = [], []
    for structure in np.load("structures.npy"):
        ny, nx = structure.shape
        np.savetxt("morphology.txt", structure, fmt="%d", header=f"{nx} {ny} 1", comments="")
        started = time.process_time()
        with mock.patch.object(tracemalloc, "start"):  # its memory tracing would slow it down
            pixel_graph = graph.generateGraph("morphology.txt")
            rows.append(descriptors.compute_descriptors(pixel_graph, "morphology.txt"))
        seconds.append(time.process_time() - started)
    Path("result.json").write_text(json.dumps({"rows": rows, "seconds": seconds}, default=float))


if __name__ == "__main__":
    main()
