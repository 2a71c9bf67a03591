"""A structure as a graph: each pixel is joined to its 8 or 26 neighbours of the same phase."""

import itertools
import math

import numpy as np
from numba import njit

from fewsim.arrays import Array, Floats

OUTSIDE = 255


class PixelGraph:
    """Components and shortest paths within the phases. Lengths are in pixels.

    The grid is stored flat inside a halo, so a step to a neighbour is one fixed offset. A halo
    pixel is either outside or, on a periodic side, stands for its home across the grid.

    Args:
        phases: Phase numbers on a 2D or 3D grid.
        periodic: Whether the sides wrap round. Axis 0 never does.
    """

    def __init__(self, phases: Array, periodic: bool) -> None:
        self._shape = tuple(size + 2 for size in phases.shape)
        self._interior = (slice(1, -1),) * phases.ndim
        self._phases = self._with_halo(phases, OUTSIDE)
        home = np.arange(self._phases.size).reshape(self._shape)
        if periodic:
            sides = [(0, 0)] + [(1, 1)] * (phases.ndim - 1)
            home = np.pad(home[:, *self._interior[1:]], sides, mode="wrap")
        self._home = home.ravel()
        steps = np.array([s for s in itertools.product((-1, 0, 1), repeat=phases.ndim) if any(s)])
        self._offsets = steps @ [math.prod(self._shape[axis + 1 :]) for axis in range(phases.ndim)]
        self._lengths = np.linalg.norm(steps, axis=1)
        self._row_steps = steps[:, 0]

    def components(self) -> Array:
        """The number of each pixel's component, counted from 0 over all phases."""
        return self._without_halo(_flood(self._phases, self._home, self._offsets))

    def step_to_other_phase(self) -> Floats:
        """The length of each pixel's shortest step into another phase; infinite if it has none."""
        return self._without_halo(_step_out(self._phases, self._home, self._offsets, self._lengths))

    def path_lengths(self, start: Floats, limit: float) -> Floats:
        """The least of start[q] + the path from q, over all pixels q. Exact below `limit`."""
        distance = self._with_halo(start, np.inf)
        _spread(distance, limit, self._phases, self._home, self._offsets, self._lengths)
        return self._without_halo(distance)

    def forward_path_lengths(self, row: int) -> Floats:
        """The shortest path from row 0 or -1 that advances one row at each step, or infinity."""
        start = np.full([size - 2 for size in self._shape], np.inf)
        start[row] = 0
        distance = self._with_halo(start, np.inf)
        direction = 1 if row == 0 else -1
        forward = self._row_steps == direction
        offsets, lengths = self._offsets[forward], self._lengths[forward]
        _sweep(distance, direction, self._phases, self._home, offsets, lengths)
        return self._without_halo(distance)

    def _with_halo(self, values: Array, fill: float) -> Array:
        padded = np.full(self._shape, fill, dtype=values.dtype)
        padded[self._interior] = values
        return padded.ravel()

    def _without_halo(self, flat: Array) -> Array:
        return flat.reshape(self._shape)[self._interior]


@njit(cache=True)
def _flood(phases: Array, home: Array, offsets: Array) -> Array:
    component = np.full(phases.size, -1, np.intp)
    stack = np.empty(phases.size, np.intp)
    count = 0
    for seed in range(phases.size):
        if phases[seed] == OUTSIDE or component[seed] >= 0:
            continue
        component[seed], stack[0], height = count, seed, 1
        while height:
            height -= 1
            pixel = stack[height]
            for offset in offsets:
                neighbour = home[pixel + offset]
                if component[neighbour] < 0 and phases[neighbour] == phases[seed]:
                    component[neighbour] = count
                    stack[height] = neighbour
                    height += 1
        count += 1
    return component


@njit(cache=True)
def _step_out(phases: Array, home: Array, offsets: Array, lengths: Floats) -> Floats:
    shortest = np.full(phases.size, np.inf)
    for pixel in range(phases.size):
        if phases[pixel] != OUTSIDE:
            for step in range(offsets.size):
                other = phases[home[pixel + offsets[step]]]
                if other != phases[pixel] and other != OUTSIDE:
                    shortest[pixel] = min(shortest[pixel], lengths[step])
    return shortest


@njit(cache=True)
def _spread(
    distance: Floats, limit: float, phases: Array, home: Array, offsets: Array, lengths: Floats
) -> None:
    """Dijkstra's algorithm in linear time, in place; finite start values must be under 1.

    Steps are 1 to √3 long, so the pixels with distances in [k, k + 1) are final together, and
    reach only the next two such buckets.
    """
    buckets = np.empty((3, phases.size), np.intp)
    sizes = np.zeros(3, np.intp)
    for pixel in range(phases.size):  # an assignment to a slice would take seconds to compile
        if distance[pixel] < 1:
            buckets[0, sizes[0]] = pixel
            sizes[0] += 1
    level = 0
    while level < limit and sizes[0] + sizes[1] + sizes[2]:
        for pixel in buckets[level % 3, : sizes[level % 3]]:
            if distance[pixel] < level:  # it has since moved to an earlier bucket
                continue
            for step in range(offsets.size):
                neighbour = home[pixel + offsets[step]]
                reached = distance[pixel] + lengths[step]
                if reached < distance[neighbour] and phases[neighbour] == phases[pixel]:
                    if distance[neighbour] >= int(reached) + 1:
                        bucket = int(reached) % 3
                        buckets[bucket, sizes[bucket]] = neighbour
                        sizes[bucket] += 1
                    distance[neighbour] = reached
        sizes[level % 3] = 0
        level += 1


@njit(cache=True)
def _sweep(
    distance: Floats, direction: int, phases: Array, home: Array, offsets: Array, lengths: Floats
) -> None:
    for index in range(phases.size):
        pixel = index if direction > 0 else phases.size - 1 - index
        if distance[pixel] < np.inf:
            for step in range(offsets.size):
                neighbour = home[pixel + offsets[step]]
                if phases[neighbour] == phases[pixel]:
                    distance[neighbour] = min(distance[neighbour], distance[pixel] + lengths[step])
