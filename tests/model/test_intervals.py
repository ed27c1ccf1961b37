import numpy as np
import pytest

from ldp.model import codegen
from ldp.model.expressions import parse
from ldp.model.functions import FUNCTIONS
from ldp.model.intervals import enclosure
from ldp.model.symbolic import symbols

X = symbols("x", 2)
NAMES = {"x": X[0], "y": X[1]}
CALLS = [f"{name}(x, y)" if name in ("atan2", "arctan2", "min", "max") else f"{name}(x)" for name in FUNCTIONS]
ARITHMETIC = ["x*y", "x - y", "x/y", "x^2", "x^3", "x^-2", "x^-3", "x^0.3", "x^-1.5", "2^x", "x^y", "pi*exp(1)*x"]


def sampled(text):
    generator = np.random.default_rng(0)
    lower = generator.uniform(-4, 4, (200, 2))
    upper = lower + 10 ** generator.uniform(-2, 1, (200, 2))
    parts = np.vstack([[[0, 0], [0, 1], [1, 0], [1, 1]], generator.uniform(size=(200, 2))])
    expression = parse(text, NAMES)
    values = codegen.function(expression, [X])(lower + parts[:, None] * (upper - lower))
    return values, enclosure(expression, X, {})(lower, upper)


@pytest.mark.parametrize("text", [*CALLS, *ARITHMETIC, "x*(1 - x)*sin(x*y)/(1 + y^2)"])
def test_every_value_lies_within_the_bounds(text):
    values, (lower, upper) = sampled(text)
    slack = 1e-12 * (1 + np.abs(values))
    assert (np.isnan(values) | ((lower - slack <= values) & (values <= upper + slack))).all()


@pytest.mark.parametrize("text", ["x*y", "x^2", "abs(x - 1)", "cos(x)", "exp(-x^2)*tanh(y)", "min(x, y)"])
def test_the_bounds_are_reached_where_each_variable_occurs_once(text):
    values, (lower, upper) = sampled(text)
    assert (np.ptp(values, axis=0) > 0.9 * (upper - lower)).all()


def test_infinite_boxes_and_domains():
    def bounds(text, lower, upper):
        return tuple(map(float, enclosure(parse(text, NAMES), X, {})([lower] * 2, [upper] * 2)))

    assert bounds("1/(1 + x^2) + sin(y)", -np.inf, np.inf) == (-1, 2)
    assert bounds("x*y", 0, np.inf) == (0, np.inf)
    assert bounds("sqrt(x)", -1, 4) == (0, 2)
    assert np.isnan(bounds("y*log(x) + 1", -2, -1)).all()
