"""Checks of options. Each returns the clean value, or raises an InputError that names it."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

from fewsim.errors import InputError

Choice = TypeVar("Choice")


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """An int from `least` to `most`. 5.0 and NumPy's integers will do, and booleans will not."""
    if not (_is_finite(value) and value == int(value) and least <= value <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def number(
    name: str,
    value: Any,
    least: float = -math.inf,
    most: float = math.inf,
    *,
    above: float = -math.inf,
    below: float = math.inf,
) -> float:
    """A finite float. It may equal `least` and `most`, but neither `above` nor `below`."""
    if not (_is_finite(value) and least <= value <= most and above < value < below):
        bounds = {"at least": least, "above": above, "at most": most, "below": below}
        span = " and ".join(f"{word} {x:g}" for word, x in bounds.items() if math.isfinite(x))
        kind = f"a number that is {span}" if span else "a finite number"
        raise InputError(f"{name} must be {kind}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """True or false, for which 1 and 0 may stand."""
    if _is_list(value) or value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, *choices: Choice) -> Choice:
    """The one of `choices` that the value equals."""
    if _is_list(value) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
    return choices[choices.index(value)]


def items(
    name: str, value: Any, shortest: int = 0, longest: float = math.inf, *, or_single: bool = False
) -> list[Any]:
    """A list with `shortest` to `longest` entries. With `or_single`, one value is a list of one."""
    entries = list(value) if _is_list(value) else [value]
    if not ((or_single or _is_list(value)) and shortest <= len(entries) <= longest):
        span = f"{shortest} or more" if longest == math.inf else f"{shortest} to {longest}"
        count = shortest if shortest == longest else span
        raise InputError(f"{name} must be a list of {count} entries, not {value!r}")
    return entries


def _is_finite(value: Any) -> bool:
    if isinstance(value, bool):
        return False
    return isinstance(value, Integral) or (isinstance(value, Real) and math.isfinite(value))


def _is_list(value: Any) -> bool:
    single = isinstance(value, str | Mapping) or getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not single
