"""The choice between the CPU and a GPU."""

import re

import torch

from fewsim.errors import InputError


def resolve_device(name: str) -> torch.device:
    """The device of this name; "auto" is the GPU if there is one."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", str(name)):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    device = torch.device("cuda" if name == "auto" else name)
    if (device.index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"device={name} is not available: torch finds {found} GPUs")
    return device
