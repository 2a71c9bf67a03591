"""Backbones: what turns a row of inputs into the features that the last layer reads."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from fewsim.arrays import Array
from fewsim.errors import InputError
from fewsim.models.network.scaling import Scaling
from fewsim.options import items, whole_number

Shape = tuple[int, ...]


class Layers(nn.Module, ABC):
    """A backbone's weights.

    Attributes:
        width: The number of features.
        droppable: The number of units that dropout acts on.
    """

    width: int
    droppable: int

    @abstractmethod
    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        """The features (..., batch, width) of inputs (batch, *shape).

        A `mask` (..., batch or 1, droppable) multiplies the droppable units.
        """


class Backbone(ABC):
    """An architecture, from which every fit builds new layers."""

    @abstractmethod
    def check(self, shape: Shape) -> None:
        """Raise InputError unless rows of this shape suit the backbone."""

    @abstractmethod
    def scaling(self, inputs: Array) -> Scaling:
        """How to standardise the pool (n, *shape)."""

    @abstractmethod
    def build(self, shape: Shape) -> Layers:
        """New layers, initialised from torch's default generator, which the caller seeds."""


@dataclass
class CNN(Backbone):
    """Unpadded 3×3 convolutions, 2×2 max pooling and one dense layer, all with ReLU.

    Attributes:
        channels: The output channels of each convolution.
        width: The units of the dense layer.
    """

    channels: Sequence[int] = (32, 64)
    width: int = 128

    def __post_init__(self) -> None:
        self.channels = _sizes("channels", self.channels)
        self.width = whole_number("width", self.width, least=1)

    def check(self, shape: Shape) -> None:
        _require_images(shape)
        if min(shape) < (least := 2 * len(self.channels) + 2):
            raise InputError(f"the CNN needs at least {least}×{least} pixels, not {shape}")

    def scaling(self, inputs: Array) -> Scaling:
        return Scaling.of(inputs, shared=np.arange(inputs[0].size)[:, None])

    def build(self, shape: Shape) -> Layers:
        return _ConvolutionalLayers(shape, self.channels, self.width)


