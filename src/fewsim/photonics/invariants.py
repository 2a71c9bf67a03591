"""Fourier features of a cell that, like its gap, ignore shifts and the scale of ε."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations_with_replacement, product
from typing import ClassVar, TypeAlias

import numpy as np

from fewsim.arrays import Array, Floats, Rows, pieces
from fewsim.errors import InputError
from fewsim.learning.contracts import StructureFeaturiser
from fewsim.learning.pool import Pool
from fewsim.parallel import threaded_map
from fewsim.photonics.cells import CONVENTION, as_permittivity

Waves: TypeAlias = tuple[tuple[int, int], ...]
"""Reciprocal lattice vectors G whose coefficients are multiplied."""

MAX_ORDER = 3
MIN_RESOLUTION = 2 * MAX_ORDER + 1
PIXELS_PER_BLOCK = 2**18


def _canonical(waves: Array | Waves) -> Waves:
    """One name for a product in any order and for its conjugate, which has every G negated."""
    return max(
        tuple(sorted(((sign * int(x), sign * int(y)) for x, y in waves), reverse=True))
        for sign in (1, -1)
    )


def _closed_products(factors: int, max_norm: int) -> list[Waves]:
    """The products of coefficients with 0 < |G|² <= max_norm whose G sum to zero."""
    orders = range(-MAX_ORDER, MAX_ORDER + 1)
    vectors = [(x, y) for x, y in product(orders, orders) if 0 < x * x + y * y <= max_norm]
    closed = {
        _canonical(waves)
        for waves in combinations_with_replacement(vectors, factors)
        if not any(map(sum, zip(*waves, strict=True)))
    }
    return sorted(closed, key=lambda waves: (np.square(waves).sum(), waves))


PAIRS = _closed_products(2, max_norm=10)
TRIPLES = _closed_products(3, max_norm=5)


@dataclass(kw_only=True)
class FourierInvariants(StructureFeaturiser):
    """54 numbers from the Fourier coefficients c_G = ε_G / ε_0 of a cell.

    `amp_*` are the 18 amplitudes |c_G| with |G|² <= 10. `re_*` and `im_*` are the real part and
    the absolute imaginary part of the 18 products c_G·c_G'·c_(-G-G') with every |G|² <= 5, each
    scaled to the cube root of its modulus. A name holds G, or G and G', with `m` for minus.
    """

    revision: ClassVar[int | None] = 1

    def reading(self) -> str:
        return CONVENTION

    def columns(self) -> list[str]:
        def name(kind: str, waves: Waves) -> str:
            return "_".join([kind, *(f"{x}{y}".replace("-", "m") for x, y in waves[:-1])])

        groups = [("amp", PAIRS), ("re", TRIPLES), ("im", TRIPLES)]
        return [name(kind, waves) for kind, group in groups for waves in group]

    def describe(self, structure: Array) -> Floats:
        cell = as_permittivity(structure)
        if len(cell) < MIN_RESOLUTION:
            raise InputError(f"Fourier features need {MIN_RESOLUTION} pixels a side or more")
        return _invariants(cell[None])[0]

    def transform(self, pool: Pool) -> Pool:
        if pool.columns is None:
            if len(pool):
                self._describe_named((pool.ids[0], pool.values[0]))  # checks the shape and the type
            blocks = pieces(len(pool), pool.values[:1].size, least=1, entries=PIXELS_PER_BLOCK)
            rows = threaded_map(partial(self._describe_block, pool), blocks)
            columns = self.columns()
            pool = Pool(pool.ids, np.vstack([np.empty((0, len(columns))), *rows]), columns)
        return super().transform(pool)

    def _describe_block(self, pool: Pool, rows: slice) -> Floats:
        ids, cells = pool.ids[rows], pool.values[rows]
        fit = (np.isfinite(cells) & (cells > 0)).all(axis=(1, 2))
        for row in np.flatnonzero(~fit).tolist():
            self._describe_named((ids[row], cells[row]))  # names the fault
        return _invariants(cells.astype(np.float64))


def symmetry_permutations() -> Rows:
    """How the square's eight point symmetries reorder the 54 columns, as an array (8, 54).

    Row 4·mirrored + turns is for `np.rot90(cell.T if mirrored else cell, turns)`, whose features
    are `features[row]`. A half turn changes no feature, so rows 0, 1, 4 and 5 cover all.
    """
    quarter_turn, mirror = np.array([[0, -1], [1, 0]]), np.array([[0, 1], [1, 0]])
    permutations = []
    for mirrored, turns in product(range(2), range(4)):
        move = np.linalg.matrix_power(quarter_turn, turns) @ np.linalg.matrix_power(
            mirror, mirrored
        )
        pairs, triples = (
            np.array([group.index(_canonical(np.array(waves) @ move)) for waves in group])
            for group in (PAIRS, TRIPLES)
        )
        permutations.append([*pairs, *(len(PAIRS) + triples), *(len(PAIRS + TRIPLES) + triples)])
    return np.array(permutations, dtype=np.intp)


def _invariants(cells: Floats) -> Floats:
    """The features (n, 54) of permittivities (n, m, m)."""
    waves = _fourier_rows(cells.shape[1])
    along_y = (cells @ waves.view(np.float64)).view(np.complex128)
    spectrum = waves.T @ along_y
    spectrum /= spectrum[:, :1, :1].real.copy()
    pairs, triples = np.array(PAIRS), np.array(TRIPLES)
    amplitudes = np.abs(spectrum[:, pairs[:, 0, 0], pairs[:, 0, 1]])
    products = spectrum[:, triples[..., 0], triples[..., 1]].prod(axis=-1)
    products = np.cbrt(np.abs(products)) * np.exp(1j * np.angle(products))
    return np.concatenate([amplitudes, products.real, np.abs(products.imag)], axis=1)


@cache
def _fourier_rows(resolution: int) -> Array:
    """exp(-2πi·order·x) as (resolution, 7), with the orders arranged as an FFT has them."""
    orders = np.fft.fftfreq(MIN_RESOLUTION, 1 / MIN_RESOLUTION).round()
    return np.exp(-2j * np.pi * np.outer(np.arange(resolution) / resolution, orders))
