"""Folders with a file for each structure, named after its id."""

import hashlib
import logging
import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError, some_of
from fewsim.files.grids import IMAGE_SUFFIXES, TEXT_SUFFIXES, holds_grid, read_grid
from fewsim.files.reading import MAX_ROWS, check_array_size, check_limit, reading
from fewsim.learning.pool import Pool
from fewsim.parallel import parallel_map

WHITES = (1, 255, 65535)
"""The values that stand for phase 1 beside a 0."""
GRID_SUFFIXES = (".npy", *IMAGE_SUFFIXES, *TEXT_SUFFIXES)

_HARMLESS_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w.-]{0,98}[\w-])?", re.A)

log = logging.getLogger(__name__)


def file_name(id_: str) -> str:
    """A stem that is safe and distinct on any file system, even one that ignores letter case.

    A plain lower-case id is its own stem. Any other is spelled out in safe characters and
    followed by `~` and a hash, from which `read_structures` recovers it.
    """
    if _HARMLESS_NAME.fullmatch(id_) and id_ == id_.lower():
        return id_
    raw = id_.encode(errors="surrogatepass")
    spelled = re.sub(r"^-|[.~]", lambda mark: f"%{ord(mark[0]):X}", quote(raw, safe=""))
    return f"{spelled.replace('%', '+')[:200]}~{hashlib.sha256(raw).hexdigest()[:12]}"


def files_in(folder: Path) -> list[Path]:
    """The structure files in natural order, in which s2 comes before s10."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in GRID_SUFFIXES and path.name[0] != "." and not path.is_dir()
    ]
    check_limit(len(paths), MAX_ROWS, "files")
    grids = sorted(filter(holds_grid, paths), key=_natural_key)
    if ignored := sorted(path.name for path in set(paths).difference(grids)):
        log.warning("%s: no structure in %s", folder, some_of(ignored))
    if not grids:
        raise InputError(f"the folder has no structures ({', '.join(GRID_SUFFIXES)})")
    return grids


def read_files(paths: Sequence[Path]) -> Pool:
    """The structures under their files' stems; two phases are 0 for dark and 1 for light."""
    with closing(_grids(paths)) as grids:
        seen: list[_Grid] = []
        values = _two_phases(paths, grids, seen)
        if values is None:
            values = _plain_values(paths, chain(seen, grids))
    return Pool([_id_of(path) for path in paths], values)


@dataclass(frozen=True)
class _Grid:
    """One file's structure.

    Attributes:
        cells: The values or, if there are `levels`, 0 for the lower and 1 for the higher.
        levels: The lowest and the highest value, if there is none between them.
        coloured: Whether the values are the brightness of a coloured image.
    """

    cells: Array
    levels: Array | None
    coloured: bool

    @classmethod
    def read(cls, path: Path, reals_as_levels: bool) -> "_Grid":
        values, coloured = read_grid(path)
        if reals_as_levels or values.dtype.kind != "f":
            levels = np.array([values.min(), values.max()])
            is_high = values == levels[1]
            if (is_high | (values == levels[0])).all():
                return cls(is_high.view(np.uint8), levels, coloured)
        return cls(np.array(values), None, coloured)  # A mapped file would stay open.


def _read_if_sound(reals_as_levels: bool, path: str) -> _Grid | None:
    with suppress(Exception):
        return _Grid.read(Path(path), reals_as_levels)
    return None


def _grids(paths: Sequence[Path]) -> Generator[_Grid, None, None]:
    has_images = any(map(_is_image, paths))
    here = Path.cwd()  # A worker may have started in another folder.
    read = partial(_read_if_sound, has_images)
    grids = parallel_map(read, [str(here / path) for path in paths], "Reading structures")
    shape = None
    for path, grid in zip(paths, grids, strict=True):
        if grid is None:
            with reading(path):
                grid = _Grid.read(path, has_images)
        if (own := grid.cells.shape) != (shape := shape or own):
            raise InputError(f"{path}: its shape is {own}, but {paths[0].name} has {shape}")
        yield grid


def _two_phases(paths: Sequence[Path], grids: Iterator[_Grid], seen: list[_Grid]) -> Array | None:
    """The phases, or None unless the files together show two. `seen` gets the grids used up."""
    levels = []
    may_be_ranked = all(map(_is_image, paths))
    for row, grid in enumerate(grids):
        if grid.levels is None:
            if row and any(map(_is_image, paths)):
                log.warning("%s has over two grey levels, so none is read as a phase", paths[row])
            seen.append(grid)
            return None
        if not row:
            check_array_size((len(paths), *grid.cells.shape), 1)
            phases = np.empty((len(paths), *grid.cells.shape), np.uint8)
        phases[row] = grid.cells
        seen.append(_Grid(phases[row], grid.levels, grid.coloured))
        levels.append(grid.levels.tolist())
        may_be_ranked &= grid.coloured or grid.levels.dtype.kind != "f"
    highs = np.array(levels)[:, 1]
    distinct = np.unique(levels)
    if all(high in (0, *WHITES) and low in (0, high) for low, high in levels):
        phases[highs == 0] = 0
    elif may_be_ranked and len(distinct) == 2:
        log.info("Brightness %.0f is read as phase 0, and %.0f as phase 1", *distinct)
        phases[highs == distinct[0]] = 0
    else:
        return None
    return phases


def _plain_values(paths: Sequence[Path], grids: Iterable[_Grid]) -> Array:
    for row, stored in enumerate(grids):
        grid = stored.cells if stored.levels is None else stored.levels[stored.cells]
        if stored.coloured:
            raise InputError(
                f"{paths[row]}: colours are read as phases only if the images have exactly two "
                "among them; save them in black and white, or in grey"
            )
        if not row:
            check_array_size((len(paths), *grid.shape), grid.itemsize)
            values = np.empty((len(paths), *grid.shape), np.promote_types(grid.dtype, np.uint8))
        if (dtype := np.promote_types(values.dtype, grid.dtype)) != values.dtype:
            check_array_size(values.shape, dtype.itemsize)
            values[row:] = 0
            values = values.astype(dtype)
        values[row] = grid
    return values


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _id_of(path: Path) -> str:
    stem = os.fsencode(path.stem).decode(errors="replace")
    spelled = unquote(stem.rpartition("~")[0].replace("+", "%"))
    return spelled if "~" in stem and file_name(spelled) == stem else stem.strip()


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", _id_of(path).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], path.name
