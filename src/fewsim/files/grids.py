"""Files that hold one structure: an image, a stack, an .npy array or GraSPI text."""

import logging
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError
from fewsim.files.reading import (
    check_cells,
    check_pool_size,
    read_text,
    reading,
)

IMAGE_SUFFIXES = (".png", ".tif", ".tiff")
TEXT_SUFFIXES = (".txt", ".dat")

_SHAPE_OF_GRID = re.compile(r"'shape': \(\d+, \d")  # in the header of an .npy file
_LINE_OF_NUMBERS = re.compile(r"\s*[-+.\d][-+.\deE]*[ \t]+[-+.\d][-+.\deE \t]*(\r|\n|\Z)")


def read_grid(path: Path) -> tuple[Array, bool]:
    """The 2D or 3D array in a file, and whether it is the brightness of a coloured image."""
    suffix = path.suffix.lower()
    coloured = False
    if suffix in IMAGE_SUFFIXES:
        pixels = _read_with_pillow(path) if suffix == ".png" else _read_tiff(path)
        grid, coloured = _brightness(pixels)
    else:
        grid = map_npy(path) if suffix == ".npy" else _read_graspi(path)
    grid = np.asarray(grid).squeeze()
    check_grid(grid.shape, grid.dtype)
    return grid, coloured


def holds_grid(path: Path) -> bool:
    """Whether a file in a folder is meant as a structure, unlike notes or a list of labels."""
    suffix = path.suffix.lower()
    if suffix in TEXT_SUFFIXES:
        return bool(_LINE_OF_NUMBERS.match(_start(path)))
    with reading(path):
        if suffix in IMAGE_SUFFIXES or _SHAPE_OF_GRID.search(_start(path)):
            return True
        return map_npy(path).ndim > 1


def check_grid(shape: tuple[int, ...], dtype: np.dtype) -> None:
    """Refuse anything but a 2D or 3D grid of real numbers."""
    if dtype.kind not in "biuf":
        raise InputError(f"structures must hold real numbers, not {dtype}")
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(f"a structure must have 2 or 3 axes, but its shape is {shape}")
    check_cells(shape)


def map_npy(path: Path) -> Array:
    """An .npy file, memory-mapped and read-only. An array of objects cannot be mapped."""
    array = np.lib.format.open_memmap(str(path), mode="r")  # A Path would be resolved first.
    check_pool_size(array.shape, array.itemsize)
    return array


def _start(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(1000).decode("ascii", "ignore").replace("\0", "")


def _read_graspi(path: Path) -> Array:
    """Values with x fastest, under an optional line `nx ny [nz]`, as ([nz,] ny, nx)."""
    text = read_text(path).strip()
    if not text:
        raise InputError("the file is empty")
    first, *lines = text.splitlines()
    words = first.split()
    sizes = [int(word) for word in words] if all(map(str.isdecimal, words[:4])) else []
    if len(sizes) in (2, 3) and min(sizes[:2]) > 1:
        shape = tuple(size for size in reversed(sizes) if size)
        check_cells(shape)
        values = np.loadtxt([" ".join(lines)], ndmin=1) if lines else np.empty(0)
        if values.size != math.prod(shape):
            raise InputError(
                f"the header {first!r} asks for {math.prod(shape)} values, but {values.size} follow"
            )
        values = values.reshape(shape)
    else:
        rows = [line for line in (first, *lines) if line.strip()]
        if len(lengths := {len(row.split()) for row in rows if row[0] != "#"}) > 1:
            raise InputError(f"the lines hold from {min(lengths)} to {max(lengths)} values")
        values = np.loadtxt(rows)
    with np.errstate(invalid="ignore"):
        small = values.astype(np.uint8)
    return small if np.array_equal(small, values) else values


def _read_with_pillow(path: Path) -> Array:
    """Pixels (frames, rows, columns, channels) of anything that Pillow opens as PNG or TIFF."""
    from PIL import Image, ImageSequence

    frames = []
    with (
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path, formats=("PNG", "TIFF")) as image,
    ):
        size = image.size
        check_cells((getattr(image, "n_frames", 1), *size))
        for frame in ImageSequence.Iterator(image):
            if frame.size != size:
                raise InputError("the pages of the stack differ in size")
            is_grey = frame.mode != "P" and len(frame.getbands()) == 1
            frames.append(np.atleast_3d(np.asarray(frame if is_grey else frame.convert("RGBA"))))
    pixels = np.stack(frames)
    return pixels.astype(np.uint8) if pixels.dtype == bool else pixels


def _read_tiff(path: Path) -> Array:
    """Pixels (..., channels). tifffile knows every data type, and Pillow the usual codecs."""
    import tifffile

    with _tifffile_errors_raised(), tifffile.TiffFile(path) as file:
        page: Any = file.pages.first
        series = file.series
        is_plain = page.photometric.name in ("MINISBLACK", "RGB")
        # tifffile marks the booleans that it writes as white-is-zero, without inverting them.
        is_plain |= file.is_shaped and page.dtype == bool
        if not is_plain or page.compression.name not in ("NONE", "ADOBE_DEFLATE", "DEFLATE"):
            return _read_with_pillow(path)
        if len({part.shape for part in series}) > 1:
            raise InputError("the pages of the stack differ in size")
        shape, axes = series[0].shape, series[0].axes
        check_cells((len(series), math.prod(shape) // min(page.samplesperpixel, 4)))
        pixels = np.stack([part.asarray() for part in series])
    return np.moveaxis(pixels, axes.index("S") + 1, -1) if "S" in axes else pixels[..., None]


@contextmanager
def _tifffile_errors_raised() -> Iterator[None]:
    """tifffile only logs that a stack is cut off, and returns the pages before the cut."""

    def raise_errors(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise OSError(record.getMessage())
        return True

    logger = logging.getLogger("tifffile")
    logger.addFilter(raise_errors)
    try:
        yield
    finally:
        logger.removeFilter(raise_errors)


def _brightness(pixels: Array) -> tuple[Array, bool]:
    """Grey levels as they are and colours as luma, from grey, grey and alpha, RGB or RGBA."""
    channels = pixels.shape[-1]
    if channels > 4:
        raise InputError(f"the image has {channels} channels; save it as grey or RGB")
    grey = pixels[..., 0]
    coloured = channels > 2 and bool((pixels[..., 1:3] != pixels[..., :1]).any())
    if coloured:
        # The last digits of the weights keep colours of equal luma apart.
        red, green, blue = np.moveaxis(pixels[..., :3], -1, 0)
        grey = (0.299 + 1e-7) * red + (0.587 + 1e-10) * green + 0.114 * blue
    alpha = pixels[..., -1]
    has_holes = channels in (2, 4) and alpha.min() != alpha.max()
    if has_holes and len(np.unique(grey + 1j * alpha)) > len(np.unique(grey)):
        raise InputError("part of the image is transparent; save it on a solid background")
    return grey, coloured
