"""Checks of the kinds of option that the microstructure classes share."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

from fewsim.errors import InputError


def whole_number(name: str, value: Any, lowest: int, highest: float = math.inf) -> int:
    """An integer from `lowest` to `highest`, both included."""
    if not (_is_number(value) and value == int(value) and lowest <= value <= highest):
        span = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def number_between(name: str, value: Any, lowest: float, highest: float = math.inf) -> float:
    """A finite number strictly between `lowest` and `highest`."""
    if not (_is_number(value) and lowest < value < highest):
        span = f"above {lowest:g}" + ("" if highest == math.inf else f" and below {highest:g}")
        raise InputError(f"{name} must be a number {span}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """True or false."""
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def items(name: str, value: Any, shortest: int, longest: float = math.inf) -> list[Any]:
    """A list with `shortest` to `longest` entries."""
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    entries = list(value) if is_list else []
    if not shortest <= len(entries) <= longest:
        span = f"{shortest} or more" if longest == math.inf else f"{shortest} to {longest}"
        count = shortest if shortest == longest else span
        raise InputError(f"{name} must be a list of {count} entries, not {value!r}")
    return entries


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
