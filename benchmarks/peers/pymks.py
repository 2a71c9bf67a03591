"""Two-point statistics and their principal components, as the paper makes them with PyMKS."""

import dask
import dask.array
import numpy as np
import pymks
from sklearn.decomposition import PCA

from peers import Settings

PIXELS_PER_CHUNK = 2**20


def settings(structures: np.ndarray, cutoff: int) -> Settings:
    """scikit-learn's default PCA is approximate at these sizes, and ARPACK's is exact."""
    dask.config.set(scheduler="synchronous")
    chunks = (max(1, PIXELS_PER_CHUNK // structures[0].size), *structures.shape[1:])

    def scores(solver: str) -> np.ndarray:
        lazy = dask.array.from_array(structures, chunks)
        phases = pymks.PrimitiveTransformer(n_state=2).transform(lazy)
        correlate = pymks.TwoPointCorrelation([(0, 0)], periodic_boundary=True, cutoff=int(cutoff))
        statistics = correlate.transform(phases).compute().reshape(len(structures), -1)
        return PCA(15, svd_solver=solver, random_state=0).fit_transform(statistics)

    yield "default", lambda: scores("auto")
    yield "exact", lambda: scores("arpack")
