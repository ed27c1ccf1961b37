"""Each thing that spoils the formula at a finite eps is seen, is named, and dies away as eps falls."""

import math

import pytest

from benchmarks.problems.draw import draw
from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.second_order import expansion as causes
from ldp.asymptotics.times import asymptotic_time
from ldp.model.targets import Target

WELLS = {"drift": "x - x^3"}
PLANE = {"drift": ["-x", "-y"], "attractor": [0, 0]}
DAMPING = "(0.02 + 0.5*(1 - tanh(4*x + 1)))"
REBOUND = {
    "drift": [f"y + {DAMPING}*(x - x^3)", f"x - x^3 - {DAMPING}*y"],
    "noise": f"sqrt({DAMPING})",
    "calculus": "ito",
}

# The true errors are from quadrature in one variable, and from `pde` in two.
TRAPS = {
    "low barrier": (WELLS, "x >= 0.9", 2, 0.1, causes.HIGHER_TERMS),
    "wall before a saddle": (WELLS, "x >= -0.1", 25, 0.2, causes.HIGHER_TERMS),
    "wall past a saddle": (WELLS, "x >= 0.001", 667, 0.9, causes.NEAR_WALL),
    "start at the wall": (WELLS | {"start": [-0.001]}, "x >= 0", 25, 1, causes.NEAR_START),
    "bound behind the well": (WELLS | {"bounds": {"x": [-1.05, 2]}}, "x >= 0.9", 25, 0.2, causes.SHAPE_OF_WELL),
    "narrow window": (PLANE, "x >= 1 and abs(y) <= 0.2", 22, 0.135, causes.NEAR_WALL),
    "second wall": (PLANE, "x >= 1 or x + 0.3*y >= 1.08", 22, 0.112, causes.NEAR_WALL),
    "kink beside the path": (
        {"drift": ["x - x^3 + max(y - 0.15, 0)*(1 - x^2)/2", "-y"]},
        "x >= 0.7",
        40,
        0.073,
        causes.BESIDE_PATH,
    ),
    "path about to split": ({"drift": ["x - x^3 - 3.5*x*y^2", "-(1 + x^2)*y"]}, "x >= 0", 22, 0.2, causes.HIGHER_TERMS),
    "skew hidden by a quartic": (
        {"drift": ["x - x^3 - 3.5*x*y^2", "-(1 + x^2)*y + 0.1*(1 - x^2)"]},
        "x >= 0",
        21,
        0.08,
        causes.HIGHER_TERMS,
    ),
    "slow variable": (
        PLANE | {"drift": ["y - x", "-y/1000"], "noise": [1, 0.03]},
        "x >= 1",
        12,
        0.39,
        causes.SLOW_VARIABLE,
    ),
    "rebound": (REBOUND, "(x - 1)^2 + y^2 <= 0.02", 22, 0.071, causes.UNSURE_DESCENT),
}


@pytest.mark.parametrize(("keys", "to", "level", "true_error", "cause"), TRAPS.values(), ids=TRAPS)
def test_trap_is_seen_until_the_noise_is_weak_enough(solve, keys, to, level, true_error, cause):
    result = solve(to, **keys)
    time = asymptotic_time(result, result.barrier.item() / level)
    assert (time.status, time.cause) == ("unconverged", cause.name)
    assert time.rel_error > true_error
    if level < 100 and cause != causes.NEAR_START:
        assert asymptotic_time(result, result.barrier.item() / 5000).status == "ok"


def test_bound_beside_the_path_is_seen(solve):
    result = solve("x >= 0.7", drift=["x - x^3 + y/2", "-y"], bounds={"y": [-0.05, 5]})
    assert asymptotic_time(result, 0.02).cause == causes.NEAR_BOUND.name


def test_weak_damping_is_seen(solve):
    """The energy lost in a swing is 0.27, so at eps = 0.04 one crossing in ten is a second try."""
    result = solve("x >= 0.7", drift=["y", "x - x^3 - 0.2*y"], noise=[0, "sqrt(0.4)"])
    swings = result.effect_sizes[result.effect_cause == causes.WEAK_DAMPING.name].values[0]
    level = abs(result.levels.values - 0.25 / 0.04).argmin()
    assert 0.04 < swings[level] < 0.2
    assert asymptotic_time(result, 0.005).status == "ok"


def test_start_well_inside_the_basin_changes_nothing(solve):
    far, home = (asymptotic_time(solve("x >= 0.9", **WELLS, **start), 0.02) for start in ({"start": [-1.8]}, {}))
    assert far.status == "ok"
    assert far.tau == home.tau


@pytest.mark.parametrize("number", [2, 15, 19, 32, 39, 56, 75, 88])
def test_error_covers_the_truth_on_rugged_landscapes(number):
    problem = draw(number)
    system = problem.system()
    result = find_instanton(system, Target(system, problem.to))
    for level in (10, 20, 40):
        eps = problem.barrier / level
        time = asymptotic_time(result, eps)
        off = math.expm1(time.log10_tau.item() * math.log(10) - problem.exact(eps))
        assert abs(off) < time.rel_error or time.rel_error > 0.3
        assert time.status == "ok" or abs(off) > 0.005
