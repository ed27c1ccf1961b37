"""Narrow features of the drift and the noise, found from the equations: the surfaces they lie on, and their sizes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import sympy as sp

from ldp.model.crossings import features_along, model_phases
from ldp.model.sheets import Sheet, seed_points, sheets_of
from ldp.model.system import System

_MOST_MEETINGS = 100


@dataclass(frozen=True)
class Feature(Sheet):
    """A sheet on which the model varies within the length `width`. `points` lie on it, the most telling first.

    `height`, `noise_change` and `action` are those of a `Crossing`: the largest on lines through those points.
    """

    points: np.ndarray
    width: float
    height: np.ndarray
    noise_change: float
    action: float


def narrow_features(system: System, resolution: float | np.ndarray, box: np.ndarray | None = None) -> list[Feature]:
    """Where the drift or the noise varies within less than `resolution`, a length or one for each variable.

    `box` holds [lower, upper] for each variable, and is `bounds` by default. The narrowest feature comes first.
    """
    sheets = _model_sheets(system)
    if not sheets:
        return []
    box = system.bounds if box is None else np.asarray(box, dtype=float)
    lengths = np.broadcast_to(resolution, system.dim)
    seeds = seed_points(system, box)
    located = [(sheet, _narrow_points(sheet, seeds, lengths, box)) for sheet in sheets]
    narrow = [(sheet, points) for sheet, points in located if len(points)]
    meetings = defaultdict(list)
    for group, point in _meetings([sheet for sheet, _ in narrow], seeds[0], box):
        for i in group:
            meetings[i].append(point)
    features = [
        _measured(sheet, np.vstack([points, *meetings[i]]), lengths) for i, (sheet, points) in enumerate(narrow)
    ]
    return sorted(features, key=lambda feature: feature.width)


@lru_cache(maxsize=16)
def _model_sheets(system: System) -> list[Sheet]:
    return sheets_of(system, model_phases(system))


def _inside(points: np.ndarray, box: np.ndarray) -> np.ndarray:
    return ((points >= box[:, 0]) & (points <= box[:, 1])).all(axis=-1)


def _narrow_points(sheet: Sheet, seeds: np.ndarray, lengths: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Points of the box on the sheet where it is narrow. A flank stands in where the middle is not to be had."""
    points = seeds
    if np.isfinite(sheet.extent):
        points = np.full_like(seeds, np.nan)
        for level in (0.0, 1.0, -1.0, sheet.extent / 2, -sheet.extent / 2):
            missing = ~_inside(points, box)
            if missing.any():
                points[missing] = sheet.project(seeds[missing], level)
    points = points[_inside(points, box)]
    points = points[np.linalg.norm(_flank_slopes(sheet, points) * lengths, axis=-1).max(axis=-1) > 1]
    _, distinct = np.unique(np.round(points / lengths, 6), axis=0, return_index=True)
    return points[np.sort(distinct)]


def _flank_slopes(sheet: Sheet, points: np.ndarray) -> np.ndarray:
    """The slopes one width away, since a coordinate such as cos(x) may have none in the middle."""
    slopes = np.nan_to_num(sheet.slopes(points))
    for level in (1.0, -1.0) if np.isfinite(sheet.extent) else ():
        flank = np.nan_to_num(sheet.slopes(sheet.project(points, level)))
        steeper = np.linalg.norm(flank, axis=-1) > 2 * np.linalg.norm(slopes, axis=-1)
        slopes[steeper] = flank[steeper]
    return slopes


def _meetings(sheets: Sequence[Sheet], near: np.ndarray, box: np.ndarray) -> Iterator[tuple[Sequence[int], np.ndarray]]:
    """Where sheets meet, as a product of two ridges is felt only there: each two, and all those of one product."""
    system = sheets[0].system if sheets else None
    local = [i for i, sheet in enumerate(sheets) if np.isfinite(sheet.extent)]
    if system is None or system.dim == 1:
        return
    groups = {}
    for product in sp.Tuple(*system.equations.coefficients).atoms(sp.Mul) if len(local) > 1 else ():
        group = tuple(i for i in local if product.has(*sheets[i].arguments))
        groups |= dict.fromkeys([group, *combinations(group, 2)] if len(group) > 1 else [])
    for group in sorted(groups, key=lambda group: (-len(group), group))[:_MOST_MEETINGS]:
        coordinates = tuple(z for i in group for z in sheets[i].coordinates)
        point = Sheet(system, coordinates, 1.0, ()).project(near)
        if _inside(point, box):
            yield group, point


def _measured(sheet: Sheet, points: np.ndarray, lengths: np.ndarray) -> Feature:
    system = sheet.system
    slopes = _flank_slopes(sheet, points)
    steepest = slopes[np.arange(len(points)), np.linalg.norm(slopes * lengths, axis=-1).argmax(axis=-1)]
    steps = steepest * lengths**2 / np.sum((steepest * lengths) ** 2, axis=-1, keepdims=True)
    reach = 3 * sheet.extent if np.isfinite(sheet.extent) else 20 * np.pi
    actions = np.zeros(len(points))
    height = np.zeros(system.dim)
    noise_change = 0.0
    for i, (point, step) in enumerate(zip(points, steps, strict=True)):
        line = np.clip(point + np.outer([-reach, reach], step), *system.bounds.T)
        for crossing in features_along(system, line):
            actions[i] = max(actions[i], crossing.action)
            height = np.maximum(height, crossing.height)
            noise_change = max(noise_change, crossing.noise_change)
    order = np.argsort(actions < actions.max() / 2, kind="stable")
    return Feature(
        system,
        sheet.coordinates,
        sheet.extent,
        sheet.arguments,
        points=points[order],
        width=float(1 / np.linalg.norm(slopes, axis=-1).max()),
        height=height,
        noise_change=noise_change,
        action=float(actions.max()),
    )
