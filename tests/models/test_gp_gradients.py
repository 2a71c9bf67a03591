"""The closed forms against GPyTorch's own kernel and torch's own density, through autograd."""

import gpytorch
import pytest
import torch
from linear_operator import to_linear_operator

from fewsim.models.gp.gradients import Matern, Normal


def draw(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(*shape, dtype=torch.float64, generator=generator).requires_grad_()


@pytest.mark.parametrize("smoothness", [0.5, 1.5, 2.5])
@pytest.mark.parametrize("is_square", [True, False])
def test_the_kernel_and_its_gradients(smoothness, is_square):
    first = draw(30, 4)
    second = first if is_square else draw(7, 4)
    results = []
    for kind in (Matern, gpytorch.kernels.MaternKernel):
        kernel = kind(nu=smoothness, ard_num_dims=4).double()
        kernel.lengthscale = torch.tensor([0.5, 1.0, 2.0, 9.0])
        matrix = kernel.forward(first, second)
        total = (matrix * draw(*matrix.shape)).sum()
        results.append(
            [matrix, *torch.autograd.grad(total, [first, second, kernel.raw_lengthscale])]
        )
    torch.testing.assert_close(*results, rtol=0, atol=1e-6)


@pytest.mark.parametrize("m", [1, 25])
def test_the_density_and_its_gradients(m):
    leaves = root, spread, values = draw(m, m + 3), draw(m, 1), draw(m)
    signal, noise, zeros = root @ root.T, spread[:, 0] ** 2, values.new_zeros(m)
    results = []
    for normal in (
        Normal(zeros, to_linear_operator(signal).add_diagonal(noise)),
        torch.distributions.MultivariateNormal(zeros, signal + noise.diag()),
    ):
        density = normal.log_prob(values)
        results.append([density, *torch.autograd.grad(3 * density, leaves, retain_graph=True)])
    torch.testing.assert_close(*results)
