"""A few dozen fields that hold the lowest bands for every k in a quadrant of the zone.

The equation is quadratic in k, so in such a basis each k is one small Hermitian problem. The basis
starts from the modes at the quadrant's corners. It grows until, at the corners and the centre, no
mode has a residual that matters, and no low mode is found outside it.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from fewsim.arrays import Array, Floats, Rows
from fewsim.errors import SimulationError
from fewsim.photonics.plane_waves import PlaneWaves

BANDS = 10
TOLERANCE = 1e-4
"""The largest estimated relative error of ω² at an anchor."""
MAX_FIELDS = 200
MAX_ROUNDS = 30

CORNERS = np.array([[0, 0], [0.5, 0], [0, 0.5], [0.5, 0.5]])
CENTRE = np.array([0.25, 0.25])
ANCHORS = np.vstack([CORNERS, CENTRE])
GUARD = 1.25
"""Modes up to this multiple of band ten's ω² are followed too: they may drop below it nearby."""
GUARD_WEIGHT = 0.3

START_RADIUS = 4.2
"""The corner modes are first solved on the waves with |k + G| below this, about 55 of them."""
START_CORRECTIONS = 3
START_STEP = 0.1
"""The most energy that one of these corrections may have."""
START_GUARD = 1.5

SCOUTS = 6
SCOUT_STEPS = 3
SCOUT_LEVEL = 2.0
"""A field outside the basis joins it if its ω² is below this multiple of band ten's."""
SCOUT_RADIUS = 3.5
"""No mode has a local wave number above ω·√ε_max. Below this one, the start has seen them all."""

# Once it has freed one large block, glibc keeps the smaller ones for reuse. Otherwise every
# temporary array here is mapped afresh, which costs a sixth of the time.
np.empty(2**24, dtype=np.uint8)


def k_weights(k: Floats) -> Floats:
    """The factors 1, kx, ky and |k|² (points, 4) of an operator's four terms."""
    return np.column_stack([np.ones(len(k)), k, np.square(k).sum(axis=1)])


def whitening(mass: Array) -> Array:
    """The lower triangular W with W·mass·W* = I."""
    return scipy.linalg.lapack.ztrtri(np.linalg.cholesky(mass), lower=True)[0]


def quadrant_operators(cell: Floats) -> tuple[Array, Array]:
    """The terms (4, n, n) whose sum with `k_weights` has the eigenvalues ω² of a cell of mean 1.

    Returns:
        The terms for (kx, ky), and those for (kx, -ky), both with 0 <= kx, ky <= 1/2.

    Raises:
        SimulationError: If the bands do not converge.
    """
    waves, mirror_waves = PlaneWaves(cell), PlaneWaves(np.roll(cell[:, ::-1], 1, axis=1))
    modes = _corner_modes(waves)
    mirror_fields = waves.mirrored(modes.fields, ANCHORS[modes.anchors, 1])
    return _converged(waves, modes.fields), _converged(mirror_waves, mirror_fields)


@dataclass
class _Modes:
    """Approximate modes, each scaled to the energy E*·|k + G|²·E = 1, or less for a guard.

    Attributes:
        anchors: The anchor (n,) of each.
        squares: Their ω² (n,).
        fields: Their coefficients (n, waves).
    """

    anchors: Rows
    squares: Floats
    fields: Array

    def corrections(self, waves: PlaneWaves, displacements: Array) -> tuple[Array, Array]:
        """ω²·ε·E / |k + G|² - E given ε·E, and its energy, about the relative error of ω²."""
        kinetic = waves.kinetic(ANCHORS)
        kinetic[:, waves.origin] = 1  # every basis holds the constant field
        factors = np.reciprocal(kinetic)[self.anchors]
        factors *= self.squares[:, None].astype(factors.dtype)
        steps = displacements * factors
        steps -= self.fields
        steps[:, waves.origin] = 0
        energies = np.square(steps.view(kinetic.dtype)) @ kinetic.repeat(2, axis=1).T
        return steps, energies[np.arange(len(steps)), self.anchors]


def _followed(squares: Floats, vectors: Array, *, guard: float = GUARD) -> tuple[Floats, Array]:
    """The ω² and the scaled rows of the eigenvectors that matter, but for the constant at Γ."""
    ratios = squares / squares[BANDS - 1]
    kept = (ratios > 1e-9) & (ratios < guard)
    weights = np.where(ratios[kept] < 1.01, 1, GUARD_WEIGHT)
    return squares[kept], (vectors[:, kept] * (weights / np.sqrt(squares[kept]))).T


def _corner_modes(waves: PlaneWaves) -> _Modes:
    anchors, squares, fields = [], [], []
    for anchor, kinetic in enumerate(waves.kinetic(CORNERS)):
        low = np.flatnonzero(kinetic < START_RADIUS**2)
        pencil = np.diag(kinetic[low].astype(complex)), waves.coupling(low)
        spectrum, vectors = scipy.linalg.eigh(*pencil, check_finite=False)
        values, rows = _followed(spectrum, vectors, guard=START_GUARD)
        anchors += [anchor] * len(values)
        squares.append(values)
        fields.append(np.zeros((len(rows), len(kinetic)), waves.dtype))
        fields[-1][:, low] = rows
    modes = _Modes(np.array(anchors), np.concatenate(squares), np.concatenate(fields))
    for _ in range(START_CORRECTIONS):
        steps, errors = modes.corrections(waves, waves.times_permittivity(modes.fields))
        if errors.max() > START_STEP:  # unchecked, poor modes would all turn into the lowest
            steps *= np.sqrt(START_STEP / np.maximum(errors, START_STEP))[:, None]
        modes.fields += steps
    return modes


