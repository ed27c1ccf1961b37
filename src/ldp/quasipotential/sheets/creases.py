"""Where two families of paths reach the same points, V has a crease. Each family then gets a sheet of its own."""

import numpy as np

from ldp.quasipotential.sheets.growth import Growth, squared_distances
from ldp.quasipotential.sheets.least_action import Paths
from ldp.quasipotential.thresholds import CLOSE_RIVAL, OTHER_PATH

_SUSPECTS = 0.2  # the share of the paths whose ends are tried from a second start
_NEIGHBOURS = 12
_MARKS = (0.2, 0.4, 0.6, 0.75, 0.9)  # parts of its action at which a path's place is compared with another's
_MOST_SPLITS = 2
_MOST_ROUNDS = 4  # of growing a winning family on


def with_rivals(growth: Growth, paths: Paths) -> tuple[Paths, np.ndarray]:
    """`paths` followed by other local minima to some of their ends, and the pairs of rivals, the cheaper one first.

    A family that wins somewhere may go on winning where the other has been spread, so it is grown on from there.
    """
    batch = round(_SUSPECTS * len(paths))
    paths, pairs = _challenged(growth, paths, np.arange(len(paths)), batch)
    new_pairs = pairs
    for _ in range(_MOST_ROUNDS):
        upsets = new_pairs[new_pairs[:, 0] > new_pairs[:, 1], 0]
        close = new_pairs[is_close(growth, paths, new_pairs)].ravel()
        parents = paths[np.union1d(upsets, close)]
        parents = parents[parents.action < growth.ceiling]
        if not len(parents):
            break
        known = len(paths)
        paths += growth.kept(growth.beside(parents, batch // 2))
        paths, new_pairs = _challenged(growth, paths, np.arange(known, len(paths)), batch // 2)
        pairs = np.vstack([pairs, new_pairs])
    return paths, pairs


def _challenged(growth: Growth, paths: Paths, among: np.ndarray, count: int) -> tuple[Paths, np.ndarray]:
    """Up to `count` of the ends are tried again, each from the point nearby whose momentum differs most."""
    path, time = growth.even_points_on(paths, 2000)
    gaps = np.sqrt(squared_distances(paths.ends[among] @ growth.whiten, paths.z[path, time] @ growth.whiten))
    gaps[among[:, None] == path] = np.inf
    near = np.argsort(gaps, axis=1)[:, :_NEIGHBOURS]
    jumps = np.linalg.norm((paths.p[path[near], time[near]] - paths.p[among, -1:]) @ growth.colour, axis=-1)
    steepness = jumps / (np.take_along_axis(gaps, near, axis=1) + 0.03)
    # Far above the ceiling, V is steep anyway.
    steepness /= np.maximum(paths.action[among, None] / growth.ceiling, 1) ** 2
    steepest = np.argsort(-steepness.max(axis=1))[:count]
    suspects = among[steepest]
    starts = near[steepest, steepness[steepest].argmax(axis=1)]
    ends = paths.ends[suspects]
    rivals = growth.solve(growth.bent(paths, path[starts], time[starts], ends), ends)
    apart = np.linalg.norm(marks(growth, rivals) - marks(growth, paths[suspects]), axis=1) > OTHER_PATH
    new = growth.is_sound(rivals) & apart
    pairs = np.column_stack([suspects[new], len(paths) + np.arange(new.sum())])
    paths += rivals[new]
    return paths, np.take_along_axis(pairs, np.argsort(paths.action[pairs], axis=1), axis=1)


def is_close(growth: Growth, paths: Paths, pairs: np.ndarray) -> np.ndarray:
    """Which pairs of rivals end near their crease."""
    return np.ptp(paths.action[pairs], axis=1) < CLOSE_RIVAL * growth.ceiling


def marks(growth: Growth, paths: Paths) -> np.ndarray:
    """For each path, where it is at some parts of its action, as one vector."""
    found = np.empty((len(paths), len(_MARKS), growth.ham.dim))
    for k, (spent, u) in enumerate(zip(paths.spent, paths.z @ growth.whiten, strict=True)):
        place = np.interp(np.multiply(_MARKS, spent[-1]), spent, np.arange(len(spent)))
        below = np.minimum(np.nan_to_num(place).astype(int), len(spent) - 2)
        found[k] = u[below] + (place - below)[:, None] * (u[below + 1] - u[below])
    return found.reshape(len(paths), len(_MARKS) * growth.ham.dim) / np.sqrt(len(_MARKS))


def families(
    places: np.ndarray, members: np.ndarray, pairs: np.ndarray, splits: int = _MOST_SPLITS
) -> list[np.ndarray]:
    """The `members` in groups that part the rivals. `places` are the `marks` of all paths.

    The pairs that differ in the way that most of them do make one crease. Every path takes the side of the rival that
    it is most like.
    """
    pairs = pairs[np.isin(pairs, members).all(axis=1)]
    if not (len(pairs) and splits):
        return [members]
    differences = places[pairs[:, 0]] - places[pairs[:, 1]]
    differences /= np.linalg.norm(differences, axis=1, keepdims=True)
    cosines = differences @ differences.T
    usual = cosines[np.abs(cosines).sum(axis=1).argmax()]
    crease = np.where(usual[:, None] > 0, pairs, pairs[:, ::-1])[np.abs(usual) > 0.5]
    one, other = (squared_distances(places[members], places[side]).min(axis=1) for side in crease.T)
    sides = [members[one <= other], members[one > other]]
    return [family for side in sides if len(side) for family in families(places, side, pairs, splits - 1)]
