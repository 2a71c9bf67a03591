"""Compiling a training step once, and replaying it as a CUDA graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import nn

WARM_UP_STEPS = 3


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` compiled for fixed shapes. New networks of the same sizes reuse the code."""
    return torch.compile(function, dynamic=False, options={"deterministic": True})


@contextmanager
def rewound(network: nn.Module, optimiser: torch.optim.Optimizer) -> Iterator[None]:
    """Undo, in place, the updates that a new optimiser makes inside the block."""
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    yield
    network.load_state_dict(before)
    for state in optimiser.state.values():
        for tensor in state.values():
            tensor.zero_()


def captured(
    step: Callable[[], None], network: nn.Module, optimiser: torch.optim.Optimizer
) -> Callable[[], None]:
    """A replay of `step`, which must read and write the same tensors at every call.

    The warm-up compiles, and creates the optimiser's state outside the graph. It leaves no trace.
    """
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with rewound(network, optimiser):
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_STEPS):
                step()
        torch.cuda.current_stream().wait_stream(stream)
        optimiser.zero_grad()  # the graph allocates the gradients from its own pool
        with torch.cuda.graph(graph, stream=stream):
            step()
    return graph.replay
