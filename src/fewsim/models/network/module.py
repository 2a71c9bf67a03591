"""The LightningModule that trains any network, with one step for the CPU and the GPU."""

from collections.abc import Callable

import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torchmetrics import MeanAbsoluteError, MeanSquaredError, MetricCollection

from fewsim.models.network.cuda_graph import captured, compiled
from fewsim.models.network.network import Network
from fewsim.models.network.recipe import PADDING, Recipe

UPDATES_PER_BATCH = 25
"""Lightning's loop costs as much as a small update, so each of its batches holds many."""


class NetworkModule(LightningModule):
    """One fit of a network. Its data, batch order and random numbers all lie on the device.

    Args:
        network: It is trained in place.
        recipe: How.
        inputs: The labelled rows (n, *shape), standardised, on the device that will train.
        targets: As `Network.loss` takes them, on the same device.
        seed: Decides the batch order, the augmentations and the dropout.

    Attributes:
        training_errors: `mse` and `mae` on the labelled rows, once trained.
        latents: The values (n, *outputs) that those errors are measured from.
        advance: Is told the number of updates made since its last call.
    """

    def __init__(
        self, network: Network, recipe: Recipe, inputs: Tensor, targets: Tensor, seed: int
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.recipe, self.inputs, self.targets = network, recipe, inputs, targets
        self.errors = MetricCollection({"mse": MeanSquaredError(), "mae": MeanAbsoluteError()})
        self.training_errors: dict[str, float] = {}
        self.generator = torch.Generator(inputs.device).manual_seed(seed)
        on_gpu = inputs.is_cuda
        self.all_rows, self.all_rates = recipe.schedule(len(inputs), self.generator, padded=on_gpu)
        # `update` reads these three, and they are refilled in place: a graph holds their addresses.
        self.rows, self.rate = self.all_rows[0].clone(), self.all_rates[0].clone()
        self.uniform = inputs.new_zeros(len(self.rows), network.draws)
        self.use_bfloat16 = on_gpu and recipe.bfloat16 and torch.cuda.is_bf16_supported(False)
        self.loss = compiled(Network.loss) if on_gpu and recipe.compile else Network.loss
        self.replay: Callable[[], None] | None = None
        self.advance: Callable[[int], None] = lambda updates: None

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.optimiser = self.recipe.new_optimiser(self.network.parameters(), self.rate)
        return self.optimiser

    def train_dataloader(self) -> range:
        """Lightning's batches, each named by its first update."""
        return range(0, len(self.all_rows), UPDATES_PER_BATCH)

    def on_train_start(self) -> None:
        # Lightning moves the weights and frees cuBLAS's workspace after a fit, so a graph is
        # captured anew for each. That is cheap; the compiled code is kept.
        if self.inputs.is_cuda:
            self.replay = captured(self.update, self.network, self.optimiser)

    def training_step(self, first: int) -> None:
        updates = range(first, min(first + UPDATES_PER_BATCH, len(self.all_rows)))
        for index in updates:
            self.rows.copy_(self.all_rows[index])
            self.rate.copy_(self.all_rates[index])
            self.uniform.uniform_(generator=self.generator)
            (self.replay or self.update)()
        self.advance(len(updates))

    def update(self) -> None:
        """One gradient step. It has fixed shapes, draws nothing and never waits for the device."""
        self.optimiser.zero_grad()
        batch = self.inputs[self.rows], self.targets[self.rows], self.rows != PADDING
        self.loss(self.network, *batch, self.uniform, self.use_bfloat16).backward()
        self.optimiser.step()

    def on_train_end(self) -> None:
        features, predictions = self.network.eval()(self.inputs)
        self.latents = self.network.latents(features, self.targets.double())
        errors = self.errors(predictions.mean(1).float(), self.latents.float())
        self.training_errors = {name: value.item() for name, value in errors.items()}
        self.optimiser.zero_grad()
        self.replay = None
        if features.isfinite().all():
            with torch.no_grad():
                self.network.last_layer.settle(features, self.latents)
