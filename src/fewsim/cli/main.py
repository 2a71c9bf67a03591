"""The entry point: picks the command, hands it to Hydra, and words every mistake in one line."""

import sys

from fewsim.cli.help import COMMANDS, command_help, overview


def main() -> None:
    """Run `fewsim COMMAND key=value ...`."""
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("-h", "--help"):
        print(overview())
    elif name == "--version":
        from importlib.metadata import version

        print(f"fewsim {version('fewsim')}")
    elif name not in COMMANDS:
        sys.exit(f"fewsim: error: no command {name!r}; choose from {', '.join(COMMANDS)}")
    elif {"-h", "--help"} & set(arguments):
        print(command_help(name))
    else:
        from fewsim.cli.launch import launch

        launch(name, arguments)
