"""Counter-based random numbers: the i-th number of a stream is a function of the stream's key and of i.

There is no state, so results cannot depend on threads or on the order of work, and two simulations can share a number.
"""

import hashlib
import math

import numpy as np

from ldp.sampling.jit import generic, inline
from ldp.sampling.maths import logarithm, sine

_log = logarithm(np.float32, np.int32, 4)
_sin = sine(np.float32, 6)


def stream_key(seed: int, *labels: str | float) -> np.uint64:
    """The key of the stream named by these values."""
    name = repr([str(value) for value in (seed, *labels)])
    return np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]))


@generic
def mix(key: np.uint64, i: int) -> np.uint64:
    """64 random bits, also fit to be the key of a further stream.

    This is SplitMix64 with the key added again between its two rounds, so that no stream is a shifted copy of another.
    """
    z = np.uint64(key) + np.uint64(i) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(key)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def uniform(key: np.uint64, i: int) -> float:
    """A uniform number strictly between 0 and 1."""
    return (np.int64(mix(key, i) >> np.uint64(12)) + 0.5) * 2.0**-52


@inline
def normals(key: np.uint64, i: int) -> tuple[float, float]:
    """Two independent standard normals, by Box-Muller in single precision. The radius reaches 6.6."""
    bits = mix(key, i)
    u = (np.float32(np.int32(bits >> np.uint64(33))) + np.float32(0.5)) * np.float32(2.0**-31)
    radius = np.sqrt(np.float32(-2) * _log(u))
    angle = np.float32(np.int32(bits)) * np.float32(math.pi * 2.0**-32)
    cosine = _sin(np.float32(math.pi / 2) - abs(angle))
    return np.float64(radius * _sin(angle)), np.float64(radius * (-cosine if bits & np.uint64(1 << 32) else cosine))
