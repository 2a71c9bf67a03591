"""The input that an external program is given, and the output that it may answer with."""

import csv
import json
import math
import re
from pathlib import Path

import numpy as np

from fewsim.errors import SimulationError
from fewsim.files.atomic import atomic_path
from fewsim.files.cells import Notation
from fewsim.files.writers import write_csv
from fewsim.learning.pool import Pool

INPUT_FORMATS = ("npy", "txt", "csv", "json", "h5", "mat")

_number = Notation().number
_ASSIGNMENT = re.compile(r"\s*(\w[^=:]{0,99}?)\s*[=:]\s*(\S*)\s*")
_TWO_WORDS = re.compile(r"\s*([^\W\d]\w*)\s+(\S+)\s*")


def write_input(path: Path, one: Pool) -> None:
    """Write a pool's only structure or row, in the format that the suffix names."""
    values, names = np.asarray(one.values[0]), one.columns
    with atomic_path(path) as draft:
        match path.suffix:
            case ".npy":
                np.save(draft, values, allow_pickle=False)
            case ".json":
                plain = values.tolist()
                draft.write_text(
                    json.dumps(dict(zip(names, plain, strict=True)) if names else plain)
                )
            case ".csv" if names:
                write_csv(draft, ["id", *names], [[one.ids[0], *values.tolist()]])
            case ".csv" | ".txt":
                delimiter = "," if path.suffix == ".csv" else " "
                np.savetxt(draft, values.reshape(-1, values.shape[-1]), "%.17g", delimiter)
            case ".h5":
                import h5py

                with h5py.File(draft, "w") as file:
                    file["data"] = values
            case ".mat":
                from scipy.io import savemat

                savemat(draft, {"data": values})


def read_output(text: str, name: str) -> dict[str, float]:
    """The finite values in a program's output. A bare number is the value called `name`.

    The output is a JSON object, a header with one row of CSV, or lines of `name = value`. Other
    lines may stand before the first two and among the last.

    Raises:
        SimulationError: If there are none.
    """
    lines = [line for line in text.splitlines() if line.strip()]
    cells = _json_cells(text) or _json_cells(lines[-1]) or _cells(lines, name) if lines else {}
    numbers = {key.strip(): _number(cell) for key, cell in cells.items()}
    values = {
        key: value
        for key, value in numbers.items()
        if value is not None and math.isfinite(value) and key.casefold() not in ("id", "round", "")
    }
    if not values:
        raise SimulationError(f"its output holds no finite value: {text.strip()[-60:]!r}")
    return values


def _json_cells(text: str) -> dict[str, str]:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return {key: str(value) for key, value in parsed.items()} if isinstance(parsed, dict) else {}


def _cells(lines: list[str], name: str) -> dict[str, str]:
    named = filter(None, (_ASSIGNMENT.fullmatch(x) or _TWO_WORDS.fullmatch(x) for x in lines))
    cells = {match[1]: match[2] for match in named}
    try:
        *before, row = csv.reader(lines[-2:])
    except csv.Error:
        return cells
    header = before[0] if before and len(before[0]) == len(row) else []
    if len(row) == 1 and _number(row[0]) is not None:
        return {header[0] if header and header[0].isidentifier() else name: row[0]} | cells
    if len(header) > 1 and all(_number(cell) is None for cell in header):
        return dict(zip(header, row, strict=True)) | cells
    return cells
