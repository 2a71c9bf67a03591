"""Files that hold one structure: an image, a stack, an .npy array or GraSPI text."""

import math
import re
from pathlib import Path

import numpy as np

from fewsim.arrays import Array
from fewsim.errors import InputError
from fewsim.files import reading
from fewsim.files.reading import check_array_size, check_limit, read_text

IMAGE_SUFFIXES = (".png", ".tif", ".tiff")
TEXT_SUFFIXES = (".txt", ".dat")


def read_grid(path: Path) -> tuple[Array, bool]:
    """The 2D or 3D array in a file, and whether it is the brightness of a coloured image."""
    suffix = path.suffix.lower()
    coloured = False
    if suffix in IMAGE_SUFFIXES:
        grid, coloured = _brightness(_read_png(path) if suffix == ".png" else _read_tiff(path))
    else:
        grid = map_npy(path) if suffix == ".npy" else _read_graspi(path)
    grid = grid.squeeze()
    check_grid(grid.shape, grid.dtype)
    return grid, coloured


def holds_grid(path: Path) -> bool:
    """Whether a file in a folder is meant as a structure, unlike notes or a list of labels."""
    suffix = path.suffix.lower()
    if suffix in TEXT_SUFFIXES:
        first_line = read_text(path).lstrip()[:200].splitlines()[:1]
        return bool(re.fullmatch(r"[-+.\deE]+\s+[-+.\deE][-+.\deE\s]*", "".join(first_line)))
    return suffix in IMAGE_SUFFIXES or (suffix == ".npy" and map_npy(path).ndim > 1)


def check_grid(shape: tuple[int, ...], dtype: np.dtype) -> None:
    """Refuse anything but a 2D or 3D grid of real numbers."""
    if dtype.kind not in "biuf":
        raise InputError(f"structures must hold real numbers, not {dtype}")
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(f"a structure must have 2 or 3 axes, but its shape is {shape}")
    _check_cells(shape)


def map_npy(path: Path) -> Array:
    """An .npy file, memory-mapped and read-only. An array of objects cannot be mapped."""
    array = np.lib.format.open_memmap(path, mode="r")
    check_array_size(array.shape, array.itemsize)
    return array


def _check_cells(shape: tuple[int, ...]) -> None:
    check_limit(math.prod(shape), reading.MAX_STRUCTURE_CELLS, "cells in one structure")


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
        _check_cells(shape)
        values = np.loadtxt([" ".join(lines)], ndmin=1) if lines else np.empty(0)
        if values.size != math.prod(shape):
            raise InputError(
                f"the header {first!r} asks for {math.prod(shape)} values, but {values.size} follow"
            )
        values = values.reshape(shape)
    else:
        values = np.loadtxt([first, *lines])
    return values.astype(np.uint8) if np.isin(values, range(256)).all() else values


def _read_png(path: Path) -> Array:
    """Pixels (frames, rows, columns, channels) of anything that Pillow opens as PNG or TIFF."""
    from PIL import Image, ImageSequence

    frames = []
    with Image.open(path, formats=("PNG", "TIFF")) as image:
        size = image.size
        _check_cells((getattr(image, "n_frames", 1), *size))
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

    with tifffile.TiffFile(path) as file:
        page, series = file.pages.first, file.series
        is_plain = page.photometric.name in ("MINISBLACK", "RGB")
        # tifffile marks the booleans that it writes as white-is-zero, without inverting them.
        is_plain |= file.is_shaped and page.dtype == bool
        if not is_plain or page.compression.name not in ("NONE", "ADOBE_DEFLATE", "DEFLATE"):
            return _read_png(path)
        if len({part.shape for part in series}) > 1:
            raise InputError("the pages of the stack differ in size")
        shape, axes = series[0].shape, series[0].axes
        _check_cells((len(series), math.prod(shape) // min(page.samplesperpixel, 4)))
        pixels = np.stack([part.asarray() for part in series])
    return np.moveaxis(pixels, axes.index("S") + 1, -1) if "S" in axes else pixels[..., None]


def _brightness(pixels: Array) -> tuple[Array, bool]:
    """Grey levels as they are and colours as luma, from grey, grey and alpha, RGB or RGBA."""
    channels = pixels.shape[-1]
    if channels > 4:
        raise InputError(f"the image has {channels} channels; save it as grey or RGB")
    grey = pixels[..., 0]
    coloured = channels > 2 and bool((pixels[..., 1:3] != pixels[..., :1]).any())
    if coloured:
        # The last digits of the weights keep colours of equal luma apart.
        weights = (0.299 + 1e-7, 0.587 + 1e-10, 0.114)
        grey = sum(weight * pixels[..., at].astype(float) for at, weight in enumerate(weights))
    alpha = pixels[..., -1]
    has_holes = channels in (2, 4) and alpha.min() != alpha.max()
    if has_holes and len(np.unique(grey + 1j * alpha)) > len(np.unique(grey)):
        raise InputError("part of the image is transparent; save it on a solid background")
    return grey, coloured
