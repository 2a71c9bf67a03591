"""Each sampler against its definition, written out with dense matrices."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import norm

from fewsim.errors import InputError
from fewsim.learning.contracts import Labels, Query
from fewsim.learning.posterior import AffineLink, Posterior, row_products
from fewsim.models.gp.warps import PowerLink
from fewsim.samplers.conditioning import LargestCluster, MaxDet, VarianceReduction
from fewsim.samplers.greedy import Greedy
from fewsim.samplers.ranking import TrueError, Uncertainty, top
from fewsim.samplers.search import ExpectedImprovement

N, NOISE = 40, 0.01
seeds, batches, pendings = st.integers(0, 10**6), st.integers(1, 12), st.integers(0, 3)


def make_query(seed, n_pending):
    rng = np.random.default_rng(seed)
    features, scales = rng.normal(size=(N, 3)), rng.uniform(0.5, 2, N)
    dense = np.outer(scales, scales) * np.exp(-cdist(features, features))
    posterior = Posterior(
        rng.normal(size=(N, 1)),
        np.diag(dense).copy(),
        lambda rows, few: dense[np.ix_(rows, few)],
        NOISE,
        features,
        AffineLink(3, 2),
    )
    labelled, pending, candidates = np.split(rng.permutation(N), [5, 5 + n_pending])
    return Query(posterior, Labels(labelled, rng.normal(3, 2, 5)), pending, candidates, rng), dense


def one_by_one(query, n, score):
    picks = []
    for _ in range(n):
        scores = score([*query.pending, *picks])
        picks.append(max((r for r in query.candidates if r not in picks), key=scores.__getitem__))
    return picks


def given_labels_at(dense, rows):
    gram = dense[np.ix_(rows, rows)] + NOISE * np.eye(len(rows))
    return dense - dense[:, rows] @ np.linalg.solve(gram, dense[rows])


@pytest.mark.parametrize("inputs, outputs", [(True, False), (False, True), (True, True)])
@given(seed=seeds, n=batches, n_pending=pendings)
def test_greedy_takes_the_largest_least_product(inputs, outputs, seed, n, n_pending):
    query, _ = make_query(seed, n_pending)
    y = 3 + 2 * query.posterior.mean[:, 0]
    y[query.labels.rows] = query.labels.target
    x = query.posterior.features
    product = cdist(x, x) ** inputs * np.abs(y[:, None] - y) ** outputs
    expected = one_by_one(query, n, lambda rows: product[:, [*query.labels.rows, *rows]].min(1))
    assert Greedy(inputs, outputs).select(query, n).tolist() == expected


@given(seed=seeds, n=batches, n_pending=pendings)
def test_maxdet_takes_the_largest_conditional_variance(seed, n, n_pending):
    query, dense = make_query(seed, n_pending)
    expected = one_by_one(query, n, lambda rows: np.diag(given_labels_at(dense, rows)))
    assert MaxDet().select(query, n).tolist() == expected


@given(seed=seeds, n=batches, n_pending=pendings)
def test_variance_reduction_leaves_the_least_variance(seed, n, n_pending):
    query, dense = make_query(seed, n_pending)

    def less_left(rows):
        left = [np.diag(given_labels_at(dense, [*rows, x]))[query.candidates] for x in range(N)]
        return -np.sum(left, axis=1)

    assert VarianceReduction().select(query, n).tolist() == one_by_one(query, n, less_left)


@given(seed=seeds, n=batches)
def test_uncertainty_and_true_error_take_the_top_scores(seed, n):
    query, dense = make_query(seed, 0)
    assert Uncertainty().select(query, n).tolist() == one_by_one(query, n, lambda _: np.diag(dense))
    errors = np.random.default_rng(seed + 1).normal(size=N)
    sampler = TrueError()
    sampler.reveal(query.posterior.target_mean() + errors)
    assert sampler.select(query, n).tolist() == one_by_one(query, n, lambda _: np.abs(errors))


def test_true_error_needs_the_hidden_labels():
    with pytest.raises(InputError, match="needs every label"):
        TrueError().select(make_query(0, 0)[0], 1)


@given(seed=seeds, n=batches, n_pending=pendings)
def test_lcmd_takes_the_farthest_row_of_the_largest_cluster(seed, n, n_pending):
    query, dense = make_query(seed, n_pending)
    variance = np.diag(dense)

    def score(centres):
        squared = np.c_[variance, (variance[:, None] + variance - 2 * dense)[:, centres]]
        cluster, nearest = squared.argmin(1), squared.min(1)
        sizes = np.bincount(cluster[query.candidates], nearest[query.candidates])
        return np.where(cluster == sizes.argmax(), nearest, -1)

    assert LargestCluster().select(query, n).tolist() == one_by_one(query, n, score)


@pytest.mark.parametrize("goal, sign", [("maximize", 1), ("minimize", -1)])
@given(seed=seeds, winners=st.integers(1, 5))
def test_expected_improvement_agrees_with_its_closed_form(goal, sign, seed, winners):
    query, dense = make_query(seed, 0)
    std = 2 * np.sqrt(np.diag(dense))
    z = (sign * query.posterior.target_mean() - np.sort(sign * query.labels.target)[-winners]) / std
    improvement = std * (z * norm.cdf(z) + norm.pdf(z))
    (pick,) = ExpectedImprovement(goal, winners).select(query, 1)
    assert improvement[pick] == pytest.approx(improvement[query.candidates].max(), rel=0.02)


def large_query(seed, n_pending, rows=3000):
    """Enough rows for the samplers to look ahead, with weights that vary."""
    rng = np.random.default_rng(seed)
    factor = np.tanh(rng.normal(size=(rows, 4)) @ rng.normal(size=(4, 60))) / 8
    posterior = Posterior(
        rng.normal(size=(rows, 1)),
        (factor**2).sum(1),
        partial(row_products, factor),
        NOISE,
        factor,
        PowerLink(0.5, AffineLink(6, 1)),
    )
    labelled, pending, candidates = np.split(rng.permutation(rows), [5, 5 + n_pending])
    weight = posterior.link.weight(posterior.mean, posterior.variance)
    return Query(posterior, Labels(labelled, np.ones(5)), pending, candidates, rng), factor, weight


@pytest.mark.parametrize("seed, n_pending", [(0, 0), (1, 70)])
def test_a_long_maxdet_batch_agrees_with_bayesian_linear_regression(seed, n_pending):
    query, factor, weight = large_query(seed, n_pending)

    def score(rows):
        spread = np.linalg.inv(np.eye(60) + factor[rows].T @ factor[rows] / NOISE)
        return weight * (factor @ spread * factor).sum(1)

    assert MaxDet().select(query, 80).tolist() == one_by_one(query, 80, score)


@pytest.mark.parametrize("seed, n_pending", [(0, 0), (1, 70)])
def test_a_long_lcmd_batch_agrees_with_clustering_anew_for_each_pick(seed, n_pending):
    query, factor, weight = large_query(seed, n_pending)

    def score(centres):
        squared = cdist(factor, np.r_[np.zeros((1, 60)), factor[centres]], "sqeuclidean")
        cluster, cost = squared.argmin(1), weight * squared.min(1)
        sizes = np.bincount(cluster[query.candidates], cost[query.candidates])
        return np.where(cluster == sizes.argmax(), cost, -1)

    assert LargestCluster().select(query, 80).tolist() == one_by_one(query, 80, score)


@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, -np.inf, np.nan]), min_size=1), batches)
def test_the_top_scores_are_the_start_of_a_stable_sort(scores, n):
    scores = np.array(scores)
    assert top(scores, n).tolist() == np.argsort(-scores, kind="stable")[:n].tolist()
