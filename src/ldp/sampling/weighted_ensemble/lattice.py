"""Noise that is spread evenly over the walkers, while each walker's own is exactly that of a Brownian motion.

Walker i's total noise from one selection to the next is the normal quantile of shift + i alpha, modulo 1, with a fresh
uniform shift and an irrational alpha. Relatives are neighbours in the ensemble, so their luck largely cancels.
"""

import math
from itertools import count, islice
from statistics import NormalDist

import numpy as np
from numpy.polynomial import chebyshev

from ldp.sampling.jit import inline, part
from ldp.sampling.maths import log, polynomial
from ldp.sampling.random import mix

# The largest t = sqrt(-log(4 u (1 - u))) for a u of 32 bits, which is 6.3 standard deviations.
REACH = math.sqrt(31 * math.log(2))


def _quantile_over_x(s: np.ndarray) -> np.ndarray:
    """The quantile of u over x = 2u - 1, which is smooth in t (Giles's variable), here mapped to s in [-1, 1]."""
    gap = np.exp(-((REACH * (s + 1) / 2) ** 2))
    x = np.sqrt(1 - gap)
    return np.array([-NormalDist().inv_cdf(u) for u in gap / (1 + x) / 2]) / x


_nodes = chebyshev.chebpts1(24)
_series = polynomial(chebyshev.cheb2poly(chebyshev.chebfit(_nodes, _quantile_over_x(_nodes), 23)).tolist())


@inline
def quantile(bits: np.int32) -> float:
    """The standard normal quantile of 1/2 + (bits + 1/2) / 2^32, to 1e-7."""
    x = (bits + 0.5) * 2.0**-31
    return x * _series(math.sqrt(abs(log((1 - x) * (1 + x)))) * (2 / REACH) - 1)


def strides(noises: int) -> np.ndarray:
    """An alpha for each noise, times 2^32: the golden ratio, then roots of primes that set neighbours well apart."""
    primes = (k for k in count(2) if k != 5 and all(k % d for d in range(2, math.isqrt(k) + 1)))
    roots = (part for k in primes if 0.25 < (part := math.sqrt(k) % 1) < 0.75)
    return (2**32 * np.array([(math.sqrt(5) - 1) / 2, *islice(roots, noises - 1)])).astype(np.int64)


@part
def fill_totals(totals: np.ndarray, alphas: np.ndarray, steps: int, key: np.uint64) -> None:
    """Fill `totals` (noise, walker) with sums of `steps` standard normals."""
    for j in range(len(totals)):
        shift, alpha, size = np.int32(mix(key, j)), np.int32(alphas[j]), math.sqrt(steps)
        for i in range(totals.shape[1]):
            totals[j, i] = size * quantile(np.int32(shift + np.int32(i) * alpha))
