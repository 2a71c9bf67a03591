"""The direction of a search."""

from fewsim.errors import InputError


def direction(goal: str | None) -> int:
    """+1 for maximize and -1 for minimize."""
    if goal not in ("maximize", "minimize"):
        raise InputError(f"a search needs goal=maximize or goal=minimize, not {goal!r}")
    return 1 if goal == "maximize" else -1
