import numpy as np
import pytest
from scipy.linalg import expm, solve_continuous_lyapunov

from ldp.asymptotics.collocation import stage_times
from ldp.asymptotics.second_order.stepping import at_end, carry, steady


@pytest.mark.parametrize("dim", [2, 5], ids=["dense", "iterated"])
def test_third_order_tensor_follows_a_matrix_that_changes(dim):
    """With M(t) = (1 + t) M, each index is multiplied by exp(1.5 M) over a unit of time."""
    random = np.random.default_rng(0)
    matrix, vector = random.normal(size=(dim, dim)) / 2 - np.eye(dim), random.normal(size=dim)
    mesh = np.linspace(0, 1, 4)
    matrices = np.multiply.outer(1 + stage_times(mesh), matrix)
    first, last = (np.einsum("i,j,k", v, v, v) for v in (vector, expm(1.5 * matrix) @ vector))
    stages = carry(matrices, np.zeros((3, 6, dim, dim, dim)), first, np.diff(mesh))
    assert at_end(stages[-1]) == pytest.approx(last, abs=1e-5 * np.abs(last).max())


@pytest.mark.parametrize("dim", [3, 8], ids=["dense", "iterated"])
def test_steady_matrix_of_a_stiff_system_solves_the_lyapunov_equation(dim):
    matrix = np.triu(np.ones((dim, dim)), 1) - np.diag(np.geomspace(1, 1e5, dim))
    assert steady(matrix, np.eye(dim)) == pytest.approx(solve_continuous_lyapunov(matrix, -np.eye(dim)), abs=1e-6)
