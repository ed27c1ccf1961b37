"""The links that pass no saddle: to the target's walls, along open ways, and over ridges."""

import numpy as np

from ldp.detours.attractors import is_silent
from ldp.detours.climbs import evenly, rough_action
from ldp.detours.entry import up_to_target, within_domain
from ldp.detours.places import Link, Place, both_ways
from ldp.detours.rays import Rays
from ldp.detours.survey import Survey
from ldp.landscape.points import norm

_GRADED = (1 - np.cos(np.linspace(0, np.pi, 129)))[:, None] / 2
_SAME_WAY = 0.7
"""A point that has made this part of the progress towards a crest's plane lies the way of that crest."""


def line(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    return first + _GRADED * (last - first)


def nearest_on_wall(survey: Survey, z: np.ndarray, top: np.ndarray) -> np.ndarray:
    """Where the noise would most easily push `z` onto the wall through `top`; or `top`, if it would not."""
    push = survey.ham.diffusion(z) @ survey.target.walls.slopes(z)[_wall_at(survey, top)]
    distances = 2 * norm(top - z) * np.geomspace(1e-4, 1, 40)[:, None]
    entered = up_to_target(survey.target, np.vstack([z, z + distances * push / norm(push)]))
    return top if entered is None else entered[-1]


def _is_covered(links: list[Link], z: np.ndarray) -> bool:
    return any(link.progress(z) > _SAME_WAY for link in links)


def wall_links(survey: Survey, well: Place, known: list[Link]) -> list[Link]:
    """Up to three ways from a well to the target, other than those `known`, along rays that pass no other well."""
    rays = survey.rays[well]
    actions = rays.actions[:, -1]
    candidates = np.flatnonzero(rays.meets_target & (rays.turns.sum(axis=1) <= 1))
    found: list[Link] = []
    refusals = 0
    for k in candidates[np.argsort(actions[candidates], kind="stable")]:
        ascent = up_to_target(survey.target, rays.nodes[k, : rays.counts[k] + 1])
        if ascent is None or _is_covered(known, ascent[-1]):
            continue
        link = Link("wall", well, survey.attractors.goal, ascent, wall_normal(survey, ascent[-1]))
        if any(_is_same_wall(survey, link, other) for other in found):
            continue
        if survey.ham.dim == 1 or bottom_near_end(survey, ascent) in (well, link.end):
            found.append(link)
        else:
            refusals += 1
        if len(found) + refusals == 3:
            break
    return found


def any_wall_link(survey: Survey, well: Place) -> list[Link]:
    """One way from a well to the target, whatever lies between: along its easiest ray, or else straight there."""
    target = survey.target
    guesses = []
    if rays := survey.rays.get(well):
        easiest = sorted(np.flatnonzero(rays.meets_target), key=lambda k: rays.actions[k, -1])
        guesses = [rays.nodes[k, : rays.counts[k] + 1] for k in easiest[:1]]
    if not guesses:
        aim = well.z + 1e-6 * survey.reach * survey.ham.frame.sum(axis=1)
        landings = (target.project(aim, clause, []) for clause in target.clauses)
        guesses = [line(well.z, survey.ham.clip(well.z + 1.01 * (at[0] - well.z))) for at in landings if at]
    for nodes in guesses:
        if (ascent := up_to_target(target, nodes)) is not None:
            return [Link("wall", well, survey.attractors.goal, ascent, wall_normal(survey, ascent[-1]))]
    return []


def _is_same_wall(survey: Survey, link: Link, other: Link) -> bool:
    """Whether two links end on one wall and on the same side of their well."""
    top = link.ascent[-1]
    return _wall_at(survey, top) == _wall_at(survey, other.ascent[-1]) and bool(other.progress(top) > 0)


def bottom_near_end(survey: Survey, ascent: np.ndarray) -> Place:
    """Where the flow leads from just before the end of an ascent."""
    return survey.attractors.destination(evenly(ascent)[-2])[1]


def wall_normal(survey: Survey, z: np.ndarray) -> np.ndarray:
    return survey.target.walls.slopes(z)[_wall_at(survey, z)]


def _wall_at(survey: Survey, z: np.ndarray) -> int:
    return int(np.argmin(np.nan_to_num(np.abs(survey.target.walls.distances(z)), nan=np.inf)))


def open_links(survey: Survey, well: Place, known: list[Link]) -> list[Link]:
    """Rays on which the drift never turns: the one of least action, and one opposite the `known` ways out.

    They give the well the rest of its mass, and lead to plateaus and to the end of the model's domain.
    """
    rays = survey.rays[well]
    firsts = rays.nodes[:, 1] - well.z
    is_open = ~rays.meets_target & ~rays.turns.any(axis=1) & firsts.any(axis=1)
    found: list[Link] = []
    if is_open.any() and len(known) == 1:
        outwards = evenly(known[0].ascent)[4] - well.z
        alignments = np.round(rays.normals @ outwards / norm(outwards), 6)
        opposite = int(np.argmin(np.where(is_open, alignments, np.inf)))
        if alignments[opposite] < 0:
            found.append(_open_link(survey, well, rays, opposite))
    for link in known + found:
        is_open &= firsts @ link.normal <= 0
    if is_open.any():
        least = int(np.argmin(np.where(is_open, np.nan_to_num(rays.actions[:, -1]), np.inf)))
        link = _open_link(survey, well, rays, least)
        if survey.ham.dim == 1 or _is_soft(rays, least) or not link.is_endless:
            found.append(link)
    return found


def _is_soft(rays: Rays, k: int) -> bool:
    """Whether the pull along a ray weakens, as it does before a plateau."""
    pulls = rays.pulls[k, : rays.counts[k]]
    return bool((pulls < 0.5 * np.maximum.accumulate(pulls)).any())


def _open_link(survey: Survey, well: Place, rays: Rays, k: int) -> Link:
    nodes = rays.nodes[k, : rays.counts[k] + 1]
    lower, upper = survey.ham.bounds
    is_stopped = (((nodes == lower) | (nodes == upper)) & (nodes != nodes[0])).any(axis=1)
    if is_stopped.any():
        nodes = nodes[: 1 + np.argmax(is_stopped)]
    inside = within_domain(survey.ham, nodes)
    if inside is not None and is_silent(survey.ham, inside[-1], rays.normals[k]):
        return Link("open", well, None, inside, rays.normals[k])  # no noise carries paths past this edge
    if inside is not None:
        return Link("open", well, Place("undefined", inside[-1]), inside, rays.normals[k])
    if is_stopped.any():
        return Link("open", well, None, nodes, rays.normals[k])
    return Link("open", well, Place("runaway", nodes[len(nodes) // 2]), nodes, rays.normals[k], is_endless=True)


def ridge_links(survey: Survey, origin: Place, point: np.ndarray, end: Place) -> list[Link]:
    """The way from a well to a `point` that flows to `end`, and back, around the target; none if that bars it."""
    ham = survey.ham
    chord = point - origin.z
    bends = np.random.default_rng(0).normal(size=(8 if ham.dim > 1 else 0, ham.dim))
    bends -= np.outer(bends @ chord, chord) / (chord @ chord)
    bends *= norm(chord) / norm(bends)[:, None]
    straight = line(origin.z, point)
    arcs = [straight]
    if up_to_target(survey.target, straight, 0) is not None:
        heights = (0.05, -0.05, 0.12, -0.12, 0.3, -0.3, 0.7, -0.7)
        arcs = [
            ham.clip(straight + 4 * _GRADED * (1 - _GRADED) * height * bend) for bend in bends for height in heights
        ]
    arcs = [arc for arc in arcs if up_to_target(survey.target, arc, 0) is None and ham.is_defined(arc[1:-1]).all()]
    if not arcs:
        return []
    best = min(arcs, key=lambda arc: rough_action(ham, arc))
    normal = chord @ ham.metric(origin.z, 1e-3)
    forward = Link("ridge", origin, end, best, normal)
    return [forward] if end.is_end else both_ways(forward, Link("ridge", end, origin, best[::-1], -normal))
