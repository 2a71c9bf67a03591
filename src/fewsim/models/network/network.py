"""A backbone under a last layer, usable without Lightning."""

from typing import Protocol

import torch
from torch import Tensor, nn

from fewsim.models.network.backbones import Layers, Shape
from fewsim.models.network.clipped import within
from fewsim.models.network.last_layer import LastLayer

CHUNK_ROWS, CHUNK_VALUES = 256, 2**16
"""One forward pass of a prediction takes at most so many rows times masks, and input values."""


class Augmentation(Protocol):
    """A random change of each input that leaves its target as it is.

    It draws nothing itself, so it can be compiled and captured, and a fit repeats exactly.
    """

    @property
    def draws(self) -> int:
        """How many random numbers one input needs."""

    def check(self, shape: Shape) -> None:
        """Raise InputError unless rows of this shape can be augmented."""

    def __call__(self, inputs: Tensor, uniform: Tensor) -> Tensor:
        """Change inputs (batch, *shape) as the numbers (batch, draws) in [0, 1) say."""


class Network(nn.Module):
    """Layers, a last layer and, with dropout, the masks that all its predictions share.

    Attributes:
        draws: How many random numbers `loss` needs for a row.
    """

    masks: Tensor | None

    def __init__(
        self,
        layers: Layers,
        last_layer: LastLayer,
        augmentation: Augmentation | None = None,
        dropout: float = 0.0,
        dropout_masks: int = 1,
    ) -> None:
        super().__init__()
        self.layers, self.last_layer = layers, last_layer
        self.augmentation, self.dropout = augmentation, dropout
        dropped = layers.droppable if dropout else 0
        self.draws = dropped + (augmentation.draws if augmentation else 0)
        masks = self._mask(torch.rand(dropout_masks, 1, dropped)) if dropout else None
        self.register_buffer("masks", masks)

    def loss(
        self, inputs: Tensor, targets: Tensor, counted: Tensor, uniform: Tensor, bfloat16: bool
    ) -> Tensor:
        """The loss of one batch, with no branch on a tensor's value.

        Args:
            inputs: (batch, *shape).
            targets: (batch,), or the bounds (batch, 3, outputs) of `clipped.within`.
            counted: (batch,), False for the rows that only pad a short batch.
            uniform: (batch, draws) in [0, 1), for augmentation and dropout.
            bfloat16: Whether the backbone computes in bfloat16. The last layer never does.
        """
        if self.augmentation:
            inputs = self.augmentation(inputs, uniform[:, : self.augmentation.draws])
        mask = self._mask(uniform[:, -self.layers.droppable :]) if self.dropout else None
        # Graph capture does not support autocast's cache of cast weights.
        with torch.autocast(inputs.device.type, torch.bfloat16, bfloat16, cache_enabled=False):
            features = self.layers(inputs, mask)
        features = features.float()
        latents = self.latents(features, targets)
        return self.last_layer.loss(features, latents, counted / counted.sum())

    def latents(self, features: Tensor, targets: Tensor) -> Tensor:
        """What the last layer should give (n, *outputs): the targets, or the nearest in bounds."""
        return targets if targets.ndim == 1 else within(self.last_layer(features).detach(), targets)

    @torch.no_grad()
    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """In double precision, the features (n, width) and predictions (n, masks, *outputs).

        The features are the mean over the masks. Without dropout there is one prediction.
        """
        features, predictions = [], []
        masks = 1 if self.masks is None else len(self.masks)
        rows = min(CHUNK_ROWS // masks, CHUNK_VALUES // inputs.shape[1:].numel())
        for chunk in inputs.split(max(1, rows)):
            hidden = self.layers(chunk, self.masks).double()
            hidden = hidden.reshape(masks, len(chunk), self.layers.width)
            features.append(hidden.mean(0))
            predictions.append(self.last_layer(hidden).transpose(0, 1))
        return torch.cat(features), torch.cat(predictions)

    def _mask(self, uniform: Tensor) -> Tensor:
        return (uniform >= self.dropout) / (1 - self.dropout)
