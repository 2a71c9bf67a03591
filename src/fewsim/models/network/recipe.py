"""How a network is trained: the length, the batches, the learning rates and the optimiser."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from fewsim.errors import InputError
from fewsim.models.network.adadelta import Adadelta
from fewsim.options import choice, flag, number, whole_number

DEFAULT_STEPS = 600
PADDING = -1
"""The row that fills a short batch. It is a valid index, and it counts for nothing."""


@dataclass(kw_only=True)
class Recipe:
    """The options of training. The learning rate falls to zero along half a cosine.

    Attributes:
        steps: The number of updates, on full batches, with a new rate for each.
        epochs: Instead of `steps`: passes over the labels, each with one rate and a last batch
            that may be short. With neither, a fit has `DEFAULT_STEPS` steps.
        batch_size: The most rows in an update.
        optimiser: "adamw" or "adadelta".
        learning_rate: The first rate.
        weight_decay: Each update shrinks the weights by this times the rate.
        compile: On a GPU, compile the step before it is captured.
        bfloat16: On a GPU that has it, train the backbone in bfloat16.
    """

    steps: int | None = None
    epochs: int | None = None
    batch_size: int = 64
    optimiser: str = "adamw"
    learning_rate: float = 4e-3
    weight_decay: float = 0.3
    compile: bool = False
    bfloat16: bool = False

    def __post_init__(self) -> None:
        lengths = [name for name in ("steps", "epochs") if getattr(self, name) is not None]
        if len(lengths) > 1:
            raise InputError("steps and epochs are both set: make one of them null")
        for name in (*lengths, "batch_size"):
            setattr(self, name, whole_number(name, getattr(self, name), least=1))
        choice("optimiser", self.optimiser, "adamw", "adadelta")
        self.compile, self.bfloat16 = flag("compile", self.compile), flag("bfloat16", self.bfloat16)
        self.learning_rate = number("learning_rate", self.learning_rate, above=0)
        self.weight_decay = number("weight_decay", self.weight_decay, least=0)

    def schedule(self, n: int, generator: torch.Generator, padded: bool) -> tuple[Tensor, Tensor]:
        """The rows (updates, batch) and rates (updates,) of a fit, on the generator's device.

        Args:
            n: The number of labels.
            generator: Shuffles the rows anew for each pass.
            padded: Whether a batch has `batch_size` rows even if there are fewer labels.
        """
        batch, device = min(n, self.batch_size), generator.device
        rates = self.epochs or self.steps or DEFAULT_STEPS
        passes = self.epochs or math.ceil(rates * batch / n)
        rows = torch.rand(passes, n, generator=generator, device=device).argsort(stable=True)
        if self.epochs:
            rows = functional.pad(rows, (0, -n % batch), value=PADDING).view(-1, batch)
        else:
            rows = rows.flatten()[: rates * batch].view(-1, batch)
        if padded:
            rows = functional.pad(rows, (0, self.batch_size - batch), value=PADDING)
        elapsed = torch.arange(len(rows), device=device) // (len(rows) // rates) / rates
        return rows, self.learning_rate * (1 + torch.cos(math.pi * elapsed)) / 2

    def new_optimiser(self, weights: Iterable[Tensor], rate: Tensor) -> torch.optim.Optimizer:
        """An optimiser that reads `rate` at every update, and whose first state is all zeros."""
        if self.optimiser == "adadelta":
            return Adadelta(weights, rate, self.weight_decay, self.compile and rate.is_cuda)
        return torch.optim.AdamW(
            weights, rate, weight_decay=self.weight_decay, fused=True, capturable=rate.is_cuda
        )
