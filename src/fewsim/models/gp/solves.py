"""The exact posterior in float64, extended block by block as labels arrive."""

import torch
from torch import Tensor

from fewsim.arrays import Floats, Rows, pieces
from fewsim.learning.posterior import row_products
from fewsim.models.gp.gradients import cholesky, half_inverse
from fewsim.models.gp.prior import Kernel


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
        corner = cholesky(schur, tries=6)
        self.lower = torch.nn.functional.pad(self.lower, (0, new, 0, new))
        self.lower[old:, :old], self.lower[old:, old:] = cross.mT, corner
        residual = target - cross.mT @ self.whitened
        self.whitened = torch.cat([self.whitened, _solve(corner, residual[:, None])[:, 0]])
        self.ends.append(old + new)

    def left_out_errors(self) -> Tensor:
        """Each label (m,) less its prediction from all the others: (K⁻¹y)_i / (K⁻¹)_ii."""
        weights = torch.linalg.solve_triangular(self.lower.mT, self.whitened[:, None], upper=True)
        return weights[:, 0] / torch.tensor(half_inverse(self.lower).diagonal())


class Projection:
    """The posterior over n rows Z: with V = K(Z, X)·L⁻ᵀ, mean = V·w and cov = K(Z, Z) - V·Vᵀ.

    It takes O(m·n) memory, and O(m·n) time for each further label.

    Args:
        factorisation: It may grow afterwards; `catch_up` follows it.
        inputs: Z (n, d).
        capacity: The most labels that it will have to follow.
    """

    def __init__(self, factorisation: Factorisation, inputs: Tensor, capacity: int) -> None:
        self.factorisation, self.inputs = factorisation, inputs
        self.mean = inputs.new_zeros(len(inputs))
        self.variance = inputs.new_empty(len(inputs))
        for piece in pieces(*inputs.shape):
            self.variance[piece] = factorisation.kernel.forward(inputs[piece], inputs[piece], True)
        self._projected = inputs.new_empty(len(inputs), capacity)
        self._labels = 0

    def catch_up(self) -> None:
        """Take in the blocks that the factorisation has gained."""
        known = self.factorisation
        for end in (end for end in known.ends if end > self._labels):
            old, block = slice(self._labels), slice(self._labels, end)
            # A copy, whose layout and so whose rounding do not depend on how far L has grown.
            lower = known.lower[block, :end].clone(memory_format=torch.contiguous_format)
            for piece in pieces(len(self.inputs), max(end - self._labels, self.inputs.shape[1])):
                covariance = known.kernel.forward(self.inputs[piece], known.inputs[block])
                covariance.addmm_(self._projected[piece, old], lower[:, old].mT, alpha=-1)
                projected = _solve(lower[:, block], covariance.mT).mT
                self._projected[piece, block] = projected
                self.mean[piece] += projected @ known.whitened[block]
                self.variance[piece] -= projected.square().sum(1)
            self._labels = end

    def covariance(self, rows: Rows, few_rows: Rows) -> Floats:
        """(len(rows), len(few_rows))."""
        covariance = -row_products(self._projected.numpy()[:, : self._labels], rows, few_rows)
        many, few = torch.tensor(rows.copy()), self.inputs[torch.tensor(few_rows.copy())]
        for piece in pieces(len(rows), max(len(few), self.inputs.shape[1])):
            some = self.inputs.index_select(0, many[piece])
            covariance[piece] += self.factorisation.kernel.forward(some, few).numpy()
        return covariance


def _solve(lower: Tensor, right: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(lower, right, upper=False)
