"""Random symmetries of the square lattice, applied to a whole batch of cells at once."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from fewsim.errors import InputError


@dataclass(frozen=True)
class LatticeSymmetries:
    """Gives each cell its own periodic shift, rotation and mirror, none of which changes a gap.

    All 8·size² combinations are equally likely: a sign for each axis and a swap of the axes make
    the four rotations and their mirror images.
    """

    draws: ClassVar[int] = 5

    def check(self, shape: tuple[int, ...]) -> None:
        """Raise InputError unless rows of this shape are square cells."""
        if len(shape) != 2 or shape[0] != shape[1]:
            raise InputError(
                f"rotations need square 2D cells, not rows of shape {shape}: "
                "set model.augmentation=null"
            )

    def __call__(self, cells: Tensor, uniform: Tensor) -> Tensor:
        """Move cells (batch, size, size) by one gather, as the numbers (batch, 5) in [0, 1) say."""
        size = cells.shape[-1]
        shifts = (uniform[:, 0:2, None] * size).long()
        signs = torch.where(uniform[:, 2:4, None] < 0.5, 1, -1)
        source = (signs * torch.arange(size, device=cells.device) + shifts) % size
        x, y = source[:, 0, :, None], source[:, 1, None, :]
        pixels = torch.where(uniform[:, 4, None, None] < 0.5, x * size + y, y * size + x)
        return cells.flatten(1).gather(1, pixels.flatten(1)).view(cells.shape)
