"""Peers beside fewsim on the same input: each gives its CPU time over ours, and how far they agree.

A peer that needs an interpreter of its own is passed over unless one was named for it.
"""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from band_solver_cells import trial_cells
from fewsim.arrays import Array
from fewsim.files.tables import read_table, table_pool
from fewsim.learning.contracts import Labels, Query, Sampler
from fewsim.learning.pool import Pool
from fewsim.learning.posterior import AffineLink, Posterior, row_products
from fewsim.microstructure.descriptors import NAMES, Descriptors
from fewsim.microstructure.elasticity.oracle import Elastic
from fewsim.microstructure.two_point import TwoPoint
from fewsim.models.gp.surrogate import GaussianProcess
from fewsim.photonics.bands import PAPER_GRID, frequencies
from fewsim.photonics.gaps import signed_gaps
from peer import Timed, run_peer, timed
from timing import inputs, paper_loop

Pythons = Mapping[str, str]
Comparison = Callable[[Pythons, Generator], Iterator[str]]

PEERS = ("mpb", "legume", "sfepy", "mugrid", "pymks", "graspi", "bmdal", "activeml")
CANDIDATES, FEATURES, LABELLED, NOISE = 100_000, 256, 300, 0.01
ACTIVEML_MATRIX_ROWS = 5000
"""scikit-activeml's GSy and iGS hold a pool × pool matrix, which at CANDIDATES is 80 GB."""


def bands(draw: inputs.Draw, count: int) -> Comparison:
    """The frequencies at the paper's 313 k points. Gaps are compared in points, before clipping."""

    def compare(pythons: Pythons, rng: Generator) -> Iterator[str]:
        def gaps(timing: Timed) -> Array:
            return signed_gaps(np.min(timing.values, 1), np.max(timing.values, 1)).max(axis=-1)

        cells = draw(count, rng)
        ours = timed(lambda: [frequencies(cell, PAPER_GRID) for cell in cells])
        for peer in ("mpb", "legume"):
            for name, theirs in _run(pythons, peer, cells=cells, k=PAPER_GRID).items():
                difference = np.abs(gaps(theirs) - gaps(ours)).max()
                yield _ratio(name, theirs, ours, f"gaps within {difference:.1g}")

    return compare


def hard_cells(n: int, rng: Generator) -> Array:
    """Thin features and contrasts of up to 1,000."""
    return trial_cells(n, int(rng.integers(2**31)))[1]


def stiffness(draw: inputs.Draw, count: int) -> Comparison:
    """SfePy at order 2 in 2D, and muGrid at order 1 in its quickest setting that is as exact."""

    def c11(structures: Array, **options: object) -> Timed:
        solver = Elastic(**options)
        return timed(lambda: [solver.simulate(structure)["c11"] for structure in structures])

    def compare(pythons: Pythons, rng: Generator) -> Iterator[str]:
        structures = draw(count, rng)
        if structures.ndim == 3:
            for name, theirs in _run(pythons, "sfepy", structures=structures[:2]).items():
                ours = c11(structures[:2], convention="pymks")
                yield _ratio(name, theirs, ours, f"within {_error(theirs, ours):.0e}")
        if settings := _run(pythons, "mugrid", structures=structures):
            exact = c11(structures, order=1, tolerance=1e-10)
            as_exact = [t for t in settings.values() if _error(t, exact) <= Elastic.tolerance]
            quickest = min(as_exact, key=lambda timing: timing.seconds)
            yield _ratio("muGrid", quickest, c11(structures, order=1), "order 1")

    return compare


def descriptors(pythons: Pythons, rng: Generator) -> Iterator[str]:
    structures = inputs.images(200, 37)(5, rng)
    ours = timed(lambda: list(map(Descriptors().describe, structures)))
    for name, theirs in _run(pythons, "graspi", structures=structures, names=NAMES).items():
        agreeing = np.isclose(theirs.values, ours.values, rtol=0, atol=1e-5).all(axis=0).sum()
        yield _ratio(name, theirs, ours, f"{agreeing} columns agree")


