"""From a rough polygon to an accurate orbit: tails towards the fixed points, a mesh that adapts, nodes on the kinks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.linalg import expm

from ldp.asymptotics.boundary_value import AtPoint, AtSaddle, Ending, OnWall, Pin, solve
from ldp.asymptotics.collocation import GAUSS, PiecewisePolynomial, stage_times
from ldp.asymptotics.hamiltonian import Hamiltonian, Surfaces
from ldp.asymptotics.polygon import Polygon, signature
from ldp.asymptotics.thresholds import MESH_TOLERANCES
from ldp.landscape.basins import along_edge, first_outside
from ldp.landscape.flow import settled
from ldp.landscape.points import norm

Guess = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Orbit:
    """A solution y = (z, p) of Hamilton's equations with zero energy."""

    polynomial: PiecewisePolynomial
    ending: Ending
    spare: float
    kinks: dict[int, int]
    """For each node on a kink, which kink that is."""
    costs: np.ndarray
    """The action of each step."""

    @property
    def action(self) -> float:
        return float(self.costs.sum())

    @property
    def end(self) -> np.ndarray:
        """The saddle that the orbit tends to, or else its last point."""
        if isinstance(self.ending, AtSaddle):
            return self.ending.saddle
        return self.polynomial.nodes[-1].reshape(2, -1)[0]

    @property
    def points(self) -> np.ndarray:
        """z at every Gauss point, and then at the end."""
        dim = len(self.end)
        return np.vstack([self.polynomial.stages[..., :dim].reshape(-1, dim), self.end])

    def signature(self, ham: Hamiltonian) -> np.ndarray:
        z, p = np.split(self.polynomial.stages, 2, axis=-1)
        costs = ham.power(z, p) * GAUSS.weights * self.polynomial.steps[:, None]
        return signature(z.reshape(-1, ham.dim), costs.ravel())


def step_costs(ham: Hamiltonian, polynomial: PiecewisePolynomial) -> np.ndarray:
    stages = polynomial.stages
    return polynomial.steps * (ham.power(stages[..., : ham.dim], stages[..., ham.dim :]) @ GAUSS.weights)


def kink_nodes(ham: Hamiltonian, polynomial: PiecewisePolynomial) -> dict[int, int]:
    """For each node of a finished orbit that lies on a kink, which kink that is."""
    sizes = _sizes(polynomial.nodes, step_costs(ham, polynomial).sum())
    return _on_kinks(ham, polynomial, polynomial.times, sizes)[1]


