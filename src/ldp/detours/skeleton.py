"""The places that paths can reach, joined by diffusions in one variable, so that they can be weighed at any eps."""

from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.detours import thresholds
from ldp.detours.climbs import Climb, across, climb, evenly, of_channel, refined
from ldp.detours.entry import up_to_target
from ldp.detours.links import bottom_near_end, line, nearest_on_wall, open_links, ridge_links, wall_links, wall_normal
from ldp.detours.places import Link, Place
from ldp.detours.profiles import Profile, projected
from ldp.detours.survey import Survey
from ldp.landscape.points import norm
from ldp.model.system import System
from ldp.model.targets import Target


@dataclass(frozen=True)
class Edge:
    """The way from one place to the next. Paths turn back at the far end if there is no `end`."""

    origin: Place
    end: Place | None
    profile: Profile
    nodes: np.ndarray
    log_density: float = 0.0
    is_endless: bool = False


@dataclass
class Skeleton:
    """`starts` holds a place for each start, which is a well if it begins in one."""

    ham: Hamiltonian
    home: Place
    starts: list[Place]
    edges: list[Edge] = field(default_factory=list)

    @property
    def places(self) -> list[Place]:
        """Those that paths leave again."""
        return list(dict.fromkeys(edge.origin for edge in self.edges))


@np.errstate(all="ignore")  # rays and trial paths may overflow, or lie where the model is undefined
def build(
    system: System,
    target: Target,
    eps: float,
    instanton: xr.Dataset | None = None,
    wells: ArrayLike = (),
    troubles: ArrayLike = (),
) -> Skeleton:
    """Search as far as paths get at this eps. It has no edges if there is only the attractor and its way out.

    The instanton's fixed points, the `wells` that other methods know, and the points where they met `troubles` are
    guesses beside the search's own.
    """
    ham = Hamiltonian(system)
    survey = Survey(ham, ScaledTarget(ham, target), eps)
    flows = [survey.attractors.destination(z) if z.any() else None for z in ham.scaled(system.starts)]
    reported = ham.scaled(np.vstack([np.reshape(points, (-1, ham.dim)) for points in (wells, troubles)]))
    met = instanton["fixed_points"].values if instanton is not None and "fixed_points" in instanton else ()
    survey.explore(ham.scaled(np.reshape(met, (-1, ham.dim))), reported)
    return _Builder(survey, instanton).skeleton(flows)


