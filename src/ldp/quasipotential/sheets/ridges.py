"""One wide layer of tanh units, whose output weights follow from a linear solve.

In the whitened coordinates u, V = |u|^2 / 2 + sum c_k g(w_k . u + b_k), where g is tanh less its Taylor polynomial of
degree two at the attractor. So V is exact there, with its Hessian. The units are drawn in rounds, each where the last
fit was worst and across the way in which it erred. A unit's gradient is a number times w_k, so the normal matrix of a
fit to gradients costs the same in any number of variables.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ldp.quasipotential.layout import BLOCK

LOW_DIMENSION = 3
"""Up to this many variables, the points are dense enough for sharp units."""

_SHARES = (0.35, 0.65, 1.0)  # of the units, that each round has
_SHARPEST = (2.0, 3.5, 6.0)  # slope of each round's new units, over the spread of the points along them
_BLUNTEST = 0.4
_RIDGE = 1e-12  # added to the normal matrix, over its diagonal
_EQUATION = 10.0  # the weight of the Hamilton-Jacobi residual, over that of the gradient's misfit
_OUTLIER = 3.0  # a point loses weight if its misfit is this many times that of four in five points


@dataclass(frozen=True)
class Samples:
    """Points u of paths, with the momentum p there. To first order, h(u, q) / speed = energy + heading . (q - p)."""

    u: np.ndarray
    p: np.ndarray
    heading: np.ndarray
    energy: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Ridges:
    """w_k as rows, b_k and c_k."""

    directions: np.ndarray
    biases: np.ndarray
    heights: np.ndarray

    def taylor(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The value and the first two derivatives of tanh, for each unit at the attractor."""
        value = np.tanh(self.biases)
        slope = 1 - value**2
        return value, slope, -2 * value * slope

    def slopes(self, u: np.ndarray) -> np.ndarray:
        """g' of each unit at each point."""
        _, slope, bend = self.taylor()
        along = u @ self.directions.T
        return (1 - slope) - np.tanh(along + self.biases) ** 2 - bend * along

    def gradient(self, u: np.ndarray) -> np.ndarray:
        pulls = self.heights[:, None] * self.directions
        return u + np.vstack([self.slopes(u[block]) @ pulls for block in _blocks(len(u))])


def fit(
    samples: Samples, units: int, coupled: list[np.ndarray], random: np.random.Generator
) -> tuple[Ridges, list[float]]:
    """The fit, and the mean square of its misfit after each round. `coupled` are small groups of variables."""
    n = samples.u.shape[1]
    directions = np.empty((0, n))
    biases = np.empty(0)
    misfit = samples.p - samples.u
    weighted = samples
    losses = []
    for share, sharpest in zip(_SHARES, _SHARPEST, strict=True):
        sizes = np.linalg.norm(misfit, axis=1) + 1e-100
        places = random.choice(len(sizes), (3, round(share * units) - len(biases)), p=sizes / sizes.sum())
        new = _directions(misfit[places] / sizes[places, None], coupled, random)
        spreads = np.sqrt(np.vecdot(new @ np.atleast_2d(np.cov(samples.u.T)), new))
        low, high = np.log([_BLUNTEST, sharpest if n <= LOW_DIMENSION else sharpest**0.5])
        new *= (np.exp(random.uniform(low, high, len(new))) / spreads)[:, None]
        directions = np.vstack([directions, new])
        biases = np.append(biases, 0.5 * random.normal(size=len(new)) - np.vecdot(new, samples.u[places[0]]))
        ridges = _solved(directions, biases, weighted)
        misfit = samples.p - ridges.gradient(samples.u)
        squares = np.sum(misfit**2, axis=1) + 1e-200
        losses.append(float(squares.mean()))
        # Points past a crease that was not found, or next to a caustic, must not spoil the rest.
        outlying = squares / (_OUTLIER**2 * np.quantile(squares, 0.8))
        weighted = replace(samples, weight=samples.weight / np.sqrt(1 + outlying))
    return ridges, losses


def _directions(errors: np.ndarray, coupled: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """For each new unit, mostly the direction of the misfit at its own place, `errors[0]`, and partly at others."""
    own, *others = errors
    count, n = own.shape
    directions = own + 0.1 * random.normal(size=own.shape) / np.sqrt(n)
    for other in others:
        directions += 0.6 * random.normal(size=(count, 1)) * other
    if coupled:
        # Where each variable meets few others, V is mostly a sum of terms in few variables.
        odds = np.array([np.sum(own[:, group] ** 2, axis=1) for group in coupled]).T + 1e-100
        for k in range(count // 4, count):
            group = coupled[random.choice(len(coupled), p=odds[k] / odds[k].sum())]
            directions[k] = 0
            directions[k, group] = random.normal(size=len(group))
    return directions


def _solved(directions: np.ndarray, biases: np.ndarray, samples: Samples) -> Ridges:
    """The heights that minimise the squares of the gradient's misfit and of the Hamilton-Jacobi residual."""
    count = len(biases)
    units = Ridges(directions, biases, np.zeros(count))
    overlaps = np.zeros((count, count))
    equation = np.zeros((count, count))
    load = np.zeros(count)
    for block in _blocks(len(samples.u)):
        weight = samples.weight[block]
        wanted = weight[:, None] * (samples.p[block] - samples.u[block])
        rows = weight[:, None] * units.slopes(samples.u[block])
        overlaps += rows.T @ rows
        load += np.vecdot(rows.T @ wanted, directions)
        rows *= _EQUATION * samples.heading[block] @ directions.T
        equation += rows.T @ rows
        load += _EQUATION * (np.vecdot(wanted, samples.heading[block]) - weight * samples.energy[block]) @ rows
    normal = overlaps * (directions @ directions.T) + equation
    return replace(units, heights=_damped_solve(normal, load))


def _damped_solve(normal: np.ndarray, load: np.ndarray) -> np.ndarray:
    """With the least ridge that outweighs the matrix's rounding errors."""
    diagonal = normal.diagonal().copy()
    ridge = _RIDGE
    while True:
        np.fill_diagonal(normal, diagonal + ridge * (diagonal + diagonal.mean()))
        try:
            return cho_solve(cho_factor(normal), load)
        except np.linalg.LinAlgError:
            ridge *= 100


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]
