"""The training step against a plain torch loop, and what a CUDA graph needs of it."""

import logging
import os
import signal
from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch._dynamo.testing import CompileCounterWithBackend
from torch.distributions import Normal, kl_divergence
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

from fewsim.learning.contracts import Labels
from fewsim.models.network import adadelta, cuda_graph
from fewsim.models.network.backbones import CNN, MLP, PeriodicCNN
from fewsim.models.network.clipped import ClippedMaximum
from fewsim.models.network.last_layer import (
    ExactLastLayer,
    FullCovarianceLastLayer,
    MeanFieldLastLayer,
)
from fewsim.models.network.module import NetworkModule
from fewsim.models.network.network import Network
from fewsim.models.network.recipe import PADDING, Recipe
from fewsim.models.network.surrogate import NetworkSurrogate
from fewsim.models.network.trainer import train
from fewsim.photonics.augmentation import LatticeSymmetries

PAPER = {"optimiser": "adadelta", "learning_rate": 0.1, "weight_decay": 0, "batch_size": 4}
KINDS = ["cnn", "cnn_dropout_full", "mlp", "periodic_clipped"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def new_module(kind, n=10, epochs=3, device="cpu", **options):
    torch.manual_seed(0)
    if kind == "mlp":
        shape, recipe = (2,), Recipe(steps=3 * epochs, batch_size=4, **options)
        network = Network(MLP([8, 8], [[0, 1], [1, 0]]).build(shape), ExactLastLayer(8))
    elif kind == "periodic_clipped":
        shape, recipe = (8, 8), Recipe(steps=3 * epochs, batch_size=4, **options)
        network = Network(PeriodicCNN([3, 4], 8).build(shape), ExactLastLayer(8, (2,)))
    else:
        shape, recipe = (8, 8), Recipe(epochs=epochs, **PAPER, **options)
        last, dropout = (MeanFieldLastLayer, 0) if kind == "cnn" else (FullCovarianceLastLayer, 0.2)
        network = Network(CNN([3, 4], 8).build(shape), last(8), LatticeSymmetries(), dropout)
    inputs, targets = torch.randn(n, *shape).to(device), torch.randn(n).to(device)
    if kind == "periodic_clipped":
        gaps, unknown = targets.relu().cpu().numpy(), np.full((n, 2), np.nan)
        targets = torch.tensor(ClippedMaximum(np.arange(2.0)).bounds(gaps, unknown)).to(inputs)
    return NetworkModule(network, recipe, inputs, targets, seed=0)


def step_by_hand(module):
    """The module's updates without Lightning; returns the weights."""
    if not hasattr(module, "optimiser"):
        module.network.to(module.inputs.device)
        module.configure_optimizers()
    for first in module.train_dataloader():
        module.training_step(first)
    return [weights.detach() for weights in module.network.parameters()]


def test_paper_fit_equals_a_plain_loop_with_torchs_adadelta_and_schedule():
    module = new_module("cnn", epochs=20)  # 60 updates span three of Lightning's batches
    module.network.augmentation = None
    start = deepcopy(module.network)
    first, _, second, *_ = start.layers.convolutions
    dense, last = start.layers.dense, start.last_layer
    optimiser = torch.optim.Adadelta(start.parameters(), lr=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, T_max=20)
    for epoch in module.all_rows.view(20, -1):
        for rows in epoch[epoch != PADDING].split(4):
            maps = second(first(module.inputs[rows, None]).relu()).relu()
            hidden = dense(nn.functional.max_pool2d(maps, 2).movedim(1, -1).flatten(1)).relu()
            mu, sigma = last.location, nn.functional.softplus(last.rho)
            error = module.targets[rows] - hidden @ mu[:-1] - mu[-1]
            expected = error**2 + hidden**2 @ sigma[:-1] ** 2 + sigma[-1] ** 2
            kl = kl_divergence(Normal(mu, sigma), Normal(0, 1))
            optimiser.zero_grad()
            (expected.mean() + kl[:-1].mean() + kl[-1]).backward()
            optimiser.step()
        schedule.step()

    train(module)
    torch.testing.assert_close(list(module.network.parameters()), list(start.parameters()))
    errors = start(module.inputs)[1][:, 0] - module.targets
    assert module.training_errors == pytest.approx(
        {"mse": errors.square().mean().item(), "mae": errors.abs().mean().item()}, rel=1e-4
    )


def test_paper_cnn_has_the_published_sizes():
    shapes = [tuple(weights.shape) for weights in CNN().build((32, 32)).parameters()]
    assert shapes[::2] == [(32, 1, 3, 3), (64, 32, 3, 3), (128, 12544)]


@given(st.integers(1, 40), st.integers(1, 16), st.integers(1, 5), st.booleans())
def test_each_epoch_holds_every_row_once(n, batch, epochs, padded):
    rows, rates = Recipe(epochs=epochs, batch_size=batch).schedule(n, torch.Generator(), padded)
    assert rows.shape == (epochs * -(-n // batch), batch if padded else min(n, batch))
    assert len(rates) == len(rows)
    for epoch in rows.reshape(epochs, -1):
        assert sorted(epoch[epoch != PADDING].tolist()) == list(range(n))


@given(st.integers(1, 40), st.integers(1, 16), st.integers(1, 30))
def test_steps_take_full_batches_and_use_the_rows_evenly(n, batch, steps):
    rows, rates = Recipe(steps=steps, batch_size=batch).schedule(n, torch.Generator(), False)
    assert rows.shape == (steps, min(n, batch))
    assert np.ptp(np.bincount(rows.flatten(), minlength=n)) <= 1
    assert (rates.diff() < 0).all() and rates[-1] > 0


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.tags = set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.tags.update(operator.tags)
        if operator is torch.ops.aten.index.Tensor:  # tagged for the sake of boolean indices
            assert all(index is None or index.dtype == torch.long for index in args[1])
            self.tags.discard(torch.Tag.dynamic_output_shape)
        else:
            assert torch.Tag.dynamic_output_shape not in operator.tags
        return operator(*args, **(kwargs or {}))


@pytest.mark.parametrize("kind", KINDS)
def test_no_value_is_read_back_and_an_update_draws_nothing(kind):
    module = new_module(kind)
    module.configure_optimizers()
    with Operators() as update:
        module.update()
    with Operators() as whole:
        step_by_hand(module)
    assert torch.Tag.nondeterministic_seeded in whole.tags - update.tags
    assert torch.Tag.data_dependent_output not in whole.tags


@pytest.mark.parametrize("kind", KINDS)
def test_a_recording_of_one_update_replays_the_whole_fit(kind):
    """A CUDA graph's stand-in: the recorded operators run again on the same tensors, no Python."""
    module = new_module(kind)
    module.configure_optimizers()
    with cuda_graph.rewound(module.network, module.optimiser):
        module.update()
        module.optimiser.zero_grad()
        module.replay = torch.no_grad()(make_fx(lambda: module.update())().forward)
    assert all(map(torch.equal, step_by_hand(module), step_by_hand(new_module(kind))))


@pytest.mark.slow
@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_step_compiles_whole_and_once_for_all_fits(kind, bfloat16, monkeypatch):
    torch.compiler.reset()
    backend = CompileCounterWithBackend("aot_eager")
    loss, update = (
        torch.compile(function, backend=backend, fullgraph=True, dynamic=False)
        for function in (Network.loss, adadelta.update)
    )
    for n in (10, 13):
        eager, module = new_module(kind, n), new_module(kind, n)
        eager.use_bfloat16 = module.use_bfloat16 = bfloat16
        expected = step_by_hand(eager)
        with monkeypatch.context() as patch:
            patch.setattr(adadelta, "update", update)
            module.loss = loss
            torch.testing.assert_close(step_by_hand(module), expected)
    assert backend.frame_count == (2 if "cnn" in kind else 1)


@needs_gpu
@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_cuda_graph_equals_eager_steps(kind, compile):
    module = new_module(kind, device="cuda", compile=compile)
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        train(module)
        expected = step_by_hand(new_module(kind, device="cuda"))
    torch.testing.assert_close(list(module.network.parameters()), expected, rtol=1e-3, atol=1e-4)


@needs_gpu
@pytest.mark.parametrize("kind", KINDS)
def test_replays_never_wait_for_the_gpu(kind):
    module = new_module(kind, device="cuda", compile=True, bfloat16=True).cuda()
    module.configure_optimizers()
    module.on_train_start()
    torch.cuda.set_sync_debug_mode("error")
    try:
        weights = step_by_hand(module)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(tensor.isfinite().all() for tensor in weights)


@needs_gpu
def test_gpu_fits_repeat_and_compile_once():
    model = NetworkSurrogate(
        backbone=CNN(), augmentation=LatticeSymmetries(), last_layer="mean_field", epochs=5,
        compile=True, bfloat16=True, **PAPER,
    )  # fmt: skip
    cells = np.random.default_rng(0).random((20, 32, 32))

    def mean_after(n):
        model.fit(cells, Labels(np.arange(n), cells[:n, 0, 0]), np.random.default_rng(0))
        return model.posterior(cells).mean

    torch.compiler.reset()
    first = mean_after(3)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert not np.array_equal(mean_after(13), first)
        assert np.array_equal(mean_after(3), first)


def test_a_fit_under_slurm_is_silent_and_neither_reads_nor_leaves_files(
    tmp_path, monkeypatch, capfd, caplog, recwarn
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hpc_ckpt_1.ckpt").write_text("left by another job")
    for name, value in {"NTASKS": "4", "JOB_NAME": "sweep", "JOB_ID": "7", "PROCID": "0"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setattr(logging.getLogger("lightning.pytorch"), "handlers", [caplog.handler])
    module = new_module("mlp")
    train(module)
    assert all(map(torch.equal, module.network.parameters(), step_by_hand(new_module("mlp"))))
    assert [path.name for path in tmp_path.iterdir()] == ["hpc_ckpt_1.ckpt"]
    assert (*capfd.readouterr(), caplog.text, recwarn.list) == ("", "", "", [])


@pytest.mark.parametrize("hook", ["update", "on_train_end"])
@pytest.mark.parametrize(
    ("number", "raised"), [(signal.SIGTERM, SystemExit), (signal.SIGINT, KeyboardInterrupt)]
)
def test_a_signal_ends_the_fit_as_a_failure(number, raised, hook):
    module = new_module("mlp", epochs=20)
    setattr(module, hook, lambda: os.kill(os.getpid(), number))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        handler = signal.getsignal(number)
        with pytest.raises(raised) as stop:
            train(module)
        assert signal.getsignal(number) is handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert getattr(stop.value, "code", 143) == 143
