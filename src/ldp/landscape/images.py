"""Guesses of further fixed points from the model's own symmetries: rings, chains and lattices have many images."""

import numpy as np

from ldp.landscape.fields import Scaled

_ANCHORS = 12
"""Each variable is placed by its couplings to so many of those already placed, the most strongly coupled."""


def images(field: Scaled, z: np.ndarray) -> np.ndarray:
    """`z` with its signs changed, and moved by each permutation of the variables that best keeps their couplings.

    The couplings are the correlations and the Jacobian at the attractor. They need not be kept exactly, since an image
    is only a guess: a chain, or a ring of unequal parts, has similar fixed points all along it.
    """
    flipped = np.vstack([-z, z * (1 - 2 * np.eye(field.dim))])
    if field.dim == 1:
        return flipped
    order = np.argsort(-np.abs(z))
    places = np.vstack([_places(field, order, second_choice) for second_choice in range(min(field.dim - 1, 2))])
    return np.vstack([flipped, z[order][np.argsort(places, axis=1)]])


def _places(field: Scaled, order: np.ndarray, second_choice: int) -> np.ndarray:
    """In row j, where each of the variables in `order` goes if the first goes to j.

    Each takes the free place that fits best, but the second takes the one of rank `second_choice`: the next best place
    gives the mirror image.
    """
    couplings = np.abs(np.dstack([field.covariance, field.linear / np.abs(field.rates).max()]))
    rows = np.arange(field.dim)
    places = np.empty((field.dim, field.dim), dtype=int)
    places[:, 0] = rows
    for k, variable in enumerate(order[1:], 1):
        own = couplings[order[:k], variable]
        anchors = np.argsort(-own[:, 0])[:_ANCHORS]
        misfit = np.sum((couplings[places[:, anchors]] - own[anchors, None]) ** 2, axis=(1, 3))
        misfit[rows[:, None], places[:, :k]] = np.inf
        places[:, k] = np.argsort(misfit, axis=1)[:, second_choice if k == 1 else 0]
    return places
