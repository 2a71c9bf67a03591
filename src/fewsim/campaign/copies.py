"""Duplicates in a pool, and copies under the symmetries that leave a property unchanged."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import permutations, product

import numpy as np

from fewsim.arrays import Array, blocks
from fewsim.errors import InputError, some_of

SYMMETRIES = ("sides", "flip", "turns", "shifts")
"""Mirrors and swaps of the axes after the first; the mirror of the first; every mirror and right
angle; periodic shifts."""


def check_symmetry(symmetry: Collection[str]) -> None:
    """Raise InputError for a name that is not in SYMMETRIES."""
    if unknown := [name for name in symmetry if name not in SYMMETRIES]:
        raise InputError(f"no symmetry {some_of(unknown)}; choose from {some_of(SYMMETRIES)}")


def find_copies(values: Array, symmetry: Collection[str] = ()) -> dict[int, int]:
    """For each row of (n, ...) that repeats an earlier one, the first of them. Linear in n."""
    first: dict[bytes, int] = {}
    copies = {}
    for row in _suspects(values) if symmetry else range(len(values)):
        images = map(_digest, _images(values[row], symmetry) if symmetry else [values[row]])
        if (original := first.setdefault(next(images), row)) == row:
            first |= dict.fromkeys(images, row)
        else:
            copies[row] = original
    return copies


def _suspects(values: Array) -> list[int]:
    """The rows that share their fingerprint."""
    prints = np.concatenate([_fingerprints(block) for block in blocks(values)]).tolist()
    counts = Counter(prints)
    return [row for row, fingerprint in enumerate(prints) if counts[fingerprint] > 1]


def _digest(values: Array) -> bytes:
    return hashlib.sha256((values + 0).tobytes()).digest()  # -0.0 + 0 is 0.0


def _fingerprints(block: Array) -> Array:
    """A number (n,) that no mirror, turn or shift changes: a hash of every neighbourhood."""
    axes = tuple(range(1, block.ndim))
    hashed = _mixed((block.astype(np.float32) + 0).view(np.uint32))
    around = sum(np.roll(hashed, side, axis) for axis in axes for side in (-1, 1))
    return _mixed(hashed * np.uint32(31) + around).sum(axis=axes, dtype=np.uint64)


def _mixed(words: Array) -> Array:
    words = (words ^ (words >> 16)) * np.uint32(0x9E3779B1)
    return words ^ (words >> 15)


def _images(structure: Array, symmetry: Collection[str]) -> Iterator[Array]:
    """The structure, then its mirrors and turns, each at a shift that its content decides."""
    turns, axes = "turns" in symmetry, range(structure.ndim)
    sides, flip = turns or "sides" in symmetry, turns or "flip" in symmetry
    steps = list(product((1, -1)[: 1 + flip], *[(1, -1)[: 1 + sides]] * (structure.ndim - 1)))
    for order in permutations(axes):
        turned = structure.transpose(order)
        allowed = turns or (order[0] == 0 if sides else order == tuple(axes))
        for step in steps if allowed and turned.shape == structure.shape else ():
            image = turned[tuple(slice(None, None, each) for each in step)]
            yield _anchored(image) if "shifts" in symmetry else image


def _anchored(structure: Array) -> Array:
    """Shifted to the peak of its correlation with fixed noise, which moves with the structure."""
    axes, field = tuple(range(structure.ndim)), structure.astype(np.float64)
    spectrum = np.fft.rfftn(field - field.mean()) * _noise_spectrum(field.shape)
    peak = np.unravel_index(np.fft.irfftn(spectrum, field.shape, axes).argmax(), field.shape)
    return np.roll(structure, [-int(at) for at in peak], axes)


@lru_cache(maxsize=1)
def _noise_spectrum(shape: tuple[int, ...]) -> Array:
    return np.fft.rfftn(np.random.default_rng(0).standard_normal(shape))
