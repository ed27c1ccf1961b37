"""The Markov chain on the bins, from which follow the allocation of walkers and the length of the transient."""

from typing import NamedTuple

import numpy as np

from ldp.landscape.chains import gathered, stationary


class CoarseModel(NamedTuple):
    """All is per iteration, and 0 for a bin that the pilot did not link to the heaviest."""

    weight: np.ndarray  # stationary
    reward: float
    spread: np.ndarray  # the standard deviation that one iteration gives to a walker's future reward
    memory: float  # the longest mean time to get back to a well, from a bin that adds to the variance


def coarse_model(moves: np.ndarray, colour: np.ndarray) -> CoarseModel:
    """From the weight moved between bins without and with a reward, as (2, from, to).

    The variance of the mean reward is least when a bin's walkers go as its weight times `spread` (Aristoff and
    Zuckerman), where spread^2 is the one-step variance of the solution h of the Poisson equation h - K h = f - mean f.
    """
    from scipy.sparse.csgraph import connected_components

    total = moves.sum(axis=0)
    parts = connected_components((total > 0).astype(np.int8), connection="strong")[1]
    order = np.argsort(-total.sum(axis=1), kind="stable")
    linked = order[parts[order] == parts[order[0]]]
    moves = moves[:, linked][:, :, linked]
    moves /= moves.sum(axis=(0, 2))[:, None]
    chances, gains = moves.sum(axis=0), np.column_stack([moves[1].sum(axis=1), np.ones(len(linked))])
    shares = stationary(chances)
    mean = float(shares @ gains[:, 0])

    # h is counted from the heaviest bin of each colour in turn, as its changes within a well are far below rounding.
    deviation, (colours, heaviest) = np.zeros(len(linked)), np.unique(colour[linked], return_index=True)
    for c, centre in zip(colours, heaviest, strict=True):
        mine, h = colour[linked] == c, gathered(chances, gains, np.array([centre])) @ [1, -mean]
        change = (h + np.arange(2)[:, None, None]) - (h[mine] + mean)[:, None]
        # Squares of numbers near 1e-200 would underflow.
        size = np.abs(change * (moves[:, mine] > 0)).max(axis=(0, 2)) + 1e-300
        ratio = np.where(moves[:, mine] > 0, change, 0) / size[:, None]
        deviation[mine] = size * np.sqrt(np.sum(moves[:, mine] * ratio**2, axis=(0, 2)))
    weight, spread = np.zeros(len(total)), np.zeros(len(total))
    weight[linked], spread[linked] = shares, deviation
    matters = shares * deviation >= 1e-4 * (shares @ deviation)
    return CoarseModel(weight, mean, spread, float(gathered(chances, gains, heaviest)[matters, 1].max()))