def from_polygon(ham: Hamiltonian, polygon: Polygon, ending: Ending, tolerance: float) -> Orbit | None:
    """The orbit that `polygon` approximates, or None if Newton's method does not find it."""
    times, values = np.cumsum(polygon.times) - polygon.times / 2, np.hstack([polygon.middles, polygon.momenta])
    if not isinstance(ending, AtSaddle):
        times = np.append(times, polygon.times.sum())
        values = np.vstack([values, np.concatenate([polygon.nodes[-1], polygon.momenta[-1]])])
    mesh = times[np.unique(np.linspace(0, len(times) - 1, len(times) // 3 + 2).round().astype(int))]
    rough = PchipInterpolator(times, values)

    def guess(t: np.ndarray) -> np.ndarray:
        """Without the fast modes of z and p, whose errors stiffness would amplify."""
        z, p = np.split(rough(t), 2, axis=-1)
        z = settled(ham, z, 6)
        for _ in range(3 if ham.blink else 0):
            p = np.linalg.solve(np.eye(ham.dim) - ham.blink * ham.jacobian(z).swapaxes(-1, -2), p[..., None])[..., 0]
        return np.concatenate([z, p], axis=-1)

    return _adapted(ham, guess, mesh, ending, 0.0, polygon.action, tolerance)


def onto_cycle(ham: Hamiltonian, polygon: Polygon, tolerance: float) -> Orbit | None:
    """The orbit that follows `polygon` to the basin's edge, and then the flow along that edge for many turns."""
    node = first_outside(ham, polygon.nodes)
    edge = along_edge(ham, *polygon.nodes[node - 1 : node + 1])
    turns = edge.stretch(30)
    if node < 10 or len(turns) < 10:
        return None
    part = norm(turns[0] - polygon.nodes[node - 1]) / norm(polygon.nodes[node] - polygon.nodes[node - 1])
    climb = (np.cumsum(polygon.times) - polygon.times / 2)[: node - 1]
    coast = polygon.times[: node - 1].sum() + part * polygon.times[node - 1] + edge.times[: len(turns)]
    values = np.block([[polygon.middles[: node - 1], polygon.momenta[: node - 1]], [turns, 0 * turns]])
    guess = PchipInterpolator(np.append(climb, coast), values)
    mesh = np.concatenate([climb[:: 1 + node // 100], coast[:-1:2], coast[-1:]])
    return _adapted(ham, guess, mesh, AtPoint(turns[-1]), 0.0, polygon.action, tolerance)


def refined(ham: Hamiltonian, orbit: Orbit, tolerance: float) -> Orbit | None:
    """The same orbit with every step at least halved, so that the change measures the error, and longer tails."""
    mesh = _split(ham, orbit.polynomial, orbit.action, tolerance, fewest=2)
    return _adapted(ham, orbit.polynomial, mesh, orbit.ending, orbit.spare, orbit.action, tolerance)


def with_nodes(ham: Hamiltonian, orbit: Orbit, times: np.ndarray) -> Orbit | None:
    """The orbit, solved again with further nodes at these times."""
    mesh = np.union1d(orbit.polynomial.times, times)
    return _adapted(ham, orbit.polynomial, mesh, orbit.ending, orbit.spare, orbit.action, MESH_TOLERANCES[0])


def nudged(ham: Hamiltonian, orbit: Orbit, ending: Ending) -> Orbit | None:
    """The orbit of a slightly changed system, on the same mesh, so that differences between the two are smooth."""
    sizes = _sizes(orbit.polynomial.nodes, orbit.action)
    pins = _pins(ham, orbit.polynomial, ending, orbit.kinks)
    solved = solve(ham, orbit.polynomial, ending, orbit.spare, pins, sizes, 1e-4)
    if not solved:
        return None
    polynomial, spare = solved
    return Orbit(polynomial, ending, spare, orbit.kinks, step_costs(ham, polynomial))


def slower(ham: Hamiltonian, orbit: Orbit, tolerance: float) -> Orbit | None:
    """The orbit to a fixed point, given about three times as long for the end of its approach."""
    polynomial = orbit.polynomial
    climbed = polynomial.times[np.searchsorted(np.cumsum(orbit.costs), 0.9 * orbit.action)]
    knee = (climbed + polynomial.times[-1]) / 2
    old, new = [0, knee, polynomial.times[-1]], [0, knee, knee + 5 * (polynomial.times[-1] - knee)]
    mesh = np.union1d(np.interp(polynomial.times, old, new), np.linspace(knee, new[-1], 5)[1:-1])
    return _adapted(ham, lambda t: polynomial(np.interp(t, new, old)), mesh, orbit.ending, 0.0, orbit.action, tolerance)


def closeness(tolerance: float) -> float:
    """How near a fixed point a tail ends, as a fraction of the path's size. The prefactor is off by about as much."""
    return 7e-3 * tolerance ** (5 / 6)


def _adapted(
    ham: Hamiltonian,
    guess: Guess,
    mesh: np.ndarray,
    ending: Ending,
    spare: float,
    action: float,
    tolerance: float,
) -> Orbit | None:
    """Solve, lengthen the tails, divide the rough steps and move nodes onto the kinks, until none of them is needed."""
    most_nodes = max(300, min(8000, 2_000_000 // ham.dim**2))
    for attempt in range(12):
        sizes = _sizes(guess(mesh), action)
        distance = MESH_TOLERANCES[0] if isinstance(guess, PiecewisePolynomial) else 0.1
        guess, mesh = _with_tails(ham, guess, mesh, ending, sizes, closeness(tolerance))
        mesh, kinks = _on_kinks(ham, guess, mesh, sizes)
        mesh, kinks = _graded(ham, guess, mesh, ending, kinks)
        if len(mesh) > most_nodes:
            return None
        first = PiecewisePolynomial(mesh - mesh[0], guess(mesh), guess(stage_times(mesh)))
        solved = solve(ham, first, ending, spare, _pins(ham, first, ending, kinks), sizes, distance)
        if not solved:
            return None
        polynomial, spare = solved
        orbit = Orbit(polynomial, ending, spare, kinks, step_costs(ham, polynomial))
        action = orbit.action
        if not action > 0:
            return None

        guess = polynomial
        mesh = _split(ham, polynomial, action, tolerance)
        _, wanted = _with_tails(ham, polynomial, mesh, ending, sizes, closeness(tolerance))
        has_met_kinks = attempt > 0 or not ham.kinks.count
        if len(wanted) == len(polynomial.times) and has_met_kinks and _on_kinks(ham, guess, mesh, sizes)[1] == kinks:
            return orbit
    return None


def _pins(ham: Hamiltonian, polynomial: PiecewisePolynomial, ending: Ending, kinks: dict[int, int]) -> dict[int, Pin]:
    """The nodes that must lie on kinks and on the wall. If there are none, a plane across the path fixes the time."""
    pins = {node: _pin(ham.kinks, k) for node, k in kinks.items()}
    if isinstance(ending, OnWall):
        pins[len(polynomial.stages)] = _pin(ending.walls, ending.active[0])
    if not pins:
        z, p = np.hsplit(polynomial.nodes, 2)
        busiest = int(np.argmax(ham.power(z, p)))
        pins[busiest] = _plane(z[busiest], p[busiest])
    return pins


def _sizes(y: np.ndarray, action: float) -> np.ndarray:
    return np.maximum(np.abs(y).max(axis=0), 0.1 * np.sqrt(2 * action))


def _split(
    ham: Hamiltonian, polynomial: PiecewisePolynomial, action: float, tolerance: float, fewest: int = 1
) -> np.ndarray:
    """The mesh with its rough steps divided. On the way into a saddle the momentum must stay accurate as it shrinks."""
    n, sizes = ham.dim, _sizes(polynomial.nodes, action)
    roughness = polynomial.roughness() / sizes
    momentum = np.abs(polynomial.stages[..., n:] / sizes[n:]).max(axis=(1, 2))
    remaining = np.maximum.accumulate(momentum[::-1])[::-1]
    roughness[:, n:] /= np.clip(3 * remaining, closeness(tolerance), 1)[:, None]
    parts = np.clip(np.ceil((roughness.max(axis=1) / tolerance) ** 0.2), fewest, 6).astype(int)
    pieces = [
        start + step * np.arange(k) / k
        for start, step, k in zip(polynomial.times, polynomial.steps, parts, strict=False)
    ]
    return np.concatenate([*pieces, polynomial.times[-1:]])


def _with_tails(
    ham: Hamiltonian, guess: Guess, mesh: np.ndarray, ending: Ending, sizes: np.ndarray, close: float
) -> tuple[Guess, np.ndarray]:
    """The guess, continued by the linearised equations until it is `close` to the fixed points at its ends."""
    n, eye = ham.dim, np.eye(ham.dim)
    first, last = guess(mesh[[0, -1]])[:, :n]
    momentum = np.linalg.solve(ham.covariance + 1e-6 * eye, first)
    lift = np.vstack([ham.covariance, eye])
    before, early = _tail(ham.linear.T, momentum, lift, first / sizes[:n], mesh[1] - mesh[0], sizes, close)
    after, late = np.empty(0), early
    if isinstance(ending, AtSaddle):
        closing = ham.jacobian(ending.saddle) + ham.diffusion(ending.saddle) @ ending.hessian
        offset, lift = last - ending.saddle, np.vstack([eye, ending.hessian])
        after, late = _tail(closing, offset, lift, offset / sizes[:n], mesh[-1] - mesh[-2], sizes, close)

    def longer(t: np.ndarray) -> np.ndarray:
        y = guess(np.clip(t, mesh[0], mesh[-1]))
        if len(before):
            y[t < mesh[0]] = early(mesh[0] - t[t < mesh[0]])
        if isinstance(ending, AtSaddle) and len(after):
            y[t > mesh[-1]] = late(t[t > mesh[-1]] - mesh[-1]) + np.pad(ending.saddle, (0, n))
        return y

    return longer, np.concatenate([mesh[0] - before[::-1], mesh, mesh[-1] + after])


def _tail(
    matrix: np.ndarray, u: np.ndarray, lift: np.ndarray, gap: np.ndarray, step: float, sizes: np.ndarray, close: float
) -> tuple[np.ndarray, Guess]:
    """Mesh times along y = lift exp(matrix t) u until that is well within `close`, and y(t); none if `gap` is."""
    rates = np.linalg.eigvals(matrix)
    longest = 2.5 / np.abs(rates[np.argmax(rates.real)])
    times, states = [0.0], [u]
    while np.abs(gap).max() > close * (1 if len(times) == 1 else 0.3) and len(times) < 4000:
        if step != longest or len(times) == 1:
            step = min(1.5 * step, longest)
            advance = expm(matrix * step / 4)
        for _ in range(4):
            states.append(advance @ states[-1])
        times.append(times[-1] + step)
        gap = (lift @ states[-1] / sizes)[: len(u)]
    fine = np.interp(np.arange(len(states)) / 4, np.arange(len(times)), times)
    return np.array(times[1:]), lambda t: PchipInterpolator(fine, np.array(states) @ lift.T)(t)


def _on_kinks(ham: Hamiltonian, guess: Guess, mesh: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, dict[int, int]]:
    """The mesh with a node moved onto each crossing of a kink, and which kink lies at which node."""
    if not ham.kinks.count:
        return mesh, {}
    t = stage_times(mesh).ravel()
    y = guess(t)
    distances, busy = ham.kinks.distances(y[:, : ham.dim]), np.abs(y / sizes)[:, ham.dim :].max(axis=1) > 1e-4
    clear = np.abs(np.diff(distances, axis=0)) > 1e-9 * norm(sizes)
    crossings: dict[float, int] = {}
    for i, k in zip(*np.nonzero((distances[1:] * distances[:-1] < 0) & clear & busy[1:, None]), strict=True):
        time = t[i] + (t[i + 1] - t[i]) * distances[i, k] / (distances[i, k] - distances[i + 1, k])
        if any(abs(time - other) < 1e-6 * (t[i + 1] - t[i]) for other in crossings):
            continue  # the same surface, written in two ways
        nearest = np.argmin(np.abs(mesh - time))
        movable = 0 < nearest < len(mesh) - 1 and mesh[nearest] not in crossings
        mesh, crossings[time] = np.sort(np.append(np.delete(mesh, [nearest] if movable else []), time)), int(k)
    return mesh, {int(np.searchsorted(mesh, time)): k for time, k in crossings.items()}


def _graded(
    ham: Hamiltonian, guess: Guess, mesh: np.ndarray, ending: Ending, kinks: dict[int, int]
) -> tuple[np.ndarray, dict[int, int]]:
    """Steps that shrink towards each wall and kink, where the fast modes of a stiff system make boundary layers."""
    added = []
    on_wall = [len(mesh) - 1] if isinstance(ending, OnWall) else []
    for node in [*kinks, *on_wall]:
        fastest = np.abs(np.linalg.eigvals(ham.jacobian(guess(mesh[[node]])[0, : ham.dim]))).max()
        for neighbour in {node - 1, min(node + 1, len(mesh) - 1)}:
            step = mesh[neighbour] - mesh[node]
            while abs(step) * fastest > 4:
                step /= 3
                added.append(mesh[node] + step)
    finer = np.sort(np.append(mesh, added))
    return finer, {int(np.searchsorted(finer, mesh[node])): k for node, k in kinks.items()}


def _pin(surfaces: Surfaces, index: int) -> Pin:
    return lambda z: (surfaces.values(z)[index], surfaces.slopes(z)[index])


def _plane(through: np.ndarray, normal: np.ndarray) -> Pin:
    return lambda z: (normal @ (z - through), normal)
