"""The edge of the attractor's basin, by bisection between points that flow home and points that do not."""

import numpy as np

from ldp.landscape.fields import Scaled
from ldp.landscape.flow import Trajectory, follow


def flows_home(field: Scaled, z: np.ndarray) -> bool:
    return follow(field, z).fate == "home"


def first_outside(field: Scaled, nodes: np.ndarray) -> int:
    """The first node of a polygon beyond the basin's edge; the last node if there is none."""
    inside = 0
    outside = len(nodes) - 1
    while outside - inside > 1:
        middle = (inside + outside) // 2
        if flows_home(field, nodes[middle]):
            inside = middle
        else:
            outside = middle
    return outside


def along_edge(field: Scaled, inside: np.ndarray, outside: np.ndarray) -> Trajectory:
    """The flow from just beyond where a side crosses the basin's edge. It follows that edge for long, then leaves."""
    for _ in range(20):
        middle = (inside + outside) / 2
        if flows_home(field, middle):
            inside = middle
        else:
            outside = middle
    return follow(field, outside)
