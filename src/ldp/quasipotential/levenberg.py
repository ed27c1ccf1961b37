"""Levenberg-Marquardt with geodesic acceleration, for least squares whose residuals come in blocks."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol

import torch
from torch import Tensor

PROBE = 0.1  # fraction of a step over which the residual's second derivative is differenced


class Residuals(Protocol):
    """One block of residuals `r` at given weights."""

    r: Tensor

    def jacobian(self) -> Tensor:
        """As (weight, residual)."""

    def pull_back(self, vector: Tensor) -> Tensor:
        """`jacobian() @ vector`, without forming the matrix."""


Block = Callable[[Tensor], Residuals]


class Descent:
    """Minimises the mean square of all residuals, holding one block's Jacobian at a time.

    With N residuals and P weights a step costs N P^2 + P^3 / 3. It adds to the damped Gauss-Newton step the
    correction for the residuals' curvature along it, which lets it follow the bent valleys of a network's loss.
    """

    def __init__(self, weights: Tensor) -> None:
        self.weights, self.damping = weights, 1e-2

    def use(self, blocks: Sequence[Block]) -> None:
        """Set the residuals to minimise from now on."""
        self.blocks = blocks
        self.here, self.loss = self._at(self.weights)

    def _at(self, weights: Tensor) -> tuple[list[Residuals], float]:
        parts = [block(weights) for block in self.blocks]
        return parts, float(torch.cat([part.r for part in parts]).square().mean())

    def step(self) -> bool:
        """Lower the loss; False if no damping does."""
        size, count = len(self.weights), sum(len(part.r) for part in self.here)
        normal, gradient = self.weights.new_zeros(size, size), torch.zeros_like(self.weights)
        for part in self.here:
            jacobian = part.jacobian()
            gradient.addmv_(jacobian, part.r)
            # The factorisation reads only the lower triangle.
            for i, j in pairwise(size * k // 4 for k in range(5)):
                normal[i:j, :j].addmm_(jacobian[i:j], jacobian[:j].T)
        diagonal = normal.diagonal().clone()
        for damping in (self.damping * 3**k for k in range(20)):
            normal.diagonal().copy_(diagonal + count * damping)
            factor, indefinite = torch.linalg.cholesky_ex(normal)
            if indefinite:
                continue
            velocity = -_solve(factor, gradient)
            acceleration = -_solve(factor, self._bend(velocity))
            if acceleration.norm() < 2 * velocity.norm():
                weights = self.weights + velocity + acceleration / 2
                there, loss = self._at(weights)
                if loss < self.loss:
                    self.weights, self.here, self.loss, self.damping = weights, there, loss, damping / 4
                    return True
        return False

    def _bend(self, velocity: Tensor) -> Tensor:
        """The Jacobian times the residuals' second derivative along `velocity`."""
        total = torch.zeros_like(velocity)
        for block, part in zip(self.blocks, self.here, strict=True):
            ahead, behind = (block(self.weights + probe * velocity).r for probe in (PROBE, -PROBE))
            total += part.pull_back((ahead + behind - 2 * part.r) / PROBE**2)
        return total


def _solve(factor: Tensor, vector: Tensor) -> Tensor:
    half = torch.linalg.solve_triangular(factor, vector[:, None], upper=False)
    return torch.linalg.solve_triangular(factor.T, half, upper=True)[:, 0]
