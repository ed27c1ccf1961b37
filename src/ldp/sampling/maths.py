"""Elementary functions without branches or library calls, so that a loop over lanes compiles to SIMD code.

Each reduces its argument and sums a Taylor series. Relative errors are below 1e-13 (sin and cos: absolute, and growing
as 1e-16 |x|). Outside its domain a function gives NaN, as NumPy's does; subnormal numbers count as 1e-308 or as zero.
The normal generator builds its logarithm and sine from the same code, in single precision.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from llvmlite.ir import FunctionType
from numba import float64, from_dtype, int32
from numba.extending import intrinsic

from ldp.sampling.jit import inline

LN2 = math.log(2)
# Adding this rounds to an integer, and leaves that integer in the low bits of the sum.
ROUND = 1.5 * 2.0**52


def polynomial(coefficients: Sequence[float], real: Any = np.float64) -> Any:
    """The function x -> sum of coefficients[k] x^k, in the precision `real`. Estrin's scheme keeps latency low."""
    kind = from_dtype(np.dtype(real))

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Written as instructions, since a loop that the compiler chose not to unroll would not be vectorised.
        add, multiply = (partial(operation, flags=["contract"]) for operation in (builder.fadd, builder.fmul))
        (x,), terms = arguments, [context.get_constant(kind, float(c)) for c in coefficients]
        while len(terms) > 1:
            pairs = zip_longest(terms[::2], terms[1::2])
            x, terms = multiply(x, x), [low if high is None else add(low, multiply(high, x)) for low, high in pairs]
        return terms[0]

    return intrinsic(lambda typing_context, x: (kind(kind), build))


def logarithm(real: Any, integer: Any, terms: int) -> Any:
    """The logarithm of a positive, normal number: log(2^k m) = k log 2 + 2 atanh((m - 1)/(m + 1)), with m near 1."""
    series = polynomial([2 / (2 * k + 1) for k in range(terms)], real)
    shift, lowest = np.finfo(real).nmant, real(math.sqrt(0.5)).view(integer)

    def log(x: Any) -> Any:
        bits = real(x).view(integer)
        k = integer(bits - lowest) >> shift
        m = integer(bits - (k << shift)).view(real)
        s = (m - real(1)) / (m + real(1))
        return real(np.int32(k)) * real(LN2) + s * series(s * s)

    return inline(log)


def sine(real: Any, terms: int) -> Any:
    """The sine on [-pi/2, pi/2]."""
    series = polynomial([(-1) ** k / math.factorial(2 * k + 1) for k in range(terms)], real)
    return inline(lambda x: x * series(x * x))


_log = logarithm(np.float64, np.int64, 9)
_sin = sine(np.float64, 10)
_expm1_over_x = polynomial([1 / math.factorial(k + 1) for k in range(12)])
_atan_over_x = polynomial([(-1) ** k / (2 * k + 1) for k in range(10)])
# erf(x) = (2/sqrt(pi)) x exp(-x^2) sum_k (2 x^2)^k / (2k + 1)!!, whose terms are all positive.
_erf_series = polynomial([2 ** (k + 1) / math.sqrt(math.pi) / math.prod(range(1, 2 * k + 2, 2)) for k in range(80)])


@inline
def maximum(a: float, b: float) -> float:
    return a if (a > b) | (a != a) else b


@inline
def step(x: float) -> float:
    return 1.0 if x > 0 else 0.0 if x < 0 else 0.5 + x


@inline
def sqrt(x: float) -> float:
    return math.sqrt(x)


@intrinsic
def ipow(typing_context: Any, x: Any, n: Any) -> Any:
    """x^n for a literal whole n, as LLVM's own repeated squaring."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds = [argument.type for argument in arguments]
        return builder.call(
            builder.module.declare_intrinsic("llvm.powi", kinds, FunctionType(kinds[0], kinds)), arguments
        )

    return float64(float64, int32), build


@inline
def _exp_parts(x: float) -> tuple[float, float]:
    """2^k and q, such that exp(x) = 2^k (1 + q)."""
    rounded = x * (1 / LN2) + ROUND
    r = x - (rounded - ROUND) * LN2
    return np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64), r * _expm1_over_x(r)


@inline
def exp(x: float) -> float:
    scale, q = _exp_parts(x)
    value = scale * q + scale
    return math.inf if x > 709 else 0.0 if x < -708 else value


@inline
def expm1(x: float) -> float:
    scale, q = _exp_parts(x)
    value = scale * q + (scale - 1)
    return math.inf if x > 709 else -1.0 if x < -708 else value


@inline
def log(x: float) -> float:
    value = _log(x)
    edge = -math.inf if x == 0 else x if x > 0 else math.nan
    return value if (x > 0) & (x < math.inf) else edge


@inline
def log1p(x: float) -> float:
    u = 1 + x
    rounding = (x - (u - 1)) / u
    return log(u) + (rounding if abs(x) < 1 else 0.0)


@inline
def power(x: float, y: float) -> float:
    """x^y. A negative x needs a whole y."""
    size = exp(y * log(abs(x)))
    half = 0.5 * y
    of_negative = size if half == np.floor(half) else -size if y == np.floor(y) else math.nan
    return 1.0 if y == 0 else of_negative if x < 0 else size


@inline
def _shifted_sin(x: float, shift: float) -> float:
    """sin(x + shift pi)."""
    rounded = x * (1 / math.pi) + shift + ROUND
    value = _sin(x - (rounded - ROUND - shift) * math.pi)
    return -value if np.float64(rounded).view(np.int64) & 1 else value


@inline
def sin(x: float) -> float:
    return _shifted_sin(x, 0.0)


@inline
def cos(x: float) -> float:
    return _shifted_sin(x, 0.5)


@inline
def tan(x: float) -> float:
    return sin(x) / cos(x)


@inline
def sinh(x: float) -> float:
    e = expm1(abs(x))
    return math.copysign(0.5 * e * (1 + 1 / (e + 1)), x)


@inline
def cosh(x: float) -> float:
    e = exp(abs(x))
    return 0.5 * (e + 1 / e)


@inline
def tanh(x: float) -> float:
    e = expm1(-2 * abs(x))
    return math.copysign(e / (e + 2), x)


@inline
def asinh(x: float) -> float:
    return math.copysign(log1p(abs(x) + x * x / (1 + math.sqrt(1 + x * x))), x)


@inline
def acosh(x: float) -> float:
    return log1p(x - 1 + math.sqrt(x - 1) * math.sqrt(x + 1))


@inline
def atanh(x: float) -> float:
    return math.copysign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x)


@inline
def atan2(y: float, x: float) -> float:
    low, high = -maximum(-abs(x), -abs(y)), maximum(abs(x), abs(y))
    t = low / high if high != 0 else 0.0
    t /= 1 + math.sqrt(1 + t * t)  # each of these two lines halves the angle
    t /= 1 + math.sqrt(1 + t * t)
    angle = 4 * t * _atan_over_x(t * t)
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


@inline
def atan(x: float) -> float:
    return atan2(x, 1.0)


@inline
def asin(x: float) -> float:
    return atan2(x, math.sqrt((1 - x) * (1 + x)))


@inline
def acos(x: float) -> float:
    return atan2(math.sqrt((1 - x) * (1 + x)), x)


@inline
def erf(x: float) -> float:
    value = x * exp(-x * x) * _erf_series(x * x)
    return math.copysign(1.0, x) if abs(x) > 5.4 else value
