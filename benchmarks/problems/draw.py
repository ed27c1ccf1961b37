"""One numbered problem: a structure, values for its parameters, walls, starts, eps, and the exact mean time."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import sympy as sp
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import brentq, newton
from scipy.special import logsumexp

import ldp
from benchmarks.problems.parts import POTENTIALS, TARGETS, decades
from benchmarks.problems.structures import COUNT, Structure, U, expression, structures
from tests.quadrature import log_exit_time

RATIOS = (1, 30)
"""The range of barrier/eps, which is uniform in the logarithm."""
UNSEEN = 1e-15
"""The least chance of a detour that the methods promise to find."""
NEGLIGIBLE = 60
"""The quadrature ends where the quasipotential is this many eps above the starts', and stays so."""


@cache
def _function(entry):
    symbols = sorted(entry.free_symbols - {U}, key=str)
    return [symbol.name for symbol in symbols], sp.lambdify([U, *symbols], entry)


def _evaluate(entry, parameters, u):
    names, function = _function(entry)
    return function(u, *(parameters[name] for name in names)) + np.zeros_like(u)


@dataclass(frozen=True)
class Line:
    """The equation of u at given parameters."""

    structure: Structure
    parameters: dict

    def drift(self, u):
        return _evaluate(self.structure.drift, self.parameters, u)

    def variance(self, u):
        return _evaluate(self.structure.sigma**2, self.parameters, u)

    def ito_drift(self, u, eps):
        if self.structure.calculus == "ito":
            return self.drift(u)
        return self.drift(u) + eps / 4 * _evaluate((self.structure.sigma**2).diff(U), self.parameters, u)

    @property
    def marks(self):
        texts = POTENTIALS[self.structure.potential].marks
        return [float(_evaluate(expression(text), self.parameters, 0.0)) for text in texts]

    def grid(self, low, high):
        """Points strictly between the ends, which resolve the narrow features."""
        corners = np.unique(np.clip([low, *self.marks, high], low, high))
        return np.unique(np.linspace(corners[:-1], corners[1:], 2001))[1:-1]

    def fixed_points(self, low, high):
        """The stable and the unstable zeros of the drift."""
        u = self.grid(low, high)
        rising = self.drift(u) > 0
        stable, unstable = [], []
        for k in np.flatnonzero(rising[:-1] != rising[1:]):
            root = brentq(self.drift, u[k], u[k + 1], xtol=1e-15)
            if abs(self.drift(root)) < 1e-8:
                (stable if rising[k] else unstable).append(root)
        return stable, unstable

    def quasipotential(self, u):
        """Along the points u, from 0 at the first."""
        return cumulative_trapezoid(-2 * self.drift(u) / self.variance(u), u, initial=0)

    def climb(self, origin, wall):
        """The largest rise of the quasipotential on the way from `origin` to `wall`."""
        u = self.grid(*sorted([origin, wall]))
        height = self.quasipotential(u if wall > origin else u[::-1])
        return float(np.max(height - np.minimum.accumulate(height)))

    def point(self, u, displacement=0.0):
        """The variables at u, with the modes at `displacement` from their rest."""
        structure = self.structure
        modes = displacement + np.array([_evaluate(rest, self.parameters, u) for rest in structure.rest])
        named = {mode.name: value for mode, value in zip(structure.modes, modes, strict=True)}
        x = structure.sign * u + _evaluate(structure.offset, self.parameters | named, u)
        return structure.arranged(float(x), modes.tolist())

    def hidden(self, point):
        """u at the variables `point`."""
        structure = self.structure
        named = dict(zip(structure.keys["variables"], point, strict=True))
        return structure.sign * float(named["x"] - _evaluate(structure.offset, self.parameters | named, 0.0))

    def _log_chance_of_running_away(self, eps, starts):
        u = self.grid(-8, self.parameters["high"])
        log_scale = cumulative_trapezoid(-2 * self.ito_drift(u, eps) / (eps * self.variance(u)), u, initial=0)
        masses = log_scale + np.log(np.gradient(u))
        return logsumexp(masses[u > min(*starts, u[-2])]) - logsumexp(masses)

    def log_tau(self, eps, starts):
        """The logarithm of the exact mean time from the values `starts` of u.

        It is infinite where paths run away. A chance below UNSEEN of that is left out, as no method has to look for it.
        """
        low = self.parameters.get("low", self.parameters.get("bound"))
        if low is None:
            u = np.append(self.grid(-8, min(starts))[::-1], -np.geomspace(8, 1e4, 2000))
            last = np.flatnonzero(self.quasipotential(u) < NEGLIGIBLE * eps)[-1]
            if last < len(u) - 1:
                low = u[last + 1]
            elif self._log_chance_of_running_away(eps, starts) > math.log(UNSEEN):
                return math.inf
            else:
                low = u[self.quasipotential(u).argmax()]
        interval = (low, self.parameters["high"])
        absorbing = (self.structure.two_sided, True)
        marks = [*self.marks, *-(2.0 ** np.arange(1, 14))]
        return log_exit_time(lambda u: self.ito_drift(u, eps), self.variance, eps, interval, starts, absorbing, marks)


