"""The paper's PyMKS pipeline on STRUCTURES.npy, in its own interpreter. two_point.py calls this.

PYTHON benchmarks/two_point_peer.py STRUCTURES.npy RESULT.npz
"""

import sys
import time

import dask
import dask.array
import numpy as np
import pymks
from sklearn.decomposition import PCA

PIXELS_PER_CHUNK = 2**20


def main(structures_path: str, result_path: str) -> None:
    structures = np.load(structures_path)
    chunks = (max(1, PIXELS_PER_CHUNK // structures[0].size), *structures.shape[1:])
    dask.config.set(scheduler="synchronous")
    started = time.process_time()
    lazy = pymks.PrimitiveTransformer(n_state=2).transform(
        dask.array.from_array(structures, chunks)
    )
    correlate = pymks.TwoPointCorrelation(correlations=[(0, 0)], periodic_boundary=True, cutoff=20)
    statistics = correlate.transform(lazy).compute().reshape(len(structures), -1)
    PCA(15, random_state=0).fit_transform(statistics)
    seconds = time.process_time() - started
    # The timed PCA is scikit-learn's default, which is approximate at these sizes.
    exact = PCA(15, svd_solver="arpack", random_state=0).fit_transform(statistics)
    np.savez(result_path, scores=exact, seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
