"""The parts of a problem in its one real variable, u: landscapes, noises and walls, with their parameters' ranges."""

import math
from dataclasses import dataclass, field


def between(low, high):
    return lambda random: random.uniform(low, high)


def decades(low, high):
    """Uniform in the logarithm."""
    return lambda random: math.exp(random.uniform(math.log(low), math.log(high)))


def signed(draw):
    return lambda random: random.choice([-1, 1]) * draw(random)


@dataclass(frozen=True)
class Part:
    """An expression in u, how to draw each of its parameters, and the places that a grid has to know."""

    text: str
    parameters: dict = field(default_factory=dict)
    marks: tuple[str, ...] = ()


def _gaussian(k):
    return f"h{k}*exp(-((u - c{k})/w{k})^2)"


def _gaussian_parameters(k, height, centre, width):
    return {f"h{k}": height, f"c{k}": centre, f"w{k}": width}


NARROW_MARKS = ("c1 - 6*w1", "c1 - w1", "c1", "c1 + w1", "c1 + 6*w1")

POTENTIALS = {
    "double_well": Part("u^4/4 - c1*u^2/2 + tilt*u", {"c1": between(0.4, 1.5), "tilt": between(-0.2, 0.2)}),
    "side_well": Part("u^2/2 + c1*u^3/3 + c2*c1^2*u^4/4", {"c1": between(0.6, 2), "c2": between(0.19, 0.3)}),
    "ripples": Part(
        "u^2/2 + h1*cos(w1*u + c1)", {"h1": decades(0.01, 0.25), "w1": between(3, 12), "c1": between(0, 2 * math.pi)}
    ),
    "bumps": Part(
        f"u^2/4 + u^4/20 + {_gaussian(1)} + {_gaussian(2)} + {_gaussian(3)}",
        _gaussian_parameters(1, between(-0.6, 0.6), between(-2, 0), decades(0.1, 0.6))
        | _gaussian_parameters(2, between(-0.6, 0.6), between(-1, 1), decades(0.1, 0.6))
        | _gaussian_parameters(3, between(-0.6, 0.6), between(0, 2), decades(0.1, 0.6)),
    ),
    "narrow": Part(
        f"u^2/2 + {_gaussian(1)}",
        _gaussian_parameters(1, signed(decades(0.05, 2)), signed(between(0.2, 2.2)), decades(3e-4, 0.1)),
        NARROW_MARKS,
    ),
    "kinked": Part("u^4/4 - u^2/2 + h1*abs(u - c1)", {"h1": between(-0.15, 0.15), "c1": between(-1, 1)}, ("c1",)),
    "runaway": Part("u^2/2 + c1*u^3/3", {"c1": signed(between(0.4, 1.5))}),
    "population": Part("-c1*u^2/2 - u^3/3", {"c1": between(0.3, 1.5)}),
}
"""The drift of u is -rate * dU/du. A population is -u, and grows logistically."""

NOISES = {
    "constant": Part("size"),
    "wavy": Part("size*(1 + g1*sin(2*u + g2))", {"g1": between(0.1, 0.5), "g2": between(0, 2 * math.pi)}),
    "sloped": Part("size*exp(g1*tanh(u))", {"g1": between(-0.7, 0.7)}),
    "growing": Part("size*sqrt(1 + g1*u^2/(1 + u^2/16))", {"g1": between(0.05, 0.5)}),
    "demographic": Part("size*sqrt(-u*(1 - g1*u))", {"g1": between(0, 1)}),
}

TARGETS = {
    "plain": Part("u >= high"),
    "cubed": Part("(u - high)^3 >= 0"),
    "tanh": Part("tanh(steep*(u - high)) >= 0", {"steep": decades(3, 300)}),
    "sign": Part("sign(u - high) > 0"),
    "exp": Part("exp(steep*u) >= exp(steep*high)", {"steep": decades(0.3, 10)}),
    "thin": Part("(u - high - half)^2 <= half^2 or u >= high + 0.4", {"half": decades(1e-4, 0.03)}),
    "slab": Part("high <= u <= high + 2*half", {"half": decades(1e-4, 0.1)}),
    "either": Part("u <= low or u >= high"),
    "abs": Part("abs(u - (low + high)/2) >= (high - low)/2"),
    "product": Part("(u - low)*(u - high) >= 0"),
}
"""However it is written, a path ends on first reaching u = high, or u = low where the text has that."""
