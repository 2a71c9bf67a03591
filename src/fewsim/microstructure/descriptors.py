"""The 21 graph descriptors of a donor-acceptor morphology, as GraSPI defines them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewsim import options
from fewsim.arrays import Array, Floats
from fewsim.learning.contracts import StructureFeaturiser
from fewsim.microstructure.phases import phase_indices

NAMES = (
    "ABS_f_D",
    "DISS_wf10_D",
    "STAT_e",
    "STAT_n_D",
    "STAT_n_A",
    "STAT_CC_D",
    "STAT_CC_A",
    "STAT_CC_D_An",
    "STAT_CC_A_Ca",
    "ABS_wf_D",
    "DISS_f10_D",
    "CT_f_e_conn",
    "CT_f_conn_D_An",
    "CT_f_conn_A_Ca",
    "CT_e_conn",
    "CT_e_D_An",
    "CT_e_A_Ca",
    "CT_f_D_tort1",
    "CT_f_A_tort1",
    "CT_n_D_adj_An",
    "CT_n_A_adj_Ca",
)
DIFFUSION_LENGTH_NM = 10.0
ABSORPTION_LENGTH_NM = 100.0
CATHODE_ROW, ANODE_ROW = 0, -1


@dataclass(kw_only=True)
class Descriptors(StructureFeaturiser):
    """Light absorption, exciton dissociation and charge transport, read from the pixel graph.

    Phase 0 is the donor and phase 1 the acceptor. Axis 0 runs from the cathode to the anode, in
    2D and in 3D. A fraction of an empty set is 0.

    Attributes:
        pixel_size: The side of a pixel in nm.
        periodic: Whether the sides wrap round; the electrodes never do.
    """

    revision: ClassVar[int | None] = 1

    pixel_size: float = 1.0
    periodic: bool = False

    def __post_init__(self) -> None:
        self.pixel_size = options.number("pixel_size", self.pixel_size, above=0)
        self.periodic = options.flag("periodic", self.periodic)

    def reading(self) -> str:
        return (
            "0 is the donor and 1 the acceptor; the first row (axis 0) touches the cathode and the "
            f"last the anode; pixels of {self.pixel_size:g} nm; "
            f"{'periodic' if self.periodic else 'closed'} sides"
        )

    def columns(self) -> list[str]:
        return list(NAMES)

    def describe(self, structure: Array) -> Floats:
        from fewsim.microstructure.pixel_graph import PixelGraph  # a table needs no numba

        phases = phase_indices(structure, 2)
        graph = PixelGraph(phases, self.periodic)
        donor, acceptor = phases == 0, phases == 1
        component = graph.components()
        to_interface = graph.step_to_other_phase() / 2
        at_interface = np.isfinite(to_interface)
        n_rows, n_donor = len(phases), np.count_nonzero(donor)
        rows = np.arange(n_rows).reshape(-1, *[1] * (phases.ndim - 1))

        values: dict[str, float | np.number] = {}
        connected = np.zeros_like(donor)
        for name, electrode, phase, row in [
            ("D", "An", donor, ANODE_ROW),
            ("A", "Ca", acceptor, CATHODE_ROW),
        ]:
            sizes = np.bincount(component[phase], minlength=component.max() + 1)
            touches = np.zeros(len(sizes), dtype=bool)
            touches[component[row][phase[row]]] = True
            useful = touches[component]
            connected |= useful
            # A straight path is under one pixel longer than its height, so it never steps aside.
            height = np.abs(rows - rows[row])
            short = graph.forward_path_lengths(row) < height * (1 + 1 / n_rows)
            straight = phase & (short | (height == 0))
            n_useful = np.count_nonzero(useful)
            values |= {
                f"STAT_n_{name}": sizes.sum(),
                f"STAT_CC_{name}": np.count_nonzero(sizes),
                f"STAT_CC_{name}_{electrode}": np.count_nonzero(touches),
                f"CT_f_conn_{name}_{electrode}": _fraction(n_useful, sizes.sum()),
                f"CT_e_{name}_{electrode}": np.count_nonzero(useful & at_interface),
                f"CT_f_{name}_tort1": _fraction(np.count_nonzero(straight), n_useful),
                # GraSPI's electrode node counts itself.
                f"CT_n_{name}_adj_{electrode}": np.count_nonzero(phase[row]) + 1,
            }

        n_edges = n_useful_edges = 0
        for (first, second), (first_connected, second_connected) in zip(
            self._face_pairs(phases), self._face_pairs(connected), strict=True
        ):
            edges = first != second
            n_edges += int(np.count_nonzero(edges))
            n_useful_edges += int(np.count_nonzero(edges & first_connected & second_connected))

        reach = DIFFUSION_LENGTH_NM / self.pixel_size
        paths = graph.path_lengths(np.where(donor, to_interface, np.inf), reach)
        near_nm = paths[paths < reach] * self.pixel_size
        light = np.exp(-(n_rows - rows) * self.pixel_size / ABSORPTION_LENGTH_NM)
        values |= {
            "ABS_f_D": n_donor / phases.size,
            "ABS_wf_D": np.mean(light * donor),
            "DISS_f10_D": _fraction(len(near_nm), n_donor),
            "DISS_wf10_D": _fraction(_dissociation_weight(near_nm).sum(), n_donor),
            "STAT_e": n_edges,
            "CT_e_conn": n_useful_edges,
            "CT_f_e_conn": _fraction(n_useful_edges, n_edges),
        }
        return np.array([values[name] for name in NAMES], dtype=np.float64)

    def _face_pairs(self, values: Array) -> Iterator[tuple[Array, Array]]:
        """For each axis, the values on the two sides of every face between pixels."""
        for axis in range(values.ndim):
            lines = np.moveaxis(values, axis, 0)
            yield lines[:-1], lines[1:]
            if self.periodic and axis > 0:
                yield lines[-1], lines[0]


def _dissociation_weight(distance_nm: Floats) -> Floats:
    """GraSPI's fit of the chance that an exciton reaches an interface this far away."""
    return 6.265 * np.exp(-(((distance_nm + 23) / 17.17) ** 2))


def _fraction(part: float | np.integer, whole: float | np.integer) -> float:
    return float(part / whole) if whole else 0.0
