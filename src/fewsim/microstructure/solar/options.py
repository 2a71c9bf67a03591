"""The check of numeric options."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

from fewsim.errors import InputError


def number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """`value` as a float, if it is finite and lies from `low` to `high`."""
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        limits = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {limits}, not {value!r}")
    return float(value)


def positive(name: str, value: object) -> float:
    """`value` as a float, if it is finite and above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def count(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    number(name, value, low, high)
    return int(value)


def listed(values: object) -> list[object]:
    """A sequence as a list, and a single value as a list of one."""
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
