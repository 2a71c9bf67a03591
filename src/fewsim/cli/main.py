"""The entry point: picks the command, hands it to Hydra, and words every mistake in one line."""

import sys
from pathlib import Path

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
        print(command_help(_for_folder(name, arguments)))
    else:
        from fewsim.cli.launch import launch

        launch(_for_folder(name, arguments), arguments)


def _for_folder(name: str, arguments: list[str]) -> str:
    """`run` has other options on a campaign, whose pool and model are settled."""
    folders = [text[4:].strip("'\"") for text in arguments if text.startswith("dir=")]
    if name != "run" or not folders:
        return name
    from fewsim.campaign.folder import RunFolder

    return "run_campaign" if RunFolder.is_campaign(Path(folders[-1])) else name
