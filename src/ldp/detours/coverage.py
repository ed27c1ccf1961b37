"""Which places a method's value accounts for, as its result tells."""

import math

import numpy as np
import xarray as xr

from ldp.detours import thresholds
from ldp.detours.places import Place
from ldp.detours.weights import Weights
from ldp.landscape.points import norm


def scalar(result: xr.Dataset, name: str) -> float:
    return float(result.variables[name].values) if name in result.variables else math.nan


def word(result: xr.Dataset, name: str) -> str:
    return str(result.variables[name].values) if name in result.variables else ""


def log_tau(result: xr.Dataset) -> float:
    return scalar(result, "log10_tau") * math.log(10)


def is_formula(result: xr.Dataset) -> bool:
    return "tau_leading" in result.variables


def is_grid(result: xr.Dataset) -> bool:
    return "domain" in result.variables


def covered(result: xr.Dataset, weights: Weights) -> list[Place]:
    """A formula knows the attractor; a grid its `domain`; a plain `sample` what it visits; walkers their `wells`."""
    skeleton = weights.skeleton
    starts = [place for place in weights.places if place.kind == "start"]
    others = [place for place in weights.places if place.kind != "start"]
    if is_formula(result):
        return starts + [place for place in others if place is skeleton.home]
    if is_grid(result):
        lower, upper = skeleton.ham.scaled(result["domain"].values.T)
        slack = [1e-6 * norm(place.z) for place in others]
        inside = [((p.z >= lower - gap) & (p.z <= upper + gap)).all() for p, gap in zip(others, slack, strict=True)]
        return starts + [place for place, is_inside in zip(others, inside, strict=True) if is_inside]
    if "wells" in result.variables:
        centres = skeleton.ham.scaled(result["wells"].values)
        listed = (_well_at(others, z) for z in centres)
        return _with_shallow(weights, starts + [place for place in dict.fromkeys(listed) if place])
    least = math.log(thresholds.VISITS / max(result.sizes.get("sample", 0), 2 * thresholds.VISITS))
    return starts + [place for place in others if weights.log_chance[place] >= least]


def _well_at(places: list[Place], z: np.ndarray) -> Place | None:
    """The place that a sampler means by `z`, which is only roughly the centre where that is no fixed point."""
    near = [place for place in places if place.distance(z) <= max(place.core, 0.2 * norm(place.z), 1e-9)]
    return min(near, key=lambda place: float(place.distance(z)), default=None)


def _with_shallow(weights: Weights, places: list[Place]) -> list[Place]:
    """`places`, and those that walkers enter from them and leave again unaided."""
    low = [edge for edge in weights.skeleton.edges if edge.profile.action < thresholds.SHALLOW * weights.eps]
    shallow = {edge.origin for edge in low if edge.end and not edge.is_endless}
    shallow -= {
        place for place in shallow if place.kind == "plateau" and weights.log_chance[place] < -thresholds.SHALLOW
    }
    for place in places:
        ends = dict.fromkeys(edge.end for edge in low if edge.origin is place)
        places += [end for end in ends if end and end in shallow and end not in places]
    return places
