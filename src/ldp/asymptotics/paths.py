"""A path with what is known along it, from an orbit or a polygon, and its arrays in the user's units."""

from dataclasses import dataclass, replace

import numpy as np

from ldp.asymptotics.fluctuations import hessians
from ldp.asymptotics.hamiltonian import Hamiltonian
from ldp.asymptotics.minimum_action import Polygon, arclength, extents, resampled
from ldp.asymptotics.refinement import Solution
from ldp.asymptotics.result import Channel

_POINTS, _DESCENT_POINTS, _SAMPLES_PER_STEP = 257, 129, 8


@dataclass(frozen=True)
class SampledPath:
    times: np.ndarray
    z: np.ndarray
    p: np.ndarray
    costs: np.ndarray
    """The action between each point and the next."""

    @classmethod
    def of_solution(cls, ham: Hamiltonian, solution: Solution, end: np.ndarray) -> "SampledPath":
        polynomial = solution.orbit.polynomial
        times = resampled(
            polynomial.times, np.arange(len(polynomial.times)), _SAMPLES_PER_STEP * len(polynomial.stages) + 1
        )
        z, p = np.hsplit(polynomial(times), 2)
        z[0], z[-1] = ham.origin, end
        power = ham.power(z, p)
        return cls(times, z, p, np.diff(times) * (power[1:] + power[:-1]) / 2)

    @classmethod
    def of_polygon(cls, polygon: Polygon) -> "SampledPath":
        momenta = polygon.momenta
        at_nodes = np.vstack([0 * momenta[0], (momenta[1:] + momenta[:-1]) / 2, momenta[-1]])
        return cls(np.cumsum([0, *polygon.times]), polygon.nodes, at_nodes, polygon.costs)

    def onto(self, channel: Channel, ham: Hamiltonian, descent: np.ndarray, solution: Solution | None) -> Channel:
        """The channel with its arrays, at points spread mostly by length and a little by time."""
        length, spent = arclength(self.z / extents(self.z, channel.action)), np.cumsum([0, *self.costs])
        along = length / length[-1] + 0.15 * self.times / self.times[-1]
        descent = np.vstack([self.z[-1], descent])
        hessian = np.full((_POINTS, ham.dim, ham.dim), np.nan)
        if solution and solution.spread:
            at_nodes = hessians(ham, solution.orbit, solution.spread.forward)
            hessian = resampled(at_nodes, along[::_SAMPLES_PER_STEP], _POINTS)
        return replace(
            channel,
            path=ham.unscaled(resampled(self.z, along, _POINTS)),
            momentum=resampled(self.p, along, _POINTS) / ham.scales,
            path_action=resampled(spent * channel.action / spent[-1], along, _POINTS),
            path_time=resampled(self.times, along, _POINTS),
            path_hessian=hessian / np.outer(ham.scales, ham.scales),
            descent=ham.unscaled(resampled(descent, arclength(descent), _DESCENT_POINTS)),
        )