@dataclass(frozen=True)
class Problem:
    """`ldp.System(**keys)`, `to` and `eps` pose it. `line`, `attractor` and `starts` are in terms of u."""

    number: int
    line: Line
    attractor: float
    starts: list
    keys: dict
    to: str
    eps: float
    barrier: float
    log_tau: float

    @property
    def structure(self):
        return self.line.structure

    def system(self):
        return ldp.System(**self.keys)

    def exact(self, eps):
        """log tau at another eps."""
        return self.line.log_tau(eps, self.starts)

    def exact_derivative(self, name):
        """That of log tau by a parameter, from central differences. Given starts stay, and the attractor moves."""
        value = self.line.parameters[name]
        step = 1e-5 * (abs(value) or 1)
        above, below = (self._changed(name, value + change) for change in (step, -step))
        return (above - below) / (2 * step)

    def _changed(self, name, value):
        line = Line(self.structure, self.line.parameters | {name: value})
        if "start" in self.keys:
            return line.log_tau(self.eps, [line.hidden(point) for point in self.keys["start"]])
        return line.log_tau(self.eps, [newton(line.drift, self.attractor, x1=self.attractor + 1e-7, tol=1e-13)])


def _wall(random, line, attractor, direction):
    """On the nearest saddle, close to it, or anywhere. A population's wall may be its extinction."""
    structure = line.structure
    if structure.potential == "population" and direction > 0:
        extinction = structure.calculus == "ito" and random.random() < 0.6
        return 0.0 if extinction else attractor * random.uniform(0.05, 0.6)
    saddles = line.fixed_points(*sorted([attractor, attractor + 2.5 * direction]))[1]
    choice = random.random()
    if saddles and choice < 0.3:
        saddle = min(saddles, key=lambda u: abs(u - attractor))
        miss = 0 if choice < 0.2 else random.choice([-1, 1]) * decades(1e-3, 0.1)(random)
        return saddle + miss * (saddle - attractor)
    return attractor + direction * random.uniform(0.3, 2.2)


def _starts(random, attractor, low, high):
    """The attractor, a point anywhere, a point by the wall, or three points."""
    low = max(low, attractor - 1.5)
    choice = random.random()
    if choice < 0.65:
        return [attractor]
    if choice < 0.82:
        return [random.uniform(low, high)]
    if choice < 0.9:
        return [high - decades(1e-3, 0.1)(random) * (high - attractor)]
    return random.uniform(low, high, 3).tolist()


def _landscape(random, structure):
    """A line with a stable state, and one such state."""
    highest = -1e-3 if structure.potential == "population" else 1.6
    while True:
        line = Line(structure, {name: float(f"{choose(random):.4g}") for name, choose in structure.ranges.items()})
        if stable := line.fixed_points(-1.6, highest)[0]:
            return line, stable[random.integers(len(stable))]


def draw(number, seed=0, ratios=RATIOS):
    """Problem `number`, which has structure `number % COUNT`. Another `seed` gives other structures too."""
    structure = structures(seed)[number % COUNT]
    random = np.random.default_rng([seed, number, 1])
    line, attractor = _landscape(random, structure)

    walls = {"high": float(_wall(random, line, attractor, 1))}
    if structure.two_sided:
        walls["low"] = float(_wall(random, line, attractor, -1))
    barrier = min(line.climb(attractor, wall) for wall in walls.values())
    eps = float(f"{barrier / decades(*ratios)(random):.4g}")
    if structure.bounded:
        walls["bound"] = attractor - decades(0.05, 1.5)(random)
    line = Line(structure, line.parameters | walls)

    starts = _starts(random, attractor, walls.get("low", walls.get("bound", -math.inf)), walls["high"])
    keys = structure.keys | {"parameters": line.parameters, "attractor": line.point(attractor)}
    if starts != [attractor]:
        keys["start"] = [line.point(u, random.normal(0, 0.2, len(structure.modes))) for u in starts]
    to = TARGETS[structure.target].text
    return Problem(number, line, attractor, starts, keys, to, eps, barrier, line.log_tau(eps, starts))
