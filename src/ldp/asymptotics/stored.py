"""The orbits and fixed points in a result, from which sensitivities and the next point of a sweep are computed."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ldp.asymptotics.boundary_value import AtSaddle, Ending, OnWall
from ldp.asymptotics.collocation import GAUSS, PiecewisePolynomial, stage_times
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.asymptotics.orbit import Orbit, kink_nodes, step_costs
from ldp.landscape.fixed_points import FixedPoint

_PER_STEP = 1 + GAUSS.stages
"""Each step of the mesh is stored as its first node and its Gauss points. The last node follows, and then NaN."""


def variables(ham: Hamiltonian, orbits: Sequence[Orbit | None], points: Sequence[FixedPoint]) -> dict[str, xr.Variable]:
    """What `refined` adds to a result. There is one of `orbits` for each channel."""
    tables = [_table(orbit.polynomial) if orbit else np.empty((0, 1 + 2 * ham.dim)) for orbit in orbits]
    padded = np.full((len(tables), max([1, *map(len, tables)]), 1 + 2 * ham.dim), np.nan)
    for k, table in enumerate(tables):
        padded[k, : len(table)] = table
    z, p = np.split(padded[..., 1:], 2, axis=-1)
    along = ("channel", "orbit_point")
    places = ham.unscaled(np.array([point.z for point in points]))
    described = {
        "orbit_time": (along, padded[..., 0], "times of the orbit's nodes and Gauss points"),
        "orbit_offset": ((*along, "variable"), z * ham.scales, "the orbit's offset from the attractor"),
        "orbit_momentum": ((*along, "variable"), p / ham.scales, "the orbit's momentum"),
        "parameter_values": ("parameter_index", ham.system.parameter_values, "values of the parameters"),
        "fixed_points": (("fixed_point", "variable"), places, "fixed points met"),
        "unstable_directions": ("fixed_point", [point.unstable for point in points], "unstable directions"),
    }
    return {name: xr.Variable(dims, data, {"long_name": text}) for name, (dims, data, text) in described.items()}


def _table(polynomial: PiecewisePolynomial) -> np.ndarray:
    """Rows of (t, z, p)."""
    nodes = np.column_stack([polynomial.times, polynomial.nodes])
    stages = np.dstack([stage_times(polynomial.times), polynomial.stages])
    steps = np.concatenate([nodes[:-1, None], stages], axis=1)
    return np.vstack([*steps, nodes[-1]])


def stored_orbits(ham: Hamiltonian, target: ScaledTarget, result: xr.Dataset) -> list[Orbit | None]:
    """The converged orbit of each channel of `result` that has a prefactor, in the variables of `ham`; else None."""
    orbits: list[Orbit | None] = []
    for k, regime in enumerate(result["channel_regime"].values):
        if not regime or "orbit_time" not in result:
            orbits.append(None)
            continue
        polynomial = _polynomial(ham, result, k)
        z, p = polynomial.nodes[-1].reshape(2, -1)
        ending: Ending
        if regime == "boundary":
            wall = int(np.nanargmin(np.abs(target.walls.distances(z))))
            slope = target.walls.slopes(z)[wall]
            ending = OnWall(target.walls, [wall])
            spare = float(p @ slope / (slope @ slope))
        else:
            ending = AtSaddle.of(ham, ham.scaled(result["exit_point"].values[k]))
            spare = 0.0
        orbits.append(Orbit(polynomial, ending, spare, kink_nodes(ham, polynomial), step_costs(ham, polynomial)))
    return orbits


def _polynomial(ham: Hamiltonian, result: xr.Dataset, channel: int) -> PiecewisePolynomial:
    times = result["orbit_time"].values[channel]
    count = int(np.isfinite(times).sum())
    z = result["orbit_offset"].values[channel, :count] / ham.scales
    p = result["orbit_momentum"].values[channel, :count] * ham.scales
    y = np.hstack([z, p])
    stages = y[:-1].reshape(-1, _PER_STEP, 2 * ham.dim)[:, 1:]
    return PiecewisePolynomial(times[:count:_PER_STEP], y[::_PER_STEP], stages)
