"""Times a campaign's commands on a large pool, each as a new process, start-up included.

python benchmarks/campaign.py [--rows 100000] [--labels 1000] [--model gp]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from fewsim.files.writers import write_csv

FEATURES = 20


def timed(folder: Path, note: str, *arguments: str) -> str:
    """Run a command on the campaign, print its times, and return its output."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "fewsim", *arguments, "dir=campaign"]
    output = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{arguments[0]:<7}{note:<34}{cpu:7.2f} s CPU {wall:7.2f} s wall", flush=True)
    return output.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--model", default="gp")
    options = parser.parse_args()
    table = np.random.default_rng(0).uniform(-1, 1, (options.rows, FEATURES))
    target = np.sin(3 * table[:, 0]) + table[:, 1] * table[:, 2] + 0.3 * table[:, 3:8].sum(axis=1)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def tell(ids: list[str]) -> None:
            write_csv(folder / "results.csv", ["id", "y"], ([i, target[int(i)]] for i in ids))
            timed(folder, f"{len(ids):,} results", "tell", "results=results.csv")

        columns = ["id", *(f"x{column}" for column in range(FEATURES))]
        write_csv(folder / "pool.csv", columns, ([i, *row] for i, row in enumerate(table.tolist())))
        start = "table=pool.csv", "target=y", f"model={options.model}"
        timed(folder, f"{options.rows:,} rows of {FEATURES} features", "init", *start)
        tell(list(map(str, range(options.labels))))
        for note in ("n=50, the first fit", "n=50, after 50 more labels"):
            tell(timed(folder, note, "ask", "n=50").split()[1:])
        timed(folder, f"{options.labels + 100:,} labels", "status")
        tell(list(map(str, range(options.rows))))
        timed(folder, f"{options.rows:,} labels", "status")


if __name__ == "__main__":
    main()
