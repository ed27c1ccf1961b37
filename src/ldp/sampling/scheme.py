"""One time step as a formula, from which each system's module is generated.

`heun` has weak order 2: Heun's rule for the Ito drift, and the terms of the weak Taylor scheme where the noise depends
on the state. It costs two evaluations of the drift and one of the noise. `euler` has order 1, and order 1/2 for exit
times since it looks at end points only; it is there to reproduce recipes that use it.
"""

import math
from functools import lru_cache, reduce
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy as sp

from ldp.model.symbolic import REWRITES, Maximum, as_array, derivative, symbols
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling import thresholds
from ldp.sampling.lanes import NEAR
from ldp.sampling.obstacles import Obstacle
from ldp.sampling.program import Program

Scheme = Literal["heun", "euler"]
Bound = tuple[int, int, sp.Symbol]
"""A variable's number, 1 for its lower bound or -1 for its upper, and the symbol of the bound's value."""
ROUNDING = 1e-12

DT, EPS, SAFE, NOISE_SIZE = sp.symbols("dt eps safe noise_size", real=True)
at_least, if_finite, is_positive, overshoot, per_variance, tamed, unless_negative, wall_distance = sp.symbols(
    "at_least if_finite is_positive overshoot per_variance tamed unless_negative wall_distance", cls=sp.Function
)


class Generated(NamedTuple):
    source: str
    draws: int  # normals that one step takes
    constants: np.ndarray  # the values of the constants that belong to the system


def _times(matrix: np.ndarray, vector: Any) -> np.ndarray:
    """A product whose cost follows the entries that are not zero."""
    return as_array(
        [sp.Add(*(e * v for e, v in zip(row, vector, strict=True) if e is not sp.S.Zero)) for row in matrix]
    )


