"""Whether a path entered the target between two steps.

Given its ends, the distance to a wall is a Brownian bridge, which reaches zero with probability exp(-2 d0 d1 / span).
That settles it where one wall is in play. Near a corner of the target the bridge is bisected until only one is.

Pieces of a step are numbered as in a binary heap: piece 1 is a double step, 2 and 3 are its halves, and so on. Random
numbers belong to pieces, so a walker and its shadow meet the same ones.
"""

import math

import numpy as np

from ldp.sampling.jit import inline
from ldp.sampling.lanes import NEAR
from ldp.sampling.random import mix, normal, uniform

DEPTH = 16


@inline
def _chance(
    clauses: np.ndarray, left: np.ndarray, ends: np.ndarray, level: int, span: float
) -> tuple[float, int, bool]:
    """The chance of entry between the distances `left` and `ends[level]`, its clause, and if one wall decides it."""
    best, best_clause = 0.0, 0
    deciding, simple = -1, True
    for clause in range(clauses.shape[0]):
        worst, inside, open_wall, open_walls = 0.0, True, -1, 0
        for k in range(clauses.shape[1]):
            if clauses[clause, k]:
                d0, d1 = left[k], ends[level, k]
                inside &= d1 <= 0
                if d0 > 0 and d1 > 0:
                    worst = max(worst, d0 * d1 / span)
                if d0 > 0 or d1 > 0 or d0 * d1 < NEAR * span:
                    open_wall, open_walls = k, open_walls + 1
        if inside:
            return 1.0, clause, True
        if worst < NEAR:
            chance = math.exp(-2 * worst)
            if chance > best:
                best, best_clause = chance, clause
            simple &= open_walls == 1 and (deciding < 0 or deciding == open_wall)
            deciding = open_wall
    return best, best_clause, simple


@inline
def entered(
    clauses: np.ndarray,
    frames: np.ndarray,
    chain: int,
    row: int,
    lane: int,
    piece: int,
    key: np.uint64,
    bend: np.ndarray,
    left: np.ndarray,
    ends: np.ndarray,
) -> int:
    """The clause that the walker in `lane` entered during its step, which is `piece`; or -1. Its walls start at `row`.

    A double step is always bisected, at the m standard normals in `bend`. That array, `left` (walls) and
    `ends` (DEPTH, walls) are overwritten.
    """
    walls, m = len(left), len(bend)
    for k in range(walls):
        left[k] = frames[chain, row + k * (2 + m), lane]
        ends[0, k] = frames[chain, row + k * (2 + m) + 1, lane]
    level, span = 0, 1.0
    while True:
        chance, clause, simple = _chance(clauses, left, ends, level, span)
        if piece == 1 or (not simple and level < DEPTH - 1):
            for j in range(m if piece > 1 else 0):
                bend[j] = normal(mix(key, -piece), j)
            for k in range(walls):
                towards = 0.0
                for j in range(m):
                    towards += frames[chain, row + k * (2 + m) + 2 + j, lane] * bend[j]
                ends[level + 1, k] = (left[k] + ends[level, k] - math.sqrt(span) * towards) / 2
            piece, level, span = 2 * piece, level + 1, span / 2
            continue
        if uniform(key, piece) < chance:
            return clause
        while level > 0 and piece % 2:
            piece, level, span = piece // 2, level - 1, span * 2
        if level == 0:
            return -1
        piece += 1
        for k in range(walls):
            left[k], ends[level, k] = ends[level, k], ends[level - 1, k]
