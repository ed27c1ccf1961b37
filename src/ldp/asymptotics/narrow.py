"""Features of the drift or the noise so narrow that they fit between the nodes of a path."""

import numpy as np

from ldp.asymptotics import thresholds
from ldp.asymptotics.collocation import stage_times
from ldp.asymptotics.hamiltonian import Hamiltonian, apply
from ldp.asymptotics.orbit import Orbit, with_nodes
from ldp.asymptotics.polygon import Polygon, measure, resampled
from ldp.landscape.points import norm
from ldp.model.crossings import Crossing, features_along
from ldp.model.features import Feature, narrow_features
from ldp.model.scanning import at

_ATTEMPTS = 3
_MOST_SHEETS = 8
_SHEET_NODES = 1000
"""So many that the middles of the sides stay on a curved sheet."""
_LEG_SIDES = 4
"""So few that the sides step over the flanks of the sheet."""


def hidden(ham: Hamiltonian, path: np.ndarray, least_action: float) -> list[Crossing]:
    """The features between the points of `path` that could change its action by more than `least_action`."""
    x = ham.unscaled(path)
    found = []
    for feature in features_along(ham.system, x):
        is_domain_edge = feature.end >= len(x) - 1 and feature.width < thresholds.ON_KINK * norm(x[-1] - x[0])
        if feature.action > least_action and not is_domain_edge:
            found.append(feature)
    return found


def resolved(ham: Hamiltonian, orbit: Orbit, tolerance: float) -> Orbit:
    """The orbit on a mesh that resolves the features that could change its action by the fraction `tolerance`.

    One that bars the way leaves no orbit, and so stays hidden in the one that is returned.
    """
    for _ in range(_ATTEMPTS):
        features = hidden(ham, orbit.points, tolerance * orbit.action)
        if not features:
            break
        times = stage_times(orbit.polynomial.times).ravel()
        positions = np.concatenate([feature.positions for feature in features])
        finer = with_nodes(ham, orbit, np.interp(positions, np.arange(len(times)), times))
        if not finer:
            break
        orbit = finer
    return orbit


def barring(ham: Hamiltonian, descent: np.ndarray) -> list[Crossing]:
    """The features in which the flow turns back, though the computed trajectory `descent` steps over them."""
    found = []
    for feature in hidden(ham, descent, 0.0):
        z = at(descent, feature.positions)
        if (ham.drift(z) @ (z[-1] - z[0]) < 0).any():
            found.append(feature)
    return found


def shortcut(ham: Hamiltonian, polygon: Polygon) -> np.ndarray | None:
    """A point of a narrow sheet along which the polygon would cost less, if there is one: a slit, or a jet.

    No start would find it, and no descent would keep to it.
    """
    if ham.dim == 1:
        return None
    side = polygon.extents * polygon.lengths.mean()
    fine = resampled(polygon.nodes, np.arange(len(polygon.nodes)), _SHEET_NODES)
    for sheet in narrow_features(ham.system, side * ham.scales)[:_MOST_SHEETS]:
        if not norm(sheet.offsets(ham.unscaled(fine[-1]))) > sheet.extent:  # ripples, or the very bump to be climbed
            continue
        along = _on_floor(ham, sheet, fine)
        runs_beside = norm(along[-1] - along[0]) > norm(fine[-1]) / 2
        if runs_beside and _action_by_way_of(ham, polygon, along) < (1 - thresholds.ROUGH) * polygon.action:
            return along[len(along) // 2]
    return None


def _on_floor(ham: Hamiltonian, sheet: Feature, z: np.ndarray) -> np.ndarray:
    """The points moved onto the sheet, and then to where no drift crosses it, if it has such a place beside them."""
    middle = ham.scaled(sheet.project(ham.unscaled(z)))
    normals = sheet.slopes(ham.unscaled(middle))[:, 0] * ham.scales
    floor = middle
    for _ in range(4):
        across = np.vecdot(normals, ham.drift(floor))
        stiffness = np.vecdot(normals, apply(ham.jacobian(floor), normals))
        floor = floor - (across / stiffness)[:, None] * normals
    is_within = norm(sheet.offsets(ham.unscaled(floor))) < 1
    return np.where(is_within[:, None], floor, middle)


def _action_by_way_of(ham: Hamiltonian, polygon: Polygon, along: np.ndarray) -> float:
    """From the polygon's start straight onto the nodes `along`, and from their end to its own, or to its wall."""
    end = polygon.nodes[-1]
    if polygon.end and (landing := polygon.end.target.project(along[-1], polygon.end.clause, [])):
        end = landing[0]
    onto = np.linspace(polygon.nodes[0], along[0], _LEG_SIDES, endpoint=False)
    off = np.linspace(along[-1], end, _LEG_SIDES + 1)[1:]
    return measure(ham, np.vstack([onto, along, off]), polygon.slack).action
