"""Expressions that could lose their meaning between the user's text and the generated code."""

import numpy as np
import pytest
from scipy.special import expit

from ldp import ModelError, System, Target

PLANE = {"variables": ["x", "y"], "attractor": [0.1, 0]}


def bowl(extra, **keys):
    return System(**PLANE, potential=f"x^2 + y^2 + {extra}", **keys)


def values(text, *x):
    system = bowl("0")
    return system.function(system.parse(text))([[u, 0] for u in x])


@pytest.mark.parametrize(
    "jump",
    [
        "heaviside(x - 0.5)",
        "1e-4*sign(x + y + 40)",
        "(x - 0.5)/abs(x - 0.5)",
        "(x - 0.5)/sqrt((x - 0.5)^2)",
        "atan(1/(x - 3))/9",
        "1/(1 + exp(1/(y - 3)))",
        "atan(tan(x))/9",
        "atan2(y, x + 3)/9",
        "y*heaviside(x - 0.5)",
        "where((x - 1)^2 + y^2 < 1e-4, -1, 0)",
        "where(x > 1 and 5 < y < 5.01, 1, 0)",
        "heaviside(x - 0.5)*exp(-((y - 3)/0.01)^2)",
    ],
)
def test_a_jump_in_the_potential_is_refused(jump):
    with pytest.raises(ModelError, match=r"^potential: it jumps at"):
        bowl(jump)


@pytest.mark.parametrize(
    "continuous",
    [
        "x^2*heaviside(x) + x",
        "(x - 0.7)*sign(x - 0.7)",
        "where(x > 1, x^2, 2*x - 1)",
        "where(x > 1, sqrt(x - 1), 0)",
        "(x^2 + y^2 - 1)*heaviside(x^2 + y^2 - 1)",
        "cos(atan2(y, x + 3))",
        "1/(x - 3)^2 + 1/(y + 3)",
        "atan(1/(x - 3)^2)",
        "where(x > 1, exp(-1/(x - 1)), 0)",
    ],
)
def test_a_continuous_potential_gives_its_slope(continuous):
    system = bowl(continuous)
    potential = system.function(system.equations.potential)
    points = np.array([[-0.7, 0.4], [1.3, 0.4]])
    slopes = (potential(points + np.array([1e-6, 0])) - potential(points - np.array([1e-6, 0]))) / 2e-6
    assert -system.drift(points)[:, 0] == pytest.approx(slopes)


def test_a_jump_depends_on_the_bounds_and_the_parameters():
    assert bowl("heaviside(x - 2)", bounds={"x": [-2, 2]}).drift([1.0, 0]) == pytest.approx([-2, 0])
    system = bowl("(x - a)*heaviside(x - 1)", parameters={"a": 1})
    with pytest.raises(ModelError, match="jumps"):
        system.with_parameters(a=1.1)


def test_noise_may_jump_only_in_the_ito_sense():
    assert bowl("0", noise="1 + heaviside(x - 1)", calculus="ito").noise([2.0, 0])[0, 0] == 2
    with pytest.raises(ModelError, match=r"^noise: it jumps at \(1, "):
        bowl("0", noise="1 + heaviside(x - 1)", calculus="stratonovich")


@pytest.mark.parametrize("text", ["sqrt(x)^2", "exp(log(x))", "x^0.5*x^1.5", "sin(asin(x))", "0*log(x)"])
def test_a_root_that_cancels_does_not_widen_the_domain(text):
    with pytest.raises(ModelError, match="cancels"):
        bowl(text)
    with pytest.raises(ModelError, match="cancels"):
        Target(bowl("0"), f"y + {text} >= 1")
    assert np.isfinite(bowl(f"{text} - 2*x", bounds={"x": [0, 1]}).drift([0.5, 0])).all()


def test_a_root_may_cancel_where_the_model_keeps_it():
    system = System(
        variables="x", definitions={"s": "sqrt(x)"}, drift="1 - s^2", noise="s", calculus="ito", attractor=1
    )
    assert system.drift([3.0]) == -2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sqrt(x^2) + (x^2)^(1/2) + (x^2)^1.5", [12, 0, 12]),
        ("x^(1/3)", [np.nan, 0, 2 ** (1 / 3)]),
        ("cbrt(4*x)", [-2, 0, 2]),
        ("heaviside(x, 1) + 10*heaviside(x, 0)", [0, 1, 11]),
        ("where(x > 0, log(x), 7)", [7, 7, np.log(2)]),
        ("where(max(x, 0) > 0, 1, 0) + where(max(x, 0) >= 0, 10, 0)", [10, 10, 11]),
        ("where(-1 < x <= 0 or x >= 2, 1, 0)", [0, 1, 1]),
        ("exp(1000.123456*(x - 2))", [0, 0, 1]),
        ("exp(1000*(x - 2*pi/3.141592653589793))", [0, 0, 1]),
        ("exp(1000*x)/(1 + exp(1000*x))", [0, 0.5, 1]),
    ],
)
def test_values_on_both_sides_of_zero_and_at_it(text, expected):
    assert values(text, -2, 0, 2) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "slope"),
    [
        ("1/(1 + exp(-1000*x))", lambda x: 1000 * expit(1000 * x) * expit(-1000 * x)),
        ("log(1 + exp(1000*x))", lambda x: 1000 * expit(1000 * x)),
        ("log(cosh(1000*x))", lambda x: 1000 * np.tanh(1000 * x)),
        ("sech(1000*x)^2", lambda x: -8000 * np.tanh(1000 * x) * expit(2000 * x) * expit(-2000 * x)),
    ],
)
def test_the_slopes_of_steep_functions_do_not_overflow(text, slope):
    system = bowl("0")
    points = np.array([[-2, 0], [-0.5, 0], [1e-3, 0], [0.5, 0], [2, 0]])
    first = system.derivative(system.parse(text))[0]
    assert system.function(first)(points) == pytest.approx(slope(points[:, 0]))
    assert np.isfinite(system.function(system.derivative(system.derivative(first)))(points)).all()


def test_the_square_of_a_modulus_keeps_its_curvature_at_zero():
    assert bowl("abs(x)^2").jacobian([0.0, 0])[0, 0] == -4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1e-400*x", "too small"),
        ("(x/1000)^200", "too small"),
        ("exp(-800)*exp(1000*x)", "too small"),
        ("(-8)^(1/3)", "cbrt"),
        ("(-2)^x", "positive base"),
    ],
)
def test_what_has_no_value_as_a_double_is_refused(text, cause):
    with pytest.raises(ModelError, match=cause):
        bowl(text)


def test_a_contact_force_is_flat_before_the_contact():
    system = bowl("max(x - 1, 0)^1.5")
    assert system.jacobian([[0.0, 0], [5, 0]])[:, 0, 0] == pytest.approx([-2, -2.375])
