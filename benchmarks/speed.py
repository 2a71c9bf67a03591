"""Time every feature as a command and as a Python call, at two sizes, beside its peers.

    python benchmarks/speed.py [--only PATTERN] [--peer NAME=PYTHON ...]

It prints the table of docs/performance.md, which explains it. Rows that `--only` leaves out are
taken from the earlier results in the folder.
"""

import argparse
import json
import math
import multiprocessing
import os
import re
import secrets
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from timing.cases import CASES
from timing.comparisons import PEERS
from timing.measure import GROWTH, Case, measure

HEADER = (
    *("Feature", "Input", "Command, s", "Peak, GB", "Two cores"),
    *("Python, s", "Order of time", "Adds, MB", "Order of memory", "Peer's time over ours"),
)
LEAST_MEGABYTES = 2
"""A call that adds less is counted as adding this: the allocator hides the rest."""


def row(case: Case, figures: dict[str, Any]) -> list[str]:
    """The cells under HEADER."""
    commands, calls = figures["command"], figures["call"]
    sizes = case.size.format(f"{case.small:,} → {GROWTH * case.small:,}")
    first = f" (first {_rounded(figures['first']['cpu'])})" if "first" in figures else ""
    cells = [f"`{case.name}`", sizes, _both(commands, "cpu") + first]
    cells.append(_rounded(commands[-1]["peak"] / 1000))
    two_cores = figures.get("two_cores")
    cells.append(f"{commands[-1]['wall'] / two_cores['wall']:.2f}×" if two_cores else "")
    for key, least, order in zip(
        ("cpu", "peak"), (1e-4, LEAST_MEGABYTES), case.orders, strict=True
    ):
        held = [{key: max(call[key], least)} for call in calls]
        exponent = held and math.log(held[1][key] / held[0][key], GROWTH)
        cells += [_both(held, key), f"{exponent:z.1f} ({order:g})" if held else ""]
    return [*cells, "; ".join(figures.get("peers", ()))]


def _both(measurements: list[dict[str, float]], key: str) -> str:
    return " → ".join(_rounded(measurement[key]) for measurement in measurements)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}"


def _measure(index: int, *arguments: Any) -> dict[str, Any]:
    return measure(CASES[index], *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="a pattern for a row's feature and input")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the inputs")
    parser.add_argument("--dir", type=Path, default=Path("outputs/bench"))
    parser.add_argument(
        "--peer", action="extend", nargs="+", default=[], help=f"NAME=PYTHON, of {', '.join(PEERS)}"
    )
    options = parser.parse_args()
    pairs = (text.partition("=")[::2] for text in options.peer)
    peers = {name: str(Path(python).absolute()) for name, python in pairs}
    if unknown := peers.keys() - set(PEERS):
        parser.error(f"no peer {', '.join(unknown)}")
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    options.dir.mkdir(parents=True, exist_ok=True)
    rows = [list(HEADER), ["---"] * len(HEADER)]
    for index, case in enumerate(CASES):
        path = options.dir / (re.sub(r"\W+", "_", f"{case.name} {case.size}") + ".json")
        if re.search(options.only, f"{case.name} {case.size}"):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                figures = process.submit(_measure, index, options.seed, cores, peers).result()
            path.write_text(json.dumps(figures | {"seed": options.seed}))
            print(*row(case, figures), sep=" | ", file=sys.stderr)
        if path.exists():
            rows.append(row(case, json.loads(path.read_text())))
    print(*(f"| {' | '.join(cells)} |" for cells in rows), sep="\n")


if __name__ == "__main__":
    main()
