"""Help texts. A command's help is its file in conf/, whose first line says what it does."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
"""Inside the package in a wheel, and at the top of a checkout."""

COMMANDS = (
    *("run", "report", "predict"),
    *("init", "ask", "tell", "status"),
    *("generate", "featurize", "simulate"),
)
"""Each has conf/NAME.yaml, and `execute(config)` in the module of its name."""


def overview() -> str:
    """The list of commands."""
    lines = [f"  {name:<10} {_source(name).splitlines()[0].lstrip('# ')}" for name in COMMANDS]
    return "\n".join(
        [
            "usage: fewsim COMMAND [key=value ...]\n",
            *lines,
            "\nExample: fewsim run experiment=quickstart",
            "`fewsim COMMAND --help` lists a command's options.",
        ]
    )


def command_help(name: str) -> str:
    """What a command does, an example, its choices and its options with their defaults."""
    heading, defaults, options = _source(name).split("\n\n", maxsplit=2)
    choices = [
        f"  {group}: {', '.join(sorted(path.stem for path in (CONF / group).glob('[!_]*.yaml')))}"
        for group in re.findall(r"^  - (\w+):", defaults, flags=re.MULTILINE)
    ]
    sections = [
        f"usage: fewsim {name.partition('_')[0]} [key=value ...]",
        re.sub(r"(?m)^# ?", "", heading),
    ]
    if choices:
        sections.append("\n".join(["Choices (`--cfg job` shows the options of each):", *choices]))
    sections.append("Options (??? must be given):\n" + re.sub(r"(?m)^(?=.)", "  ", options))
    return "\n\n".join(sections).rstrip()


def _source(name: str) -> str:
    return (CONF / f"{name}.yaml").read_text(encoding="utf-8")