class _Step:
    """The pieces of a step from the point `x`. Each adds its lines to the program."""

    def __init__(self, system: System, target: Target | None, program: Program, bounds: list[Bound]) -> None:
        self.system = system
        self.let = program.let
        self.bounds = bounds
        self.x = as_array(system.x)
        m = system.noise_dim
        self.xi = symbols("xi", m)
        self.chi = symbols("chi", m if m > 1 and not system.additive else 0)
        self.dip = symbols("dip", 2 if bounds else 0)
        self.weights = symbols("weight", system.dim)
        self.draws = (*self.xi, *self.chi, *self.dip)
        program.read(0, (*system.x, *self.draws))
        (self.spread,) = self.let([sp.sqrt(EPS * DT)])
        self.pushes = {bound: self._pushes(bound, target) for bound in bounds}

    def _pushes(self, bound: Bound, target: Target | None) -> sp.Expr:
        """1 where the bound reflects, and 0 where it only stops a step.

        A path that meets it inside the target has ended, and one that meets it where the noise vanishes has no
        overshoot to return. To push either back would undo an exit or an extinction.
        """
        i, side, value = bound
        variable, variance = self.x[i], self.system.a[i, i]
        tests = []
        if variance.has(variable):
            tests.append(variance.xreplace({variable: value}) - ROUNDING * variance)
        if target is not None and target.kind == "set":
            clauses = [[target.walls[k] for k in clause] for clause in target.clauses]
            parallel = [walls for walls in clauses if any(g.free_symbols & set(self.x) == {variable} for g in walls)]
            beyond = value - side * ROUNDING * Maximum(value, -value)
            tests += [-REWRITES[sp.Min](*walls).xreplace({variable: beyond}) for walls in parallel]
        return self.let([sp.Mul(*map(is_positive, tests))])[0]

    def at(self, point: np.ndarray, expressions: Any) -> np.ndarray:
        names = dict(zip(self.x, point, strict=True))
        return self.let([entry.xreplace(names) for entry in expressions])

    def along(self, expressions: Any, direction: np.ndarray) -> np.ndarray:
        return _times(derivative(expressions, self.system.x), direction)

    def noise_terms(self, kick: np.ndarray, flow: np.ndarray) -> np.ndarray:
        """What the weak Taylor scheme adds to kick = sqrt(eps) sigma dB, where flow = b dt.

        An independent kick stands in for the Levy areas and for the trace of the second derivatives. The terms of order
        dt^(3/2) are tamed, as they diverge where a square root vanishes.
        """
        system, spread = self.system, self.spread
        noise, other_noise = _times(system.sigma, self.xi), _times(system.sigma, self.chi or [1])
        other = self.let(spread * other_noise)
        milstein = spread * self.along(noise, kick) / 2 - spread**2 * system.spurious
        if self.chi:
            milstein += spread * (self.along(noise, other) - self.along(other_noise, kick)) / math.sqrt(8)
        change = self.along(noise, flow) / 2 + self.along(self.along(noise, other), other) / 4
        limited = [tamed(term, system.a[i, i]) if term != 0 else 0 for i, term in enumerate(change)]
        return self.let(milstein + spread * as_array(limited))

    def reflected(self, end: np.ndarray) -> np.ndarray:
        """The end point, pushed back along the conormal by as much as the bridge to it dipped through each bound.

        This is exact for constant drift and noise.
        """
        free, a = self.let(end), self.system.a
        pushed = free.copy()
        for i, side, bound in self.bounds:
            reach = self.spread**2 * a[i, i] * sum(z**2 for z in self.dip)
            dip = overshoot(side * (self.x[i] - bound), side * (free[i] - bound), reach)
            (depth,) = self.let([self.pushes[i, side, bound] * dip])
            for j in {i, *np.flatnonzero(a[i] != 0)}:
                pushed[j] += side * depth * (1 if j == i else per_variance(a[i, j], a[i, i]))
        for i, side, bound in self.bounds:
            pushed[i] = side * Maximum(side * pushed[i], side * bound)
        return self.let(pushed)

    def finite_or(self, point: np.ndarray, otherwise: np.ndarray) -> tuple[np.ndarray, sp.Expr]:
        """The point if all of it is finite, else the other; and the sum by which that is told."""
        (total,) = self.let([sp.Add(*point)])
        return self.let([if_finite(total, *pair) for pair in zip(point, otherwise, strict=True)]), total

    def stability(self, move: np.ndarray, change: np.ndarray) -> sp.Expr:
        """Negative if b dt changes against the move by more than SAFE times its length.

        Such a step can throw a walker and its shadow alike out of a narrow well, a bias that their difference would
        miss. Moves of the size of the noise are let off, so that a jump in the drift does not count.
        """
        weighted = self.let(as_array(self.weights) * move)
        return sp.Add(*(weighted * (change + SAFE * move))) + 4 * self.spread**2 * NOISE_SIZE

    def largest(self, values: list[sp.Expr]) -> sp.Expr:
        return reduce(lambda u, v: self.let([at_least(u, v)])[0], values)

    def avoidance(self, end: np.ndarray, obstacle: Obstacle) -> sp.Expr:
        """Negative if the move to `end` meets the obstacle, with a step too long for it. A shadow's counts as half."""
        margins = [obstacle.longest_step * SAFE / thresholds.SAFE - DT]
        for before, after in zip(self.let(obstacle.coordinates), self.at(end, obstacle.coordinates), strict=True):
            margins += [-at_least(before, after) - obstacle.extent, -at_least(-before, -after) - obstacle.extent]
        return self.largest(margins)

    def move(self, scheme: Scheme, obstacles: list[Obstacle]) -> tuple[np.ndarray, sp.Expr]:
        """The end point, and a number that is finite unless the walker is lost.

        Where Heun's second stage lies outside the drift's domain, Euler's step is taken, which may yet reach the
        target. Where that is undefined too, the walker stays, as it does before an obstacle.
        """
        system, x = self.system, self.x
        drift = DT * (system.b + EPS * system.b1)
        flow = self.let(drift)
        kick = self.let(self.spread * _times(system.sigma, self.xi))
        plain = self.let(x + flow + kick)
        euler = self.reflected(plain)
        end, soundness = self.finite_or(euler, x)
        if scheme == "heun":
            change = self.let(self.at(euler, drift) - flow)
            soundness = unless_negative(soundness, self.stability(self.let(euler - x), change))
            extra = 0 if system.additive else self.noise_terms(kick, flow)
            heun = self.reflected(plain + change / 2 + extra)
            end, _ = self.finite_or(heun, end)
        for obstacle in obstacles:
            (passage,) = self.let([unless_negative(0, self.avoidance(euler, obstacle))])
            end = self.let([if_finite(passage, *pair) for pair in zip(end, x, strict=True)])
            soundness += passage
        return end, self.let([soundness])[0]

    def wall(self, g: sp.Expr, end: np.ndarray, scheme: Scheme) -> np.ndarray:
        """The wall's rows of the frame. Euler's scheme sees only which side the end point is on."""
        sigma = self.system.sigma
        if scheme == "euler":
            return np.repeat(self.at(end, [wall_distance(g, 0, 0, 1)]), 2)
        normal = _times(sigma.T, derivative(g, self.system.x))
        variance = sp.Add(*normal**2)
        distance = wall_distance(g, variance, self.along([variance], _times(sigma, normal))[0], self.spread)
        before, scale, *direction = self.let([distance, sp.sqrt(per_variance(1, variance)), *normal])
        return self.let([before, *self.at(end, [distance]), *(scale * entry for entry in direction)])


