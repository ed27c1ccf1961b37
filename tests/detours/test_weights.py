"""The search and its weights, against quadratures that share no code with them."""

import math

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from benchmarks.problems.draw import draw
from ldp import System
from ldp.detours.balance import Balance
from ldp.detours.skeleton import build
from ldp.detours.weights import Weights
from ldp.detours.wells import wells_that_matter
from ldp.model.targets import Target
from tests.quadrature import log_exit_time

SIDE_WELL = "x^2/2 + 5*x^3/12 + x^4/16"  # a saddle at -1, and a deep well at -4
PLANE = ["x", "y"]


def side_well_drift(x):
    return -(x + 1.25 * x**2 + x**3 / 4)


def balance(to, eps, **keys):
    system = System(**{"variables": "x", "attractor": 0} | keys)
    skeleton = build(system, Target(system, to), eps)
    return Balance(Weights(skeleton, eps)) if skeleton.edges else None


def direct_paths(drift, eps, detour, start, wall):
    """With unit noise: the mean time of the paths that reach `wall` before `detour`, and the chance of the others."""
    x = np.linspace(detour, wall, 400_001)
    psi = cumulative_trapezoid(-2 * drift(x) / eps, x, initial=0)
    scale = np.exp(psi - psi.max())
    below = cumulative_trapezoid(scale, x, initial=0)
    above = -cumulative_trapezoid(scale[::-1], x[::-1], initial=0)[::-1]
    at = np.searchsorted(x, start)
    green = np.minimum(below, below[at]) * np.minimum(above, above[at]) / below[-1] * 2 / (eps * scale)
    return np.trapezoid(green * below, x) / below[at], above[at] / below[-1]


@pytest.mark.parametrize(
    ("keys", "drift", "eps", "points"),
    [
        ({"potential": SIDE_WELL}, side_well_drift, 0.02, (-2.5, 0, 0.15)),
        ({"potential": "x^2/2 + x^3/3"}, lambda x: -x - x**2, 0.02, (-2, 0, 0.2)),
        ({"drift": "x - x^3", "attractor": -1, "start": 0.7}, lambda x: x - x**3, 0.02, (-1, 0.7, 0.9)),
    ],
)
def test_on_a_line_the_direct_time_and_the_chance_are_exact(keys, drift, eps, points):
    found = balance(f"x >= {points[-1]}", eps, **keys)
    np.testing.assert_allclose(np.exp(found.direct), direct_paths(drift, eps, *points), rtol=5e-3)


HIDDEN = {
    "among many modes": {
        "variables": ["x", *(f"y{k}" for k in range(49))],
        "potential": " + ".join([SIDE_WELL, *(f"{0.5 + k / 10}*y{k}^2" for k in range(49))]),
    },
    "in a bent valley": {"variables": PLANE, "potential": f"{SIDE_WELL} + 20*(y - x^2/4)^2"},
    "in curved coordinates": {
        "variables": ["p", "y"],
        "definitions": {"x": "p - y^2"},
        "drift": ["-(x + 1.25*x^2 + x^3/4) + 2*y*(2*sin(x) - y)", "2*sin(x) - y"],
        "noise": [[1, "2*y"], [0, 1]],
        "calculus": "stratonovich",
    },
}


@pytest.mark.parametrize("hiding", ["among many modes", "in curved coordinates"])
def test_a_hidden_side_well_weighs_as_much_as_on_its_line(hiding):
    found = balance("x >= 0.15", 0.02, **HIDDEN[hiding])
    tau, chance = direct_paths(side_well_drift, 0.02, -2.5, 0, 0.15)
    assert found.weights.log_tau == pytest.approx(
        log_exit_time(side_well_drift, np.ones_like, 0.02, (-7, 0.15), 0), abs=0.5
    )
    assert math.exp(found.direct.log_tau) == pytest.approx(tau, rel=0.05)
    assert math.exp(found.direct.log_chance) == pytest.approx(chance, rel=0.2)


def test_a_side_well_is_found_along_a_bent_valley():
    found = balance("x >= 0.15", 0.02, **HIDDEN["in a bent valley"])
    np.testing.assert_allclose(found.weights.skeleton.ham.unscaled(found.side_wells[0].z), [-4, 4])


def narrow_drift(x):
    return -x - 8e6 * (x + 2) * np.exp(-(((x + 2) / 1e-3) ** 2))


@pytest.mark.parametrize(
    ("keys", "drift", "eps", "interval", "marks"),
    [
        ({"potential": "x^2/2 - 4*exp(-((x + 2)/1e-3)^2) + y^2"}, narrow_drift, 0.25, (-5, 1), [-2.01, -2, -1.99]),
        (
            {"potential": "x^2/2 + x^3/3 + y^2", "bounds": {"x": [-2.2, 5]}},
            lambda x: -x - x**2,
            0.03,
            (-2.2, 0.2),
            [],
        ),
        (
            {"potential": "y^2 - exp(-x^2)/2", "bounds": {"x": [-3000, 5]}},
            lambda x: -x * np.exp(-(x**2)),
            0.15,
            (-3000, 0.5),
            [-6],
        ),
        ({"drift": ["-x*(x + 1)*(x + 3)^3/27", "-y"]}, lambda x: -x * (x + 1) * (x + 3) ** 3 / 27, 0.02, (-6, 0.2), []),
    ],
    ids=["narrow", "against a bound", "plateau", "degenerate"],
)
def test_each_kind_of_side_well_gives_the_true_mean(keys, drift, eps, interval, marks):
    found = balance(f"x >= {interval[1]}", eps, variables=PLANE, **keys)
    assert found.side_wells
    exact = log_exit_time(drift, np.ones_like, eps, interval, 0, marks=marks)
    assert found.weights.log_tau == pytest.approx(exact, abs=0.15)


