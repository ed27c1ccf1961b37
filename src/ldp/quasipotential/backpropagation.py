"""A tanh network's input gradient, and the derivatives of that gradient by the weights, written out in torch.

Both losses depend on grad V, so autograd would differentiate twice and could not give a per-point Jacobian in one
sweep. Arrays are (feature, point). Output 0 is V's.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from ldp.quasipotential.layout import weight_count
from ldp.quasipotential.network import split

Layers = list[tuple[Tensor, Tensor]]


def glorot_normal(widths: list[int], seed: int) -> Tensor:
    """Flat float64 weights as Keras draws them: normal, cut at two deviations, variance 2/(in + out); zero biases."""
    generator = torch.Generator().manual_seed(seed)
    weights = torch.zeros(weight_count(widths), dtype=torch.float64)
    for matrix, _ in split(weights, widths):
        torch.nn.init.trunc_normal_(matrix, generator=generator)
        matrix *= (2 / sum(matrix.shape)) ** 0.5 / 0.8796256610342398  # the deviation of the cut unit normal
    return weights


class Backpropagation:
    """The network at the points x: `outputs`, and `gradient`, that of output 0 by x."""

    def __init__(self, layers: Layers, x: Tensor) -> None:
        self.matrices = [matrix for matrix, _ in layers]
        self.inputs, self.slopes = [x], []
        one, minus_one = x.new_ones(()), x.new_full((), -1)
        for matrix, bias in layers[:-1]:
            # tanh(z) = 2 sigmoid(2 z) - 1, which torch computes several times faster.
            h = torch.addmm(bias, matrix, self.inputs[-1], beta=2, alpha=2).sigmoid_()
            torch.add(minus_one, h, alpha=2, out=h)
            self.inputs.append(h)
            self.slopes.append(torch.addcmul(one, h, h, value=-1))
        self.outputs = torch.addmm(layers[-1][1], layers[-1][0], self.inputs[-1])

        # sensitivities[k] is the derivative of output 0 by the argument of hidden layer k.
        self.sensitivities: list[Tensor] = []
        self.gradient = self.matrices[-1][:1].T
        for matrix, slope in zip(self.matrices[-2::-1], self.slopes[::-1], strict=True):
            self.sensitivities.insert(0, slope * self.gradient)
            self.gradient = torch.mm(matrix.T, self.sensitivities[0])

    def _factors(self, by_gradient: Tensor, by_outputs: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Per layer, last first, (u, h, g, t): at each point the matrix's derivative is u h' + g t', the bias's u."""
        tangents, bends = [by_gradient], []
        for matrix, slope, sensitivity in zip(self.matrices, self.slopes, self.sensitivities, strict=False):
            change = torch.mm(matrix, tangents[-1])
            bends.append(change * sensitivity)
            tangents.append(change.mul_(slope))
        u, first = by_outputs, torch.zeros_like(by_outputs)
        first[0] = 1
        yield u, self.inputs[-1], first, tangents[-1]
        for k in reversed(range(len(bends))):
            u = torch.mm(self.matrices[k + 1].T, u).mul_(self.slopes[k])
            u.addcmul_(bends[k], self.inputs[k + 1], value=-2)
            yield u, self.inputs[k], self.sensitivities[k], tangents[k]

    def accumulate(self, by_gradient: Tensor, by_outputs: Tensor, total: Layers) -> None:
        """Add to `total` the derivative of sum(by_gradient * gradient) + sum(by_outputs * outputs) by the weights."""
        for (matrix, bias), (u, h, g, t) in zip(total[::-1], self._factors(by_gradient, by_outputs), strict=True):
            matrix.addmm_(u, h.T).addmm_(g, t.T)
            bias.add_(u.sum(1, keepdim=True))

    def jacobian(self, by_gradient: Tensor) -> Tensor:
        """The derivative of by_gradient . gradient by the flat weights at each point, as (weight, point)."""
        rows = []
        for u, h, g, t in self._factors(by_gradient, torch.zeros_like(self.outputs)):
            rows += [u, (u[:, None] * h).addcmul_(g[:, None], t).flatten(0, 1)]
        return torch.cat(rows[::-1])
