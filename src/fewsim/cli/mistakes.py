"""Which errors are a user's mistakes, and how they are worded."""

from typing import Any

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from fewsim.errors import InputError

MISTAKES = (InputError, OSError, HydraException, OmegaConfBaseException)
ERROR = "fewsim: error: "


def one_line(error: Any) -> str:
    """The cause and what to change, without Hydra's further lines."""
    lines = str(error).strip().splitlines() or [repr(error)]
    if isinstance(error, MissingConfigException) and error.options:
        return f"no {error.missing_cfg_file}; choose from {', '.join(error.options)}"
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r} as key=value: {lines[0]}"
    if isinstance(error, HydraException) and isinstance(error.__cause__, InputError):
        return str(error.__cause__)
    if isinstance(error, HydraException) and lines[0].startswith("Error in call to target"):
        return " ".join(lines[:2])
    if lines[0].startswith("Error locating target") and error.__cause__:
        cause = error.__cause__.__cause__ or error.__cause__
        hint = "" if "'fewsim." in lines[0] else "; name its folder with --config-dir"
        return f"{lines[0].split(',')[0]}: {cause!r}{hint}"
    if lines[0].startswith("Ambiguous value"):
        return f"{lines[0]}: add -m to sweep, or write a list as [a,b]"
    if lines[0].startswith("Could not override"):
        return f"{lines[0].split('. ')[0].rstrip('.')}: no such option; see --help"
    return lines[0]
