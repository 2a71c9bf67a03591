"""The exact posterior in float64, extended block by block as labels arrive."""

import warnings

import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from linear_operator.utils.warnings import NumericalWarning
from torch import Tensor

from fewsim.models.gp.prior import Kernel

KERNEL_ENTRIES = 2**16
"""The kernel is evaluated in pieces of about this size, whose temporaries stay in the cache."""


class Factorisation:
    """L·Lᵀ = K(X, X) + noise·I and w = L⁻¹y, for labelled inputs X and latent targets y.

    Attributes:
        ends: The number of labels after each block. The same blocks give the same bits.
    """

    def __init__(self, kernel: Kernel, noise: float, dimensions: int) -> None:
        self.kernel, self.noise = kernel, noise
        self.inputs = torch.empty(0, dimensions, dtype=torch.float64)
        self.lower = self.inputs.new_empty(0, 0)
        self.whitened = self.inputs.new_empty(0)
        self.ends: list[int] = []

    def extend(self, inputs: Tensor, target: Tensor) -> None:
        """Add a block of b labels to the m before it, in O(m²·b + b³)."""
        old, new = len(self.inputs), len(inputs)
        self.inputs = torch.cat([self.inputs, inputs])
        covariance = self.kernel.forward(self.inputs, inputs)
        cross = _solve(self.lower, covariance[:old])
        schur = covariance[old:] - cross.mT @ cross
        schur.diagonal().clamp_(min=0).add_(self.noise)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NumericalWarning)
            corner = psd_safe_cholesky(schur, max_tries=6)
        self.lower = torch.nn.functional.pad(self.lower, (0, new, 0, new))
        self.lower[old:, :old], self.lower[old:, old:] = cross.mT, corner
        residual = target - cross.mT @ self.whitened
        self.whitened = torch.cat([self.whitened, _solve(corner, residual[:, None])[:, 0]])
        self.ends.append(old + new)

    def left_out_errors(self) -> Tensor:
        """Each label (m,) less its prediction from all the others: (K⁻¹y)_i / (K⁻¹)_ii."""
        inverse = _solve(self.lower, torch.eye(len(self.lower), dtype=self.lower.dtype))
        return (inverse.mT @ self.whitened) / inverse.square().sum(0)


class Projection:
    """The posterior over n rows Z: with V = L⁻¹K(X, Z), mean = Vᵀw and cov = K(Z, Z) - VᵀV.

    It takes O(m·n) memory, and O(m·n) time for each further label.

    Args:
        factorisation: It may grow afterwards; `catch_up` follows it.
        inputs: Z (n, d).
        capacity: The most labels that it will have to follow.
    """

    def __init__(self, factorisation: Factorisation, inputs: Tensor, capacity: int) -> None:
        self.factorisation, self.inputs = factorisation, inputs
        self.mean = inputs.new_zeros(len(inputs))
        self.variance = factorisation.kernel.forward(inputs, inputs, diag=True).clone()
        self._projected = inputs.new_empty(capacity, len(inputs))
        self._labels = 0

    def catch_up(self) -> None:
        """Take in the blocks that the factorisation has gained."""
        known = self.factorisation
        for end in (end for end in known.ends if end > self._labels):
            old, block = slice(self._labels), slice(self._labels, end)
            # A copy, whose layout and so whose rounding do not depend on how far L has grown.
            lower = known.lower[block, :end].clone(memory_format=torch.contiguous_format)
            for piece in _pieces(len(self.inputs), end - self._labels):
                covariance = known.kernel.forward(known.inputs[block], self.inputs[piece])
                covariance -= lower[:, old] @ self._projected[old, piece]
                projected = _solve(lower[:, block], covariance)
                self._projected[block, piece] = projected
                self.mean[piece] += known.whitened[block] @ projected
                self.variance[piece] -= projected.square().sum(0)
            self._labels = end

    def covariance(self, rows: Tensor, few_rows: Tensor) -> Tensor:
        """(len(rows), len(few_rows))."""
        projected = self._projected[: self._labels]
        few_inputs, few_projected = self.inputs[few_rows], projected[:, few_rows]
        covariance = self.inputs.new_empty(len(rows), len(few_rows))
        for piece in _pieces(len(rows), len(few_rows)):
            covariance[piece] = self.factorisation.kernel.forward(
                self.inputs[rows[piece]], few_inputs
            )
        # Gathering many columns of V costs more than multiplying by all of them.
        if len(rows) * 20 > len(self.inputs) and len(few_rows) <= 20:
            return covariance - (few_projected.mT @ projected).mT[rows]
        for piece in _pieces(len(rows), self._labels):
            covariance[piece] -= projected[:, rows[piece]].mT @ few_projected
        return covariance


def _solve(lower: Tensor, right: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(lower, right, upper=False)


def _pieces(length: int, width: int) -> list[slice]:
    step = max(KERNEL_ENTRIES // max(width, 1), 256)
    return [slice(start, start + step) for start in range(0, length, step)]
