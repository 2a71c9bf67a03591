"""Adadelta as one compiled function.

torch has no fused Adadelta, and a compiled `torch.optim.Adadelta.step` is tied to one optimiser's
tensors, so every fit would compile it again. A function of plain tensors compiles once.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from fewsim.models.network.cuda_graph import compiled

DECAY = 0.9
EPSILON = 1e-6


def update(groups: list[tuple[Tensor, Tensor, Tensor, Tensor]], rate: Tensor, decay: float) -> None:
    """Step each (weights, gradient, mean squared gradient, mean squared step) in place."""
    for weights, gradient, squared_gradient, squared_step in groups:
        squared_gradient.mul_(DECAY).addcmul_(gradient, gradient, value=1 - DECAY)
        step = (squared_step + EPSILON).div_(squared_gradient + EPSILON).sqrt_().mul_(gradient)
        squared_step.mul_(DECAY).addcmul_(step, step, value=1 - DECAY)
        if decay:
            step.add_(weights, alpha=decay)
        weights.sub_(step.mul_(rate))


class Adadelta(torch.optim.Optimizer):
    """Adadelta with torch's constants, a tensor for its rate, and decoupled weight decay."""

    def __init__(
        self, weights: Iterable[Tensor], rate: Tensor, weight_decay: float, compile: bool
    ) -> None:
        super().__init__(weights, {"lr": rate, "weight_decay": weight_decay})
        self._update = compiled(update) if compile else update
        for tensor in self.param_groups[0]["params"]:
            self.state[tensor] = {
                name: torch.zeros_like(tensor) for name in ("squared_gradient", "squared_step")
            }

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        groups = [
            (tensor.detach(), tensor.grad, state["squared_gradient"], state["squared_step"])
            for tensor, state in self.state.items()
            if tensor.grad is not None
        ]
        self._update(groups, self.param_groups[0]["lr"], self.param_groups[0]["weight_decay"])