class _ConvolutionalLayers(Layers):
    def __init__(self, shape: Shape, channels: Sequence[int], width: int) -> None:
        super().__init__()
        rows, columns = (size // 2 - len(channels) for size in shape)
        stages: list[nn.Module] = []
        for before, after in pairwise([1, *channels]):
            stages += [nn.Conv2d(before, after, 3), nn.ReLU(inplace=True)]
        stages.insert(-1, nn.MaxPool2d(2))  # it commutes with the ReLU, which then has less to do
        self.convolutions = nn.Sequential(*stages)
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.dense = nn.Linear(rows * columns * channels[-1], width)
        self.width, self.droppable = width, self.dense.in_features + width

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        maps = self.convolutions(inputs[:, None]).permute(0, 2, 3, 1).flatten(1)
        if mask is None:
            return self.dense(maps).relu()
        return self.dense(maps * mask[..., self.width :]).relu() * mask[..., : self.width]


@dataclass
class PeriodicCNN(Backbone):
    """3×3 SiLU convolutions around a periodic cell, pooled over the cell, and one dense layer.

    It reads each cell over its own mean, so the target must not depend on the cell's scale.

    Attributes:
        channels: The output channels of each convolution. All but the last halve the grid.
        width: The units of the dense layer.
    """

    channels: Sequence[int] = (16, 32, 64, 64)
    width: int = 128

    def __post_init__(self) -> None:
        self.channels = _sizes("channels", self.channels)
        self.width = whole_number("width", self.width, least=1)

    def check(self, shape: Shape) -> None:
        _require_images(shape)

    def scaling(self, inputs: Array) -> Scaling:
        largest = max(float(inputs.max()), -float(inputs.min()))
        return Scaling(np.zeros(1), np.array([largest or 1.0]))

    def build(self, shape: Shape) -> Layers:
        return _PeriodicLayers(self.channels, self.width)


class _PeriodicLayers(Layers):
    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        stages: list[nn.Module] = []
        for depth, (before, after) in enumerate(pairwise([1, *channels]), start=1):
            stride = 1 if depth == len(channels) else 2
            convolution = nn.Conv2d(before, after, 3, stride, padding=1, padding_mode="circular")
            nn.init.kaiming_normal_(convolution.weight)
            stages += [convolution, nn.SiLU()]
        self.convolutions = nn.Sequential(*stages)
        self.dense = nn.Linear(channels[-1], width)
        self.width = self.droppable = width

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        cells = inputs[:, None]
        level = cells.abs().mean((2, 3), keepdim=True).clamp(min=torch.finfo(cells.dtype).tiny)
        hidden = nn.functional.silu(self.dense(self.convolutions(cells / level - 1).mean((2, 3))))
        return hidden if mask is None else hidden * mask


@dataclass(eq=False)
class MLP(Backbone):
    """Dense SiLU layers on a table.

    Attributes:
        widths: The units of each hidden layer.
        symmetries: A group of column permutations (k, columns) that leave the target unchanged.
            The features are averaged over it, which makes the posterior invariant.
        emphasis: For columns in one unit, a positive factor each. They then keep their relative
            sizes times these factors. By default each column is standardised on its own.
    """

    widths: Sequence[int] = (128, 128, 128)
    symmetries: Array | Sequence[Sequence[int]] | None = None
    emphasis: Sequence[float] | None = None

    def __post_init__(self) -> None:
        self.widths = _sizes("widths", self.widths)
        if self.symmetries is not None:
            group = np.asarray(self.symmetries)
            if group.ndim != 2 or (np.sort(group) != np.arange(group.shape[1])).any():
                raise InputError("each row of symmetries must be a permutation of the columns")
            members = {tuple(member) for member in group}
            if any(tuple(product) not in members for one in group for product in one[group]):
                raise InputError("symmetries must form a group, the identity included")
        if self.emphasis is not None:
            factors = np.asarray(self.emphasis)
            is_numeric = factors.ndim == 1 and factors.dtype.kind in "iuf"
            if not (is_numeric and (np.isfinite(factors) & (factors > 0)).all()):
                raise InputError("emphasis must be a list of positive numbers, or null")

    def check(self, shape: Shape) -> None:
        if len(shape) != 1:
            raise InputError(
                f"the MLP needs a table, but its inputs are structures of shape {shape}: "
                "choose features= for them"
            )
        if shape[0] == 0:
            raise InputError("the MLP needs a table with at least one column")
        if (columns := self.views(shape).shape[1]) != shape[0]:
            raise InputError(
                f"this network's symmetries permute {columns} columns, but the table has "
                f"{shape[0]}: use the features it was made for, or model=mlp"
            )
        if self.emphasis is not None:
            factors = np.asarray(self.emphasis)
            if len(factors) != shape[0] or (factors[self.views(shape)] != factors).any():
                raise InputError(
                    f"emphasis needs a factor for each of the {shape[0]} columns, "
                    "the same for columns that the symmetries exchange"
                )

    def scaling(self, inputs: Array) -> Scaling:
        scaling = Scaling.of(inputs, shared=self.views(inputs.shape[1:]))
        return scaling if self.emphasis is None else scaling.emphasising(np.array(self.emphasis))

    def build(self, shape: Shape) -> Layers:
        return _DenseLayers(self.views(shape), self.widths)

    def views(self, shape: Shape) -> Array:
        """The distinct column permutations (k, columns) that the features are averaged over."""
        if self.symmetries is None:
            return np.arange(shape[0])[None]
        return np.unique(self.symmetries, axis=0)


class _DenseLayers(Layers):
    views: Tensor

    def __init__(self, views: Array, widths: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("views", torch.tensor(views, dtype=torch.long), persistent=False)
        self.sizes = list(widths)
        self.dense = nn.ModuleList(nn.Linear(*ends) for ends in pairwise([views.shape[1], *widths]))
        self.width, self.droppable = widths[-1], sum(widths)

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        hidden = inputs[:, self.views]
        masks = None if mask is None else mask[..., None, :].split(self.sizes, -1)
        for depth, layer in enumerate(self.dense):
            hidden = nn.functional.silu(layer(hidden))
            if masks is not None:
                hidden = hidden * masks[depth]
        return hidden.mean(-2)


def _require_images(shape: Shape) -> None:
    if len(shape) != 2:
        found = "a table" if len(shape) == 1 else f"structures of shape {shape}"
        raise InputError(
            f"the CNN needs 2D structures, but its inputs are {found}: "
            "give it the structures without features, or choose model=mlp for features"
        )


def _sizes(name: str, sizes: Sequence[int]) -> list[int]:
    return [whole_number(f"each of {name}", size, least=1) for size in items(name, sizes, 1)]