def _converged(waves: PlaneWaves, start: Array) -> Array:
    basis = _Basis(waves)
    basis.extend(start, TOLERANCE)
    for _ in range(MAX_ROUNDS):
        terms, top, modes, displacements = basis.solve()
        steps, errors = modes.corrections(waves, displacements)
        missing = basis.scout(top) if errors.max() < TOLERANCE else steps[errors > TOLERANCE / 10]
        if errors.max() < TOLERANCE and not len(missing):
            return terms
        if len(basis.fields) > MAX_FIELDS:
            break
        basis.extend(missing, TOLERANCE / 2)
    raise SimulationError(f"the bands did not converge in a basis of {len(basis.fields)} fields")


class _Basis:
    """The constant field, which keeps band one exact near Γ, and fields without a constant part.

    Attributes:
        fields: The basis (n, waves), about orthonormal in the energy at the centre.
        displacements: ε times each field.
        matrices: The four terms of |k + G|², and ε, in this basis (5, n, n).
    """

    def __init__(self, waves: PlaneWaves) -> None:
        self.waves = waves
        self.fields = np.eye(1, len(waves.vectors), waves.origin, dtype=waves.dtype)
        self.displacements = waves.times_permittivity(self.fields)
        self.matrices = np.array([0, 0, 0, 1, 1], dtype=complex).reshape(5, 1, 1)
        self._kinetic = waves.kinetic(CENTRE)

    def extend(self, candidates: Array, detail: float) -> None:
        """Add what is new in the candidates, down to this energy."""
        new = self._new_directions(candidates, detail)
        self.fields = np.concatenate([self.fields, new])
        self.displacements = np.concatenate(
            [self.displacements, self.waves.times_permittivity(new)]
        )

        # One product gives two Hermitian matrices, as the two parts of H + i·H'.
        (x, y), conjugates = self.waves.vectors.T, self.fields.conj()
        diagonals = (x * x + y * y + 1j, 2 * x + 2j * y)
        pairs = [conjugates @ (self.fields * diagonal).T for diagonal in diagonals]
        mass = conjugates @ self.displacements.T
        parts = np.array([pairs[0], pairs[1], -1j * pairs[1], -1j * pairs[0], mass], dtype=complex)
        self.matrices = (parts + parts.conj().transpose(0, 2, 1)) / 2

    def solve(self) -> tuple[Array, float, _Modes, Array]:
        """The operator's terms, band ten's largest ω², the anchors' modes, and ε times them."""
        whiten = whitening(self.matrices[4])
        terms = whiten @ self.matrices[:4] @ whiten.conj().T
        spectra, vectors = np.linalg.eigh(np.tensordot(k_weights(ANCHORS), terms, 1))
        squares, rows = zip(*map(_followed, spectra, vectors), strict=True)
        anchors = np.arange(len(ANCHORS)).repeat([len(part) for part in rows])
        mix = (np.concatenate(rows) @ whiten.conj()).astype(self.waves.dtype)
        modes = _Modes(anchors, np.concatenate(squares), mix @ self.fields)
        return terms, spectra[:, BANDS - 1].max(), modes, mix @ self.displacements

    def scout(self, top: float) -> Array:
        """Fields outside the basis with ω² near `top` or below, by inverse iteration from noise.

        Residuals cannot show a mode that is missing whole, as one bound to a thin feature may be.
        """
        if top * self.waves.peak < SCOUT_RADIUS**2:
            return self.fields[:0]
        noise = np.random.default_rng(0).uniform(-1, 1, (SCOUTS, 2 * len(self._kinetic)))
        displaced = self.waves.times_permittivity(noise.view(complex).astype(self.waves.dtype))
        for _ in range(SCOUT_STEPS):
            fields = self._new_directions(displaced / self._kinetic, detail=0)
            displaced = self.waves.times_permittivity(fields)
        inverse_squares, mix = np.linalg.eigh(fields.conj() @ displaced.T)
        return mix[:, inverse_squares * top * SCOUT_LEVEL > 1].T @ fields

    def _new_directions(self, fields: Array, detail: float) -> Array:
        """The fields' principal directions outside the basis, in the energy at the centre."""
        if len(self.fields) > 1:
            gram = np.tensordot(k_weights(CENTRE[None])[0], self.matrices[:4], 1)
            overlaps = (self.fields @ (fields.conj() * self._kinetic).T).conj()
            shares = np.linalg.solve(gram, overlaps).astype(fields.dtype)
            fields = fields - shares.T @ self.fields
        fields[:, self.waves.origin] = 0
        energies, mix = np.linalg.eigh((fields.conj() * self._kinetic) @ fields.T)
        rounding = 20 * np.finfo(fields.dtype).eps * energies[-1]
        kept = energies > np.clip(detail, rounding, energies[-1] / 2)
        return (mix[:, kept] / np.sqrt(energies[kept])).T @ fields
