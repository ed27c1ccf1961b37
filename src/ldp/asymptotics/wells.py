"""Other wells that paths can fall into on their way. The formula holds only if they cost no time that matters."""

import math

import numpy as np

from ldp.asymptotics import search
from ldp.asymptotics.hamiltonian import Region, norm
from ldp.asymptotics.landscape import Gate, Landscape
from ldp.asymptotics.search import ROUGH


def is_dead_end(landscape: Landscape, region: Region, gate: Gate, climb: float, direct: float) -> bool:
    """Whether the well beyond a saddle is shallow, and its best way to the target is back through the attractor.

    `climb` is the action from the attractor to the saddle, and `direct` the least from there to the target.
    """
    well = gate.branches[0].points[-1]
    back = search.between(landscape, well, gate.z)
    if not back or back.action > climb * (1 - ROUGH):
        return False
    onward = min((route.action for route in search.onwards(landscape, well, region)), default=math.inf)
    return onward > (back.action + direct) * (1 - ROUGH)


def deepest(landscape: Landscape, region: Region) -> tuple[float, np.ndarray]:
    """Of the wells that paths reach without entering the target, the one most occupied, and d.

    Paths spend exp(-d / eps) as long there as at the attractor. d is 0 if the well is as hard to leave as to reach,
    and infinite if there is no such well.
    """
    ham = landscape.ham
    beyond = [(gate.branches[0].points[-1], gate.z) for gate in landscape.gates if gate.branches[0].fate == "rest"]
    # Further wells are compared by routes through several saddles, which one start finds only if paths do not wind.
    further = [z for z in landscape.wells() if all(norm(z - well) > 1e-3 * norm(z) for well, _ in beyond)]
    candidates = beyond + [(z, None) for z in further[: 4 * landscape.effort] if ham.winding < 1]
    depths = [(math.inf, ham.origin)]
    for well, saddle in candidates:
        if region.depth(well) > -1e-4 * norm(well):
            continue
        there = search.between(landscape, ham.origin, well if saddle is None else saddle)
        if there and region.depth(there.nodes).max() < 0:
            back = search.between(landscape, well, ham.origin if saddle is None else saddle)
            escape = min((r.action for r in (back, *search.onwards(landscape, well, region)) if r), default=math.inf)
            depths.append((there.action - escape if escape < there.action * (1 - ROUGH / 4) else 0.0, well))
    return min(depths, key=lambda depth: depth[0])