def test_a_spot_away_from_every_axis_is_found():
    centre = [0, *(0.4 * (-1) ** k for k in range(7))]
    spot = " + ".join(f"(x{k} - {c})^2" for k, c in enumerate(centre))
    potential = " + ".join(f"x{k}^2/2" for k in range(8)) + f" - 3*exp(-({spot})/0.01)"
    found = balance("x0 >= 0.5", 0.1, variables=[f"x{k}" for k in range(8)], potential=potential)
    np.testing.assert_allclose(found.weights.skeleton.ham.unscaled(found.side_wells[0].z), centre, atol=0.01)


def test_a_cycle_behind_an_unstable_one_is_a_side_well():
    growth = "(x^2 + y^2 - 1)*(4 - x^2 - y^2)/4"
    drift = [f"x*{growth} - y", f"y*{growth} + x", "-z"]
    found = balance("z >= 0.3 + x^2 + y^2", 0.02, variables=["x", "y", "z"], drift=drift)
    (cycle,) = found.side_wells
    assert cycle.kind == "cycle"
    # The radius is a gradient system: 11/24 up to the unstable cycle, and 9/8 back from the stable one.
    share = found.weights.log_time[cycle] - found.direct.log_tau
    assert share * 0.02 == pytest.approx(9 / 8 - 11 / 24, rel=0.1)


LOGISTIC = {"drift": "x*(1 - x)", "attractor": 1, "calculus": "ito"}


@pytest.mark.parametrize(
    ("keys", "to", "eps", "kind"),
    [
        ({"potential": "x^2/2 + x^3/3"}, "x >= 0.2", 0.02, "runaway"),
        ({"potential": "x^2/2 + x^3/3"}, "x >= 0.2", 0.005, None),
        ({"potential": "x^2/2 + x^4/4"}, "x >= 0.2", 0.02, None),
        ({"variables": PLANE, "potential": "y^2 - exp(-x^2)/2"}, "x >= 0.5", 0.1, "runaway"),
        ({"potential": "log(1 + x^2)/2"}, "x >= 1", 2.5, "runaway"),
        ({"potential": "log(1 + x^2)/2"}, "x >= 1", 0.5, None),
        (LOGISTIC | {"noise": "sqrt(x)"}, "x >= 1.3", 0.05, "absorbed"),
        (LOGISTIC | {"noise": "sqrt(x)", "calculus": "stratonovich"}, "x >= 1.3", 0.05, None),
        (LOGISTIC | {"noise": "x"}, "x >= 2", 1.9, None),
        (LOGISTIC | {"noise": "x"}, "x >= 2", 2.1, "absorbed"),
        (LOGISTIC | {"drift": "0.2 - x", "noise": "sqrt(x)"}, "x >= 1", 1.0, None),
        (LOGISTIC | {"drift": "x*(x - 1)*(3 - x)", "attractor": 3, "noise": "sqrt(x)"}, "x >= 3.5", 0.2, "absorbed"),
        ({"drift": "-x*(x + 1)*(1 + sqrt(x + 3))"}, "x >= 0.2", 0.05, "undefined"),
        (
            {"variables": ["x", "y", "z"], "drift": ["x*(x^2 + y^2 - 1) - 2*y", "y*(x^2 + y^2 - 1) + 2*x", "-z"]},
            "z >= 0.3",
            0.02,
            "runaway",
        ),
    ],
)
def test_paths_are_lost_only_where_the_mean_is_not_finite(keys, to, eps, kind):
    found = balance(to, eps, **keys)
    assert [end.kind for end in (found.detours if found else []) if end.is_end] == ([kind] if kind else [])


def test_a_runaway_along_one_fast_variable_of_many_is_found():
    potential = " + ".join(f"{1 + k / 100}*y{k}^2/2" for k in range(100)) + " + 0.7*y57^3"
    found = balance("y3 >= 0.2", 0.02, variables=[f"y{k}" for k in range(100)], potential=potential)
    assert [end.kind for end in found.losses] == ["runaway"]


def test_random_lines_give_their_exact_means():
    checked = 0
    for problem in map(draw, range(60)):
        if problem.structure.dimension == 1 and math.isfinite(problem.log_tau):
            system = problem.system()
            skeleton = build(system, Target(system, problem.to), problem.eps)
            if skeleton.edges:
                assert Weights(skeleton, problem.eps).log_tau == pytest.approx(problem.log_tau, abs=0.02)
                checked += 1
    assert checked >= 5


def test_the_wells_that_matter_come_with_a_way_in():
    system = System(variables=PLANE, potential=f"{SIDE_WELL} + y^2", attractor=0)
    deep, home = wells_that_matter(system, Target(system, "x >= 0.15"), 0.02)
    np.testing.assert_allclose([deep.centre, home.centre], [[-4, 0], [0, 0]], atol=1e-9)
    np.testing.assert_allclose(deep.approach[[0, -1]], [home.centre, deep.centre], atol=1e-9)
    assert deep.share == pytest.approx(1)
    assert deep.depth == pytest.approx(2 * (7 / 48 + 8 / 3), rel=1e-3)
    assert wells_that_matter(system, Target(system, "x >= 0.15 or x <= -0.5"), 0.02) == []
