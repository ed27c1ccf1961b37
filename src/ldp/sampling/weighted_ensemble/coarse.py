"""Markov chains on bins or colours, solved without a subtraction, so that chances of 1e-200 keep all their digits.

The elimination is that of Grassmann, Taksar and Heyman. It costs states^3 / 3 at most.
"""

from typing import NamedTuple

import numpy as np

from ldp.sampling.jit import kernel


@kernel
def _fold(rates: np.ndarray, leaving: np.ndarray) -> None:
    for m in range(len(rates)):
        for k in range(rates.shape[1] - 1, 0, -1):
            leaving[m, k] = 0.0
            for j in range(k):
                leaving[m, k] += rates[m, k, j]
            for i in range(k):
                rates[m, i, k] = through = rates[m, i, k] / leaving[m, k]
                for j in range(k if through else 0):
                    rates[m, i, j] += through * rates[m, k, j]


def _eliminate(rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fold each state, from the last, into those before it. Also returns each one's rate of leaving for those."""
    rates, leaving, size = np.array(rates, dtype=float, order="C"), np.ones(rates.shape[:-1]), rates.shape[-1]
    _fold(rates.reshape(-1, size, size), leaving.reshape(-1, size))
    return rates, leaving


def stationary(rates: np.ndarray) -> np.ndarray:
    """The stationary vector of each matrix of rates or chances (..., from, to). It is NaN if state 0 can be lost."""
    with np.errstate(all="ignore"):
        folded, shares = _eliminate(rates)[0], np.ones(rates.shape[:-1])
        for k in range(1, rates.shape[-1]):
            shares[..., k] = np.vecdot(shares[..., :k], folded[..., :k, k])
        return shares / shares.sum(axis=-1, keepdims=True)


def gathered(chances: np.ndarray, gains: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The expected sums of `gains` (state, kind), from each state until the chain is in one of the states `stops`."""
    free = np.setdiff1d(np.arange(len(chances)), stops)
    merged, sums = np.zeros((len(free) + 1, len(free) + 1)), np.vstack([0 * gains[0], gains[free]])
    merged[1:, 0], merged[1:, 1:] = chances[np.ix_(free, stops)].sum(axis=1), chances[np.ix_(free, free)]
    folded, leaving = _eliminate(merged)
    for k in range(len(free), 0, -1):
        sums[:k] += folded[:k, k, None] * sums[k]
    for k in range(1, len(free) + 1):
        sums[k] = (sums[k] + folded[k, :k] @ sums[:k]) / leaving[k]
    result = np.zeros(gains.shape)
    result[free] = sums[1:]
    return result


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