def _named(expression: sp.Expr, constants: dict[sp.Symbol, float]) -> sp.Expr:
    """With new `constants` in place of the numbers that were computed, since those change with the parameters."""
    names = {}
    for number in dict.fromkeys(part for part in sp.preorder_traversal(expression) if part.is_Float):
        names[number] = _constant(float(number), constants)
    return expression.xreplace(names)


def _constant(value: float, constants: dict[sp.Symbol, float]) -> sp.Symbol:
    name = sp.Symbol(f"shape{len(constants)}", real=True)
    constants[name] = value
    return name


@lru_cache(maxsize=64)
def generate(system: System, target: Target | None, scheme: Scheme, obstacles: tuple[Obstacle, ...] = ()) -> Generated:
    """The module for this system and target. Its source is the same for every eps, dt and value of a parameter."""
    constants: dict[sp.Symbol, float] = {}
    walls = list(target.walls if target else ())
    if target and target.kind == "attractor":
        walls = [_named(wall, constants) for wall in walls]
    named_obstacles = [
        obstacle._replace(
            coordinates=tuple(_named(z, constants) for z in obstacle.coordinates),
            extent=_constant(obstacle.extent, constants),
            longest_step=_constant(obstacle.longest_step, constants),
        )
        for obstacle in obstacles
    ]
    constants |= zip(system.p, system.parameter_values, strict=True)
    constants |= zip(symbols("weight", system.dim), system.scales**-2, strict=True)
    constants[NOISE_SIZE] = np.diag(system.diffusion(system.attractor)) @ system.scales**-2
    bounds = []
    for i, upper in np.argwhere(np.isfinite(system.bounds)).tolist():
        bounds.append((i, -1 if upper else 1, name := sp.Symbol(f"bound{i}_{upper}", real=True)))
        constants[name] = system.bounds[i, upper]

    program = Program([DT, EPS, SAFE, *constants])
    step = _Step(system, target, program, bounds)
    end, soundness = step.move(scheme, named_obstacles)
    row = system.dim + len(step.draws)
    program.write(0, end)
    program.write(row, [soundness])
    products = []
    for k, g in enumerate(walls):
        before, after, *_ = rows = step.wall(g, end, scheme)
        program.write(row + 1 + k * (2 + system.noise_dim), rows)
        products += [*program.let([at_least(before, 0) * at_least(after, 0)])]

    # A clause is near if all its walls are, and the target if any clause is.
    clearance = -step.largest([-step.largest([products[k] for k in c]) for c in target.clauses]) if target else NEAR
    return Generated(
        program.source(clearance, soundness), len(step.draws), np.array(list(constants.values()), dtype=float)
    )
