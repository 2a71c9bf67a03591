"""The figures of single rows: test predictions, picks among the pool, chosen features."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator
from scipy.sparse.linalg import svds

from fewsim.arrays import Floats, Rows
from fewsim.learning.pool import Pool
from fewsim.reporting.charts import GUIDE, Chart, add_legend, draw_mean, panels, shortened
from fewsim.reporting.runs import Run
from fewsim.reporting.statistics import binned_errors
from fewsim.reporting.studies import Series, Study

BINS = 10
ROWS_PER_BIN = 5
POOL_ROWS_SHOWN = 3000
POOL_CELLS_SHOWN = 2**24
"""Of large structures, fewer are shown, and the components are theirs."""
PICKS_SHOWN = 100
FEATURES_SHOWN = 40
SELECTED = "selected:"


def prediction_charts(study: Study) -> Iterator[Chart]:
    """Parity, and binned error against uncertainty, from the runs that have ended."""
    ended = []
    for series in study.series:
        each = {seed: rows for seed, run in series.runs.items() if (rows := run.predictions())}
        if each:
            ended.append((series, each))
    if not ended:
        return
    target = shortened(study.target)
    figure, all_axes = panels(len(ended), shared=True)
    for axes, (series, each) in zip(all_axes, ended, strict=True):
        seed, rows = next(iter(each.items()))
        axes.scatter(
            rows["label"], rows["mean"], 12, series.colour, alpha=0.6, lw=0, rasterized=True
        )
        axes.axline((rows["label"].mean(),) * 2, slope=1, **GUIDE)
        axes.set_title(_run_title(series, seed))
        axes.set(xlabel=study.titled(f"true {target}"), ylabel=study.titled(f"predicted {target}"))
    span = (*all_axes[0].get_xlim(), *all_axes[0].get_ylim())
    all_axes[0].set(xlim=(min(span), max(span)), ylim=(min(span), max(span)))
    caption = "Each test row at the end of one run. Exact predictions lie on the dotted line."
    yield Chart("parity", "Parity", caption, figure)

    fewest = min(len(rows["std"]) for _, each in ended for rows in each.values())
    if (bins := min(BINS, fewest // ROWS_PER_BIN)) < 2:
        return
    figure, (axes,) = panels(1, size=(4.4, 3.6))
    for series, each in ended:
        binned = np.array(
            [binned_errors(r["std"], r["mean"] - r["label"], bins) for r in each.values()]
        )
        draw_mean(axes, binned[:, 0].mean(axis=0), binned[:, 1], series.colour)
    axes.axline((0, 0), slope=1, **GUIDE)
    axes.set(xlabel=study.titled("predicted standard deviation"), xlim=(0, None), ylim=(0, None))
    axes.set_ylabel(study.titled("root mean square error"))
    add_legend(figure, [series for series, _ in ended])
    caption = (
        f"The test rows of each ended run in {bins} equal bins of uncertainty, averaged over "
        "seeds, with one standard error. Above the dotted line the error bars are too small."
    )
    yield Chart("uncertainty", "Error against uncertainty", caption, figure)


def pick_charts(study: Study) -> Iterator[Chart]:
    """The first picks of each sampler, in the pool's two leading principal components."""
    runs = [(s, run) for s in study.series for run in _first_with_picks(s)]
    pool = runs[0][1].inputs() if runs else None
    if pool is None or min(len(pool), pool.values[0].size) < 2:
        return
    known = set(pool.ids)
    picks = [pool.rows(i for i in run.chosen[:PICKS_SHOWN] if i in known) for _, run in runs]
    standardise = pool.columns is not None and study.settings.get("model.standardise_inputs", True)
    if not (projection := _principal_components(pool, picks, standardise)):
        return
    shares, (background, *picked) = projection
    figure, all_axes = panels(len(runs), shared=True)
    for axes, (series, run), points in zip(all_axes, runs, picked, strict=True):
        axes.scatter(
            background[:, 0], background[:, 1], s=5, color="#d4d4d4", linewidths=0, rasterized=True
        )
        axes.scatter(
            points[:, 0],
            points[:, 1],
            s=14,
            color=series.colour,
            edgecolors="white",
            linewidths=0.3,
        )
        axes.set_title(f"{shortened(series.sampler)}\nseed {run.seed}, {len(points)} picks")
        axes.set_xlabel(f"component 1 ({shares[0]:.1%} of variance)")
        axes.set_ylabel(f"component 2 ({shares[1]:.1%})")
    caption = (
        "The earliest picks after the first batch, over the pool in light grey, in the principal "
        f"components of the model's {'standardised ' if standardise else ''}inputs."
    )
    yield Chart("picks", "Where the samplers pick", caption, figure)


