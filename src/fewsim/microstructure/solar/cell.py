"""The constants of a solar cell, and their values on the pixels of a morphology."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.constants import e as CHARGE
from scipy.constants import epsilon_0, nano, pi
from scipy.constants import k as BOLTZMANN
from scipy.ndimage import distance_transform_edt

from fewsim import options
from fewsim.arrays import Array, Floats

BESSEL_SERIES = np.polynomial.Polynomial([1, 1, 1 / 3, 1 / 18, 1 / 180, 1 / 2700])
"""Onsager's field enhancement J₁(2√(-2b)) / √(-2b), in powers of b."""


@dataclass(kw_only=True)
class Cell:
    """A donor-acceptor blend between ohmic contacts. The defaults are for P3HT:PCBM.

    Attributes:
        pixel_size: In nm.
        electron_mobility: In the acceptor, in m²/(V s).
        hole_mobility: In the donor, in m²/(V s).
        minority_mobility: The factor on a carrier's mobility in the other phase.
        interface_mobility: The factor on both mobilities in the interface band.
        interface_width: The band's reach to each side of the interface, in nm.
        exciton_mobility: In m²/(V s).
        exciton_lifetime: In s.
        donor_permittivity: Relative.
        acceptor_permittivity: Relative.
        band_gap: From the donor's HOMO to the acceptor's LUMO, in eV.
        temperature: In K.
        density_of_states: Of both bands, per m³.
        pair_distance: Of a bound electron and hole, in nm.
        generation: Excitons per m³ of donor and second.
        dark_margin: The share of the thickness at each electrode without generation.
        inert_margin: The same, without dissociation and recombination.
        selective_contacts: Whether the anode blocks electrons and the cathode holes. If not,
            they absorb them, and the current falls short of the net generation by that loss.
    """

    pixel_size: float = 1.0
    electron_mobility: float = 2e-7
    hole_mobility: float = 1.5e-7
    minority_mobility: float = 0.1
    interface_mobility: float = 0.5
    interface_width: float = 1.0
    exciton_mobility: float = 3.9e-9
    exciton_lifetime: float = 1e-6
    donor_permittivity: float = 3.0
    acceptor_permittivity: float = 3.9
    band_gap: float = 1.1
    temperature: float = 300.0
    density_of_states: float = 2.5e25
    pair_distance: float = 1.8
    generation: float = 1e28
    dark_margin: float = 0.05
    inert_margin: float = 0.08
    selective_contacts: bool = True

    def __post_init__(self) -> None:
        may_be_zero = {"generation": np.inf, "dark_margin": 0.5, "inert_margin": 0.5}
        for name in (option.name for option in fields(Cell) if option.type is float):
            value = getattr(self, name)
            if name in may_be_zero:
                setattr(self, name, options.number(name, value, 0, may_be_zero[name]))
            else:
                setattr(self, name, options.number(name, value, above=0))
        self.selective_contacts = options.flag("selective_contacts", self.selective_contacts)

    @property
    def thermal_voltage(self) -> float:
        """kT / q, in V."""
        return BOLTZMANN * self.temperature / CHARGE


class Film:
    """A cell's coefficients on each pixel, in SI units.

    A pixel that the interface band or a margin covers in part counts in part, so that these keep
    their size in nm on any grid.
    """

    def __init__(self, cell: Cell, acceptor: Array) -> None:
        self.cell = cell
        self.spacing = cell.pixel_size * nano
        band = _interface_band(acceptor, cell.interface_width / cell.pixel_size)

        def blend(in_donor: float, in_acceptor: float, in_band: float) -> Floats:
            return (1 - band) * np.where(acceptor, in_acceptor, in_donor) + band * in_band

        minority, interface = cell.minority_mobility, cell.interface_mobility
        self.electron_mobility = cell.electron_mobility * blend(minority, 1, interface)
        self.hole_mobility = cell.hole_mobility * blend(1, minority, interface)
        relative = cell.donor_permittivity, cell.acceptor_permittivity
        self.permittivity = epsilon_0 * blend(*relative, sum(relative) / 2)
        self.generation = cell.generation * ~acceptor * _interior(acceptor, cell.dark_margin)

        langevin = CHARGE * (cell.electron_mobility + cell.hole_mobility) / self.permittivity
        self.recombination = langevin * _interior(acceptor, cell.inert_margin)
        distance = cell.pair_distance * nano
        binding = CHARGE / (4 * pi * self.permittivity * distance * cell.thermal_voltage)
        attempts = 3 * interface * self.recombination / (4 * pi * distance**3)
        self._dissociation_at_no_field = band * attempts * np.exp(-binding)

    def dissociation(self, field_strength: Floats, derivative: int = 0) -> Floats:
        """The Onsager-Braun rate kd in 1/s, or a derivative of it, for a field in V/m."""
        b_per_field = CHARGE / (8 * pi * self.permittivity * self.cell.thermal_voltage**2)
        enhancement = BESSEL_SERIES.deriv(derivative)(b_per_field * field_strength)
        return self._dissociation_at_no_field * enhancement * b_per_field**derivative


def _interface_band(acceptor: Array, reach: float) -> Floats:
    """The share of each pixel that lies within `reach` pixels of the other phase."""
    if acceptor.all() or not acceptor.any():
        return np.zeros(acceptor.shape)
    to_other_phase = distance_transform_edt(acceptor) + distance_transform_edt(~acceptor)
    return np.clip(reach + 1 - to_other_phase, 0, 1)


def _interior(structure: Array, margin: float) -> Floats:
    """The share of each row that lies between the two margins, shaped to broadcast."""
    rows = len(structure)
    edges = np.clip(np.arange(rows + 1), margin * rows, (1 - margin) * rows)
    return np.diff(edges).reshape(rows, *[1] * (structure.ndim - 1))
