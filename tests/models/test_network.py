"""The surrogate contract, for every network in conf/."""

import random
from copy import deepcopy
from functools import cache

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from fewsim.cli.config import build
from fewsim.errors import InputError
from fewsim.learning.contracts import Labels
from fewsim.models.network.backbones import CNN, MLP, PeriodicCNN
from fewsim.models.network.surrogate import NetworkSurrogate
from fewsim.photonics.cells import LevelSetCells
from fewsim.photonics.invariants import FourierInvariants, symmetry_permutations

PAPERS = ["cnn_paper", "cnn_dropout", "cnn_ensemble", "cnn_full_covariance"]
NAMES = ["mlp", "fourier_net", "cnn_periodic", *PAPERS]
RNG = np.random.default_rng(0)
TABLE, CELLS, TARGET = RNG.normal(size=(30, 54)), RNG.uniform(1, 20, (30, 8, 8)), RNG.random(30)
ALL = np.arange(30)


@pytest.fixture(scope="module")
def new(compose):
    """`new(name)` is that model with its training cut short, and a pool that suits it."""
    config = cache(lambda name: compose(f"model={name}", "target=y")["model"])

    def model_and_inputs(name):
        short = {key: 3 for key in ("steps", "epochs") if key in config(name)}
        return build(config(name) | short), CELLS if "cnn" in name else TABLE

    return model_and_inputs


def fitted(model, inputs, target=TARGET, n=12, seed=0):
    model.fit(inputs, Labels(np.arange(n), target[:n]), np.random.default_rng(seed))
    return model.posterior(inputs)


def numbers(posterior):
    parts = posterior.target_mean(), posterior.variance, posterior.features, posterior.noise
    return np.concatenate([*map(np.ravel, parts), posterior.covariance(ALL, ALL[:2]).ravel()])