def feature_charts(study: Study) -> Iterator[Chart]:
    """How often feature selection keeps each feature, as the labels grow."""
    names = dict.fromkeys(n for run in study.runs for n in run.metrics if n.startswith(SELECTED))
    shares = []
    for series in study.series:
        each = [series.curves(name) for name in names]
        if (found := [curves for curves in each if curves]) and len(found) == len(names):
            x = found[0].x
            shares.append(
                (series, x, np.array([np.interp(x, c.x, c.values.mean(0)) for c in found]))
            )
    if not shares:
        return
    overall = np.mean([share.mean(axis=1) for _, _, share in shares], axis=0)
    order = np.argsort(-overall, kind="stable")[:FEATURES_SHOWN]
    features = [shortened(list(names)[at].removeprefix(SELECTED)) for at in order]
    figure, all_axes = panels(len(shares), columns=2, size=(4.4, 1 + 0.14 * len(order)))
    for axes, (series, x, share) in zip(all_axes, shares, strict=True):
        shades = LinearSegmentedColormap.from_list("share", ["white", series.colour])
        edges = np.append(x, x[-1] + (x[-1] - x[-2] if len(x) > 1 else 1))
        rows = np.arange(len(order) + 1) - 0.5
        mesh = axes.pcolormesh(edges, rows, share[order], cmap=shades, vmin=0, vmax=1)
        mesh.set_rasterized(True)
        axes.set_yticks(range(len(order)), features, fontsize=7)
        axes.set(title=shortened(series.sampler), xlabel="labels", ylim=(rows[-1], rows[0]))
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        figure.colorbar(mesh, label="share of seeds", ticks=[0, 0.5, 1], aspect=30)
    caption = "The share of seeds in which a feature is selected, the most used at the top."
    if len(names) > len(order):
        caption += f" These are {len(order)} of {len(names)}."
    yield Chart("features", "Features chosen", caption, figure)


def _first_with_picks(series: Series) -> list[Run]:
    return [run for run in series.runs.values() if run.chosen][:1]


def _run_title(series: Series, seed: int) -> str:
    return f"{shortened(series.sampler)}\nseed {seed}, {len(series.runs[seed].labels)} labels"


def _principal_components(
    pool: Pool, picks: list[Rows], standardise: bool
) -> tuple[Floats, list[Floats]] | None:
    """The two variance shares, and the scores (k, 2) of a sample of the pool and of the picks."""
    flat = pool.values.reshape(len(pool), -1)
    count = np.clip(POOL_CELLS_SHOWN // flat.shape[1], 10, POOL_ROWS_SHOWN)
    sample = flat[np.random.default_rng(0).permutation(len(pool))[:count]].astype(np.float64)
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    if not (np.isfinite(spread).all() and spread.any()):
        return None
    scale = np.where(spread > 0, spread, 1) if standardise else 1
    sample -= centre
    sample /= scale
    size = np.linalg.norm(sample)
    sample = np.pad(sample / size, (0, 1))  # ARPACK needs more rows and columns than components
    _, values, vectors = svds(
        sample, 2, tol=1e-3, v0=np.random.default_rng(0).random(min(sample.shape))
    )
    order = np.argsort(-values)
    axes = vectors[order, :-1].T
    axes *= np.sign(axes[abs(axes).argmax(axis=0), [0, 1]])
    scores = [(flat[rows] - centre) / scale @ axes for rows in picks]
    return values[order] ** 2, [size * (sample[:-1, :-1] @ axes), *scores]