def two_point(draw: inputs.Draw, count: int) -> Comparison:
    def compare(pythons: Pythons, rng: Generator) -> Iterator[str]:
        structures = draw(count, rng)
        cutoff = min(20, (min(structures.shape[1:]) - 1) // 2)
        if theirs := _run(pythons, "pymks", structures=structures, cutoff=cutoff):
            ours = timed(lambda: TwoPoint(cutoff=cutoff).fit_transform(Pool.numbered(structures)))
            exact, scores = np.abs(theirs["exact"].values), np.abs(ours.values.values)
            difference = np.linalg.norm(exact - scores) / np.linalg.norm(exact)
            yield _ratio("PyMKS", theirs["default"], ours, f"within {difference:.0e}")

    return compare


def gaussian_process(pythons: Pythons, rng: Generator) -> Iterator[str]:
    """A length scale for each of 20 features and a learned noise, on 300 labels and 20,000 rows.

    The optimisers' step counts scatter, so there are several tables.
    """
    tables, rows = [inputs.table(20_000, 20, rng) for _ in range(5)], np.arange(300)

    def by_fewsim(x: Array, y: Array) -> Array:
        model = GaussianProcess()
        model.fit(x, Labels(rows, y[rows]), rng)
        return model.posterior(x).target_mean()

    def by_scikit_learn(x: Array, y: Array) -> Array:
        kernel = ConstantKernel() * Matern(np.ones(20), nu=1.5) + WhiteKernel()
        model = GaussianProcessRegressor(kernel, normalize_y=True)
        with warnings.catch_warnings(action="ignore"):
            return model.fit(x[rows], y[rows]).predict(x, return_std=True)[0]

    def error(fit: Callable[[Array, Array], Array]) -> float:
        errors = [fit(x, inputs.target(x)) - inputs.target(x) for x in tables]
        return float(np.abs(errors)[:, len(rows) :].mean())

    ours, theirs = (timed(partial(error, fit)) for fit in (by_fewsim, by_scikit_learn))
    yield _ratio("scikit-learn", theirs, ours, f"{theirs.values / ours.values:.1f}× our error")


def solar_cell_loop(pythons: Pythons, rng: Generator) -> Iterator[str]:
    if os.environ.get("FEWSIM_DATA"):
        ours, theirs = paper_loop.with_fewsim(), paper_loop.with_scikit_learn()
        errors = f"final MAE {theirs.values:.3f} and our {ours.values:.3f}"
        yield _ratio("scikit-learn", theirs, ours, errors)


def table(suffix: str, rows: int, columns: int) -> Comparison:
    """pandas as it comes, which rounds the last digit of some numbers in a CSV file."""

    def compare(pythons: Pythons, rng: Generator) -> Iterator[str]:
        name = inputs.save_table(inputs.table(rows, columns, rng), suffix)
        read = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}[suffix]
        ours = timed(lambda: table_pool(read_table(name)).values)
        theirs = timed(lambda: read(name).set_index("id").to_numpy())
        np.testing.assert_allclose(ours.values, theirs.values, atol=1e-12)
        yield _ratio("pandas", theirs, ours)

    return compare


def selection(
    sampler: Sampler, bmdal: str | None = None, activeml: str | None = None
) -> Comparison:
    """Batches of 500 and of 50, by the methods of these names. The peers make the same picks until
    single precision breaks a near tie."""

    def compare(pythons: Pythons, rng: Generator) -> Iterator[str]:
        factor = _last_layer_posterior(rng)
        for n in (500, 50):
            for peer, method in (("bmdal", bmdal), ("activeml", activeml)):
                has_matrix = method in ("GSy", "GSi")
                if method and peer in pythons and not (has_matrix and n > 50):
                    rows = factor[: LABELLED + ACTIVEML_MATRIX_ROWS] if has_matrix else factor
                    yield _select(sampler, pythons, peer, method, rows, n)

    return compare


def _select(sampler: Sampler, pythons: Pythons, peer: str, method: str, rows: Array, n: int) -> str:
    labelled, candidates = np.split(np.arange(len(rows)), [LABELLED])
    mean = rows.sum(axis=1, keepdims=True)
    labels = Labels(labelled, mean[labelled, 0])

    def select() -> Array:  # the variances count, since the peers compute them too
        variance, covariance = np.vecdot(rows, rows), partial(row_products, rows)
        posterior = Posterior(mean, variance, covariance, NOISE, rows, AffineLink())
        query = Query(posterior, labels, labelled[:0], candidates, np.random.default_rng(0))
        return sampler.select(query, n) - LABELLED

    job = {"method": method, "candidates": rows[candidates], "labelled": rows[labelled], "n": n}
    job |= {"noise": NOISE} if peer == "bmdal" else {"target": labels.target}
    if method == "lcmd":  # under the posterior, the labelled rows are one centre at the origin
        job["labelled"] = np.zeros((1, FEATURES))
    ((name, theirs),) = _run(pythons, peer, **job).items()
    ours = timed(select)
    size = "" if len(candidates) == CANDIDATES else f", from {len(candidates):,} rows"
    shared = len(np.intersect1d(ours.values, theirs.values))
    return _ratio(name, theirs, ours, f"{shared} of {n} picks shared{size}")


def _last_layer_posterior(rng: Generator) -> Array:
    """The factor (LABELLED + CANDIDATES, FEATURES) of a random network's posterior covariance."""
    x = rng.uniform(-1, 1, (LABELLED + CANDIDATES, 10))
    hidden = np.tanh(x @ rng.normal(0, 0.6, (10, FEATURES)) + rng.normal(size=FEATURES)) / 16
    spectrum, basis = np.linalg.eigh(hidden[:LABELLED].T @ hidden[:LABELLED])
    return hidden @ (basis * np.sqrt(NOISE / (spectrum + NOISE)))


def _run(pythons: Pythons, peer: str, **job: object) -> dict[str, Timed]:
    return run_peer(pythons[peer], peer, **job) if peer in pythons else {}


def _error(timing: Timed, reference: Timed) -> float:
    return float(np.abs(np.divide(timing.values, reference.values) - 1).max())


def _ratio(name: str, theirs: Timed, ours: Timed, remark: str = "") -> str:
    ratio = theirs.seconds / ours.seconds
    return f"{name} {ratio:,.{int(ratio < 10)}f}×" + (f" ({remark})" if remark else "")
