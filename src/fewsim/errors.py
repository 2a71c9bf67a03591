"""The errors that fewsim raises on purpose."""

from collections.abc import Sequence


class InputError(ValueError):
    """A user's mistake. The message is one line that names the cause and what to change."""


class SimulationError(RuntimeError):
    """One structure could not be simulated. It fails that id and never ends a run."""


def some_of(items: Sequence[object], most: int = 5) -> str:
    """The first few items, quoted, for a message."""
    shown = ", ".join(repr(str(item)) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