@pytest.mark.parametrize("name", NAMES)
def test_posterior_is_a_consistent_gaussian(new, name):
    model, inputs = new(name)
    posterior = fitted(model, inputs)
    covariance = posterior.covariance(ALL, ALL)
    assert posterior.mean.shape == (30, 1)
    assert posterior.features.shape == (30, (64 if name == "fourier_net" else 128) * model.members)
    assert posterior.noise > 0
    np.testing.assert_allclose(np.diag(covariance), posterior.variance)
    np.testing.assert_allclose(posterior.covariance(ALL[4:6], ALL[:3]), covariance[4:6, :3])
    assert np.linalg.eigvalsh(covariance).min() > 0  # its rank outlasts the members and the masks
    assert model.posterior(inputs[:0]).mean.shape == (0, 1)

    many = model.posterior(np.concatenate([inputs] * 40))  # across chunks, with the same masks
    np.testing.assert_allclose(many.mean[-30:], posterior.mean, atol=1e-5)
    np.testing.assert_allclose(many.variance[-30:], posterior.variance, rtol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_fit_depends_on_its_rng_alone_and_restores_exactly(new, name):
    model, inputs = new(name)
    copy = deepcopy(model)
    first = numbers(fitted(model, inputs))
    assert not np.array_equal(numbers(fitted(model, inputs, seed=1)), first)
    torch.manual_seed(123)
    assert np.array_equal(numbers(fitted(model, inputs)), first)

    state = model.state()
    assert all(array.flags.c_contiguous and array.dtype.kind == "f" for array in state.values())
    copy.restore(inputs, Labels(ALL[:12], TARGET[:12]), state)
    assert np.array_equal(numbers(copy.posterior(inputs)), first)


def test_global_state_is_left_alone(new):
    def global_state():
        generators = torch.get_rng_state().tolist(), str(np.random.get_state()), random.getstate()
        return generators, torch.get_num_threads(), torch.backends.cudnn.deterministic

    model, inputs = new("cnn_dropout")
    model.threads = torch.get_num_threads() + 1
    before = global_state()
    fitted(model, inputs)
    model.restore(inputs, Labels(ALL[:12], TARGET[:12]), model.state())
    assert global_state() == before


@pytest.mark.parametrize("name", ["mlp", "fourier_net", "cnn_paper", "cnn_periodic"])
@pytest.mark.parametrize("case", ["one label", "constant target", "equal rows", "bool", "uint8"])
def test_degenerate_data_gives_a_finite_posterior(new, name, case):
    model, inputs = new(name)
    arguments = {
        "one label": (inputs, TARGET, 1),
        "constant target": (inputs, np.full(30, 0.1)),
        "equal rows": (np.full_like(inputs, 0.1),),
        "bool": (inputs > inputs.mean(),),
        "uint8": ((12 * abs(inputs)).astype(np.uint8),),
    }
    posterior = fitted(model, *arguments[case])
    assert np.isfinite(numbers(posterior)).all()
    assert posterior.noise > 0 and (posterior.variance > 0).all()
    if case == "constant target" and model.scale_target:
        np.testing.assert_allclose(posterior.target_mean(), 0.1)


@pytest.mark.parametrize(("scale", "shift"), [(1e100, 0), (1e-100, 0), (1, 1e8)])
def test_units_do_not_matter(scale, shift):
    model = NetworkSurrogate(steps=20)
    plain = fitted(model, TABLE)
    other = fitted(model, TABLE * scale + shift, TARGET * scale + shift)
    np.testing.assert_allclose(
        (other.target_mean() - shift) / scale, plain.target_mean(), atol=1e-4
    )
    np.testing.assert_allclose(other.variance, plain.variance, rtol=1e-2)


def test_a_constant_column_is_ignored_and_a_wild_row_is_uncertain():
    model = NetworkSurrogate(steps=20)
    posterior = fitted(model, np.c_[TABLE, np.full(30, 0.1)])
    assert np.array_equal(model.posterior(np.c_[TABLE, TARGET]).mean, posterior.mean)
    assert posterior.variance.max() < model.posterior(np.full((1, 55), 1e200)).variance[0] < np.inf


@pytest.mark.parametrize("backbone", [CNN(), MLP(), MLP(symmetries=[[0, 1], [1, 0]])])
def test_inputs_are_standardised_over_the_whole_pool(backbone):
    shape, axis = ((3000, 8, 8), None) if isinstance(backbone, CNN) else ((70_000, 2), 0)
    inputs = np.random.default_rng(0).normal(5, 1 + np.arange(shape[-1]), shape)
    axis = None if getattr(backbone, "symmetries", None) else axis
    expected = (inputs - inputs.mean(axis)) / inputs.std(axis)
    np.testing.assert_allclose(backbone.scaling(inputs)(inputs), expected, atol=1e-6)


def test_fourier_net_is_invariant_under_the_lattice_symmetries(new):
    model, _ = new("fourier_net")
    inputs = FourierInvariants().transform(LevelSetCells().generate(30, seed=0)).values
    posterior = fitted(model, inputs)
    for permutation in symmetry_permutations():
        moved = model.posterior(inputs[:, permutation])
        np.testing.assert_allclose(moved.features, posterior.features, atol=1e-6)
        np.testing.assert_allclose(moved.mean, posterior.mean, atol=1e-6)


def test_emphasis_keeps_the_columns_relative_sizes():
    inputs = np.c_[TABLE[:, :2] * [1, 3] + 7, np.ones(30)]
    expected = (inputs - inputs.mean(0)) * [1, 0.1, 5]
    scaled = MLP(emphasis=[1, 0.1, 5]).scaling(inputs)(inputs)
    np.testing.assert_allclose(scaled, expected / np.sqrt(np.mean(expected**2)), atol=1e-6)


def test_the_periodic_cnn_ignores_scale_tiling_and_shifts_by_its_stride():
    layers = PeriodicCNN([4, 4, 4], 8).build((8, 8)).requires_grad_(False)
    cells = torch.tensor(CELLS).float()
    features = layers(cells)
    for moved in (7 * cells, cells.roll((4, 4), (1, 2)), cells.tile(2, 2)):
        torch.testing.assert_close(layers(moved), features)
    assert features.std(0).min() > 0 and layers(cells[:, :1, :3]).isfinite().all()


def test_mlp_learns_and_knows_where_it_has_no_labels():
    inputs = np.random.default_rng(0).uniform(-1, 1, (600, 3))
    inputs[:60, 0] = -abs(inputs[:60, 0])
    target = np.sin(3 * inputs[:, 0]) + inputs[:, 1] * inputs[:, 2]
    posterior = fitted(NetworkSurrogate(), inputs, target, n=60)
    error = abs(posterior.target_mean() - target)
    near, far = inputs[:, 0] < 0, inputs[:, 0] > 0.5
    assert error[near].mean() < 0.15 * target.std()
    assert spearmanr(posterior.variance[60:], error[60:]).statistic > 0.5
    assert posterior.variance[:60].max() < posterior.noise < posterior.variance[far].min()


def test_an_ensemble_adds_its_members_covariances_to_their_spread():
    options = {"steps": 20, "backbone": MLP([16])}
    ensemble = NetworkSurrogate(members=3, **options)
    posterior, state = fitted(ensemble, TABLE), ensemble.state()
    members = []
    for index in range(3):
        own = {"0" + name[1:]: array for name, array in state.items() if name[0] == str(index)}
        member = NetworkSurrogate(**options)
        member.restore(TABLE, Labels(ALL[:12], TARGET[:12]), state | own)
        members.append(member.posterior(TABLE))
    means = np.hstack([member.mean for member in members])
    within = np.mean([member.covariance(ALL, ALL) for member in members], axis=0)
    assert means.std(1).min() > 0
    np.testing.assert_allclose(posterior.mean[:, 0], means.mean(1))
    np.testing.assert_allclose(posterior.covariance(ALL, ALL), within + np.cov(means, bias=True))


def test_dropout_adds_the_spread_of_its_masks():
    """With one hidden layer, the spread tends to p/(1 - p)·Σ (μ_i·h_i)²."""
    model = NetworkSurrogate(
        backbone=MLP([16]), last_layer="mean_field", dropout=0.2, dropout_masks=20_000, steps=20
    )
    posterior, state = fitted(model, TABLE), model.state()
    deviations = np.logaddexp(0, state["0.last_layer.rho"])
    last_layer = np.c_[posterior.features, np.ones(30)] ** 2 @ deviations**2
    spread = 0.25 * posterior.features**2 @ state["0.last_layer.location"][:-1] ** 2
    np.testing.assert_allclose(posterior.variance - last_layer, spread, rtol=0.06)


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("cnn_paper", TABLE, "are a table"),
        ("cnn_paper", np.ones((3, 8, 8, 8)), "needs 2D structures"),
        ("cnn_paper", np.ones((3, 5, 5)), "at least 6×6"),
        ("cnn_paper", np.ones((3, 8, 9)), "square"),
        ("cnn_periodic", TABLE, "are a table"),
        ("mlp", CELLS, "needs a table"),
        ("mlp", TABLE[:, :0], "one column"),
        ("mlp", TABLE * 1j, "real numbers"),
        ("mlp", np.r_[TABLE, [[np.nan] * 54]], "finite"),
        ("fourier_net", TABLE[:, :5], "54 columns"),
    ],
)
def test_unsuitable_inputs_are_refused(new, name, inputs, message):
    with pytest.raises(InputError, match=message):
        new(name)[0].check(inputs)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((MLP, {"widths": widths}) for widths in ([], [0], 8)),
        *((MLP, {"symmetries": group}) for group in ([[0, 0]], [[1, 0]])),
        *((MLP, {"emphasis": factors}) for factors in (1, [0], ["a"])),
        (CNN, {"width": 1.5}),
        (PeriodicCNN, {"channels": []}),
        (NetworkSurrogate, {"process_share": 1.1}),
        (NetworkSurrogate, {"process_share": 0.5, "backbone": CNN()}),
        (NetworkSurrogate, {"parts": "gaps"}),
        (NetworkSurrogate, {"steps": 0}),
        (NetworkSurrogate, {"steps": 1, "epochs": 1}),
        (NetworkSurrogate, {"learning_rate": 0}),
        (NetworkSurrogate, {"dropout": 1}),
        (NetworkSurrogate, {"last_layer": "laplace"}),
        (NetworkSurrogate, {"scale_target": "no"}),
        *((NetworkSurrogate, {"device": device}) for device in ("gpu", "cuda:99")),
    ],
)
def test_bad_options_are_refused_by_name(kind, options):
    with pytest.raises(InputError, match=next(iter(options))):
        kind(**options)


def test_misuse_and_divergence_are_named():
    model = NetworkSurrogate(steps=3)
    with pytest.raises(InputError, match="must be fitted"):
        model.posterior(TABLE)
    with pytest.raises(InputError, match="at least one label"):
        fitted(model, TABLE, n=0)
    fitted(model, TABLE)
    with pytest.raises(InputError, match="shape"):
        model.posterior(TABLE[:, :3])
    with pytest.raises(InputError, match="finite"):
        model.posterior(TABLE * np.inf)
    with pytest.raises(InputError, match="diverged"):
        fitted(NetworkSurrogate(steps=9, learning_rate=1e12), TABLE)