class _Builder:
    def __init__(self, survey: Survey, instanton: xr.Dataset | None) -> None:
        self.survey = survey
        self.ham = survey.ham
        self.home = survey.attractors.home
        self.links = list(survey.links)
        self.climbs: dict[Link, Climb] = {}
        self._add_channels(instanton)
        for well in survey.rays:
            if well is not self.home or not self.climbs:
                self.links += wall_links(survey, well, self._out_of(well))
            self.links += open_links(survey, well, self._out_of(well))

    def _add_channels(self, instanton: xr.Dataset | None) -> None:
        if instanton is None or "path" not in instanton or self.ham.dim == 1:
            return
        for k in np.flatnonzero(instanton["channel_regime"].values == "boundary"):
            found = of_channel(self.ham, instanton[["path", "momentum", "path_action", "path_time"]].isel(channel=k))
            if np.isfinite(found.profile.lengths).all():
                normal = wall_normal(self.survey, found.nodes[-1])
                link = Link("wall", self.home, self.survey.attractors.goal, found.nodes, normal)
                self.links.append(link)
                self.climbs[link] = found

    def _out_of(self, place: Place) -> list[Link]:
        return [link for link in self.links if link.origin is place]

    def _reached(self, firsts: list[Place]) -> list[Place]:
        reached = list(dict.fromkeys(firsts))
        for place in reached:
            if not place.is_end:
                ends = (link.end for link in self._out_of(place) if link.end and not link.is_endless)
                reached += [end for end in dict.fromkeys(ends) if end not in reached]
        return reached

    def skeleton(self, flows: list[tuple[np.ndarray, Place] | None]) -> Skeleton:
        skeleton = Skeleton(self.ham, self.home, [])
        self._join_the_rest([self.home, *(flow[1] for flow in flows if flow)])
        if not any(flows) and not self._may_detour():
            return skeleton
        for flow in flows:
            skeleton.starts.append(self._start(skeleton, *flow) if flow else self.home)
        firsts = skeleton.starts + [edge.end for edge in skeleton.edges if edge.end]
        for place in self._reached(firsts):
            if not place.is_end:
                for link in self._out_of(place):
                    skeleton.edges += [] if self._is_redundant(link) else self._edges(link)
        return skeleton

    def _is_redundant(self, link: Link) -> bool:
        """Whether the most probable path to a wall is that of an earlier link, or leads over one of its saddles."""
        if link.crest != "wall" or self.ham.dim == 1:
            return False
        found = self._climb(link)
        top = found.nodes[-1]
        others = self._out_of(link.origin)
        for other in others[: others.index(link)]:
            if other.crest == "wall":
                gaps = norm(evenly(self._climb(other).nodes) - evenly(found.nodes))
                if gaps.max() < 0.1 * link.origin.distance(top):
                    return True
            elif other.progress(top) > 1 and self._climb(other).profile.action < 1.05 * found.profile.action:
                return bottom_near_end(self.survey, found.nodes) is not link.origin or other.end is link.end
        return False

    def _may_detour(self) -> bool:
        """Whether any way out of the attractor leads to a plateau, or to anything but the target."""
        for link in self._out_of(self.home):
            if link.is_unbarred:
                if _plateau(self._climb(link).profile) is not None:
                    return True
            elif link.end and link.end.kind != "target":
                return True
        return False

    def _join_the_rest(self, firsts: list[Place]) -> None:
        """Give a way in, over a ridge, to each place that no saddle leads to; and a way out to each that has none."""
        survey = self.survey
        lost = [(z, place) for z, place in survey.strays if place.is_end and place.kind != "target"]
        waiting = [(well.z, well) for well in survey.attractors.wells] + lost
        ridges = 0
        while True:
            reached = self._reached(firsts)
            wells = [place for place in reached if not place.is_end]
            kinds = {place.kind for place in reached if place.is_end}
            waiting = [(z, place) for z, place in waiting if place not in reached and place.kind not in kinds]
            if not waiting or ridges == survey.most_wells:
                break
            gaps = np.array([[well.distance(z) for well in wells] for z, _ in waiting])
            chosen, nearest = np.unravel_index(np.argmin(gaps), gaps.shape)
            found = ridge_links(survey, wells[nearest], *waiting.pop(chosen))
            self.links += found
            ridges += bool(found)
        for well in wells:
            if "target" not in {place.kind for place in self._reached([well])} and well in survey.rays:
                self.links += wall_links(survey, well, self._out_of(well), anyhow=True)[:1]

    def _climb(self, link: Link) -> Climb:
        if link not in self.climbs:
            self.climbs[link] = climb(self.ham, self.survey.target, self.survey.narrows, link)
        return self.climbs[link]

    def _descent(self, link: Link) -> Profile | None:
        """The profile from a link's crest down to its end."""
        if link.crest == "ridge" and self.ham.dim == 1:
            return None
        if link.back and link.end and not link.end.is_end:
            return across(self.ham, link.back, self._climb(link.back))[1].reversed()
        if link.descent is None:
            return None
        return self._downhill(link.descent, link.normal)

    def _edge(self, link: Link) -> Edge:
        found = self._climb(link)
        log_density, profile = across(self.ham, link, found)
        if (descent := self._descent(link)) is not None:
            profile = profile.then(descent)
        nodes = found.nodes if link.descent is None else np.vstack([found.nodes, link.descent])
        return Edge(link.origin, link.end, profile, nodes, log_density, link.is_endless)

    def _edges(self, link: Link) -> list[Edge]:
        """The link's edge. An open way is cut where a plateau begins, which is a place of its own."""
        edge = self._edge(link)
        cut = _plateau(edge.profile) if link.is_unbarred else None
        if cut is None:
            return [replace(edge, end=None) if link.is_unbarred and self.ham.dim > 1 else edge]
        plateau = Place("plateau", edge.nodes[cut])
        end = edge.end and Place("runaway", plateau.z)
        return [
            Edge(edge.origin, plateau, edge.profile[:cut], edge.nodes[: cut + 1], edge.log_density),
            Edge(plateau, edge.origin, edge.profile[:cut].reversed(), edge.nodes[cut::-1]),
            Edge(plateau, end, edge.profile[cut:], edge.nodes[cut:], is_endless=edge.is_endless),
        ]

    def _start(self, skeleton: Skeleton, trajectory: np.ndarray, bottom: Place) -> Place:
        """The place of a start that flows to `bottom`. From there paths may also climb to a crest nearby."""
        z = trajectory[0]
        if bottom.kind == "well" and bottom.distance(z) <= 1e-3 * self.survey.reach * min(1, bottom.core or 1):
            return bottom
        start = Place("start", z)
        uphill = []
        for link in self.links:
            is_near = link.origin is bottom or (bottom.is_end and link.origin.kind == bottom.kind)
            if is_near and not self._is_redundant(link):
                uphill += self._uphill(start, link)
        uphill.sort(key=lambda pair: pair[0].profile.action)
        chord = trajectory[-1] - z
        normal = uphill[0][1] if uphill else chord @ self.ham.metric(self.ham.origin, 1e-3)
        skeleton.edges.append(Edge(start, bottom, self._downhill(trajectory, normal), trajectory))
        skeleton.edges += [edge for edge, _ in uphill[: 1 if self.ham.dim == 1 else 3]]
        return start

    def _uphill(self, start: Place, link: Link) -> list[tuple[Edge, np.ndarray]]:
        """The edge from a start to a link's crest, with the crest's normal; none if the way leads past the bottom."""
        progress = link.progress(start.z)
        on_a_line = self.ham.dim == 1
        if not progress > 0 or (progress > 1 + 1e-9 and (on_a_line or link.crest == "open")):
            return []
        ahead = link.ascent[link.progress(link.ascent) > progress]
        top = link.ascent[-1]
        normal = link.normal
        if link.crest == "open":
            ascent = np.vstack([start.z, ahead])
        elif on_a_line:
            ascent = np.vstack([start.z, ahead, top])
        else:
            if link.crest == "wall":
                top = nearest_on_wall(self.survey, start.z, top)
                normal = wall_normal(self.survey, top)
            ascent = line(start.z, top)
        if len(ascent) < 2 or (link.crest != "wall" and up_to_target(self.survey.target, ascent, 0) is not None):
            return []
        return [(self._edge(replace(link, origin=start, ascent=ascent, normal=normal)), normal)]

    def _downhill(self, trajectory: np.ndarray, normal: np.ndarray) -> Profile:
        """The profile of a trajectory as the coordinate along `normal` sees it, so that it takes the flow's time."""
        nodes = self.survey.narrows.resolved(trajectory) if len(trajectory) > 1 else trajectory[[0, 0]]
        profile = projected(self.ham, refined(self.ham, nodes), normal)
        return replace(profile, actions=-np.abs(np.nan_to_num(profile.actions)))


def _plateau(profile: Profile) -> int | None:
    """The first side from which a climb hardly rises until it has come twice as far, if there is one."""
    distances = np.cumsum(np.nan_to_num(profile.lengths))
    heights = np.cumsum(np.nan_to_num(profile.actions, nan=np.inf))
    further = np.interp(2 * distances, distances, heights, right=np.inf)
    flat = (further < (1 + thresholds.FLAT) * heights) & (heights > 0)
    return 1 + int(np.argmax(flat)) if flat[:-3].any() else None
