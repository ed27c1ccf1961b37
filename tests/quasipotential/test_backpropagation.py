"""The hand-written derivatives against autograd."""

import numpy as np
import pytest
import torch
from torch.func import grad, jacrev, vmap

from ldp.quasipotential.backpropagation import Backpropagation, glorot_normal
from ldp.quasipotential.layout import weight_count
from ldp.quasipotential.network import Network, split
from ldp.quasipotential.residual import residual

WIDTHS = [[1, 4, 1], [3, 5, 4, 6, 4]]


def random(*shape):
    return torch.tensor(np.random.default_rng(shape).normal(size=shape))


def outputs(weights, x, widths):
    *hidden, (matrix, bias) = split(weights, widths)
    for inner, shift in hidden:
        x = torch.tanh(inner @ x + shift[:, 0])
    return matrix @ x + bias[:, 0]


@pytest.mark.parametrize("widths", WIDTHS)
def test_derivatives_by_the_weights(widths):
    weights, x, along = random(weight_count(widths)), random(widths[0], 7), random(widths[0], 7) ** 2
    by_outputs = random(widths[-1], 7)

    def slope(w, point, direction):
        return grad(lambda y: outputs(w, y, widths)[0])(point) @ direction

    jacobian = vmap(grad(slope), (None, 1, 1), 1)(weights, x, along)
    rest = grad(lambda w: (vmap(lambda y: outputs(w, y, widths), 1, 1)(x) * by_outputs).sum())(weights)
    net, total = Backpropagation(split(weights, widths), x), torch.zeros_like(weights)
    net.accumulate(along, by_outputs, split(total, widths))
    torch.testing.assert_close(net.jacobian(along), jacobian)
    torch.testing.assert_close(total, jacobian.sum(1) + rest)


@pytest.mark.parametrize("widths", WIDTHS)
def test_numpy_network_has_the_same_value_gradient_and_hessian(widths):
    n = widths[0]
    weights, x, centre, slope = random(weight_count(widths)), random(5, n), random(n), random(n) ** 2
    quadratic = random(n, n) + random(n, n).T
    network = Network(weights.numpy(), widths, centre.numpy(), quadratic.numpy(), slope.numpy(), 0.3)

    def value(y):
        return outputs(weights, y, widths)[0] + 0.3 + (slope + quadratic @ (y - centre) / 2) @ (y - centre)

    for found, exact in (
        (network.value, value),
        (network.gradient, grad(value)),
        (network.hessian, jacrev(grad(value))),
    ):
        np.testing.assert_allclose(found(x.numpy()), vmap(exact)(x), atol=1e-12)


def test_residual_derivative():
    p, b, a = random(3, 1), random(3, 1) ** 2, (random(3, 3) @ random(3, 3).T)[..., None]
    torch.testing.assert_close(residual(p, b, a)[1], jacrev(lambda q: residual(q, b, a)[0][0])(p))


def test_glorot_variance():
    ((matrix, bias),) = split(glorot_normal([300, 200], seed=0), [300, 200])
    assert float(matrix.var()) == pytest.approx(2 / 500, rel=0.02)
    assert not bias.any()
