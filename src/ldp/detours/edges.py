"""Links as diffusions in one variable: up to the crest, and down to the place beyond."""

from dataclasses import dataclass, replace

import numpy as np

from ldp.detours import thresholds
from ldp.detours.climbs import across, refined
from ldp.detours.entry import up_to_target
from ldp.detours.graph import Graph
from ldp.detours.links import line, nearest_on_wall, wall_normal
from ldp.detours.places import Link, Place
from ldp.detours.profiles import Profile, projected


@dataclass(frozen=True)
class Edge:
    """The way from one place to the next. Paths turn back at the far end if there is no `end`."""

    origin: Place
    end: Place | None
    profile: Profile
    nodes: np.ndarray
    log_density: float = 0.0
    is_endless: bool = False


def edges_of(graph: Graph, link: Link) -> list[Edge]:
    """The link's edge. An open way is cut where a plateau begins, which is a place of its own."""
    edge = _edge(graph, link)
    if not link.is_unbarred:
        return [edge]
    cut = plateau_side(edge.profile)
    if cut is None:
        return [edge if graph.ham.dim == 1 else replace(edge, end=None)]
    plateau = Place("plateau", edge.nodes[cut])
    end = edge.end and Place("runaway", plateau.z)
    return [
        Edge(edge.origin, plateau, edge.profile[:cut], edge.nodes[: cut + 1], edge.log_density),
        Edge(plateau, edge.origin, edge.profile[:cut].reversed(), edge.nodes[cut::-1]),
        Edge(plateau, end, edge.profile[cut:], edge.nodes[cut:], is_endless=edge.is_endless),
    ]


def plateau_side(profile: Profile) -> int | None:
    """The first side from which a climb hardly rises until it has come twice as far, if there is one."""
    distances = np.cumsum(np.nan_to_num(profile.lengths))
    heights = np.cumsum(np.nan_to_num(profile.actions, nan=np.inf))
    further = np.interp(2 * distances, distances, heights, right=np.inf)
    flat = (further < (1 + thresholds.FLAT) * heights) & (heights > 0)
    return 1 + int(np.argmax(flat)) if flat[:-3].any() else None


def start_edges(graph: Graph, start: Place, trajectory: np.ndarray, bottom: Place) -> list[Edge]:
    """From a start, paths follow its `trajectory` down to `bottom`, or else climb to one of that place's crests."""
    beside = [link for link in graph.links if _is_same_place(link.origin, bottom)]
    links = [_from_start(graph, start, link) for link in beside if not graph.is_redundant(link)]
    climbs = sorted(((_edge(graph, link), link) for link in links if link), key=lambda pair: pair[0].profile.action)
    chord = trajectory[-1] - start.z
    normal = climbs[0][1].normal if climbs else chord @ graph.ham.metric(graph.ham.origin, 1e-3)
    down = Edge(start, bottom, _downhill(graph, trajectory, normal), trajectory)
    return [down, *(edge for edge, _ in climbs[: 1 if graph.ham.dim == 1 else 3])]


def _is_same_place(one: Place, other: Place) -> bool:
    """Each trajectory that is lost has a place of its own, though many go the same way."""
    return one is other or (one.is_end and one.kind == other.kind)


def _from_start(graph: Graph, start: Place, link: Link) -> Link | None:
    """The link from a start to the crest of `link`; None if that way leads past the link's own origin."""
    progress = link.progress(start.z)
    follows_link = graph.ham.dim == 1 or link.crest == "open"
    if not progress > 0 or (follows_link and progress > 1 + 1e-9):
        return None
    top = link.ascent[-1]
    normal = link.normal
    if follows_link:
        ahead = link.ascent[link.progress(link.ascent) > progress]
        ascent = np.vstack([start.z, ahead if len(ahead) else top])
    else:
        if link.crest == "wall":
            top = nearest_on_wall(graph.survey, start.z, top)
            normal = wall_normal(graph.survey, top)
        ascent = line(start.z, top)
    if link.crest != "wall" and up_to_target(graph.survey.target, ascent, 0) is not None:
        return None
    if link.is_endless and (len(ascent) < 4 or (link.is_unbarred and graph.ham.dim > 1)):
        link = replace(link, end=None, is_endless=False)
    return replace(link, origin=start, ascent=ascent, normal=normal)


def _edge(graph: Graph, link: Link) -> Edge:
    found = graph.climb(link)
    log_density, profile = across(graph.ham, graph.survey.narrows, link, found)
    has_come_down = link.crest == "ridge" and graph.ham.dim == 1  # on a line, a climb's profile has its sign
    if link.back and link.end and not link.end.is_end and not has_come_down:
        _, other_side = across(graph.ham, graph.survey.narrows, link.back, graph.climb(link.back))
        profile = profile.then(other_side.reversed())
    elif link.descent is not None:
        profile = profile.then(_downhill(graph, link.descent, link.normal))
    nodes = found.nodes if link.descent is None else np.vstack([found.nodes, link.descent])
    return Edge(link.origin, link.end, profile, nodes, log_density, link.is_endless)


def _downhill(graph: Graph, trajectory: np.ndarray, normal: np.ndarray) -> Profile:
    """The profile of a trajectory as the coordinate along `normal` sees it, so that it takes the flow's time."""
    nodes = graph.survey.narrows.resolved(trajectory) if len(trajectory) > 1 else trajectory[[0, 0]]
    profile = projected(graph.ham, refined(graph.ham, nodes), normal)
    return replace(profile, actions=-np.abs(np.nan_to_num(profile.actions)))
