"""Where the formula does not apply: the cause is named, no prefactor is given, and a known barrier still is."""

import math

import pytest

from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.times import asymptotic_time
from ldp.model.system import System
from ldp.model.targets import Target

NAN = math.nan
LINE = {"variables": "x", "attractor": -1}
FOCUS = {"drift": ["-x - 2*y", "2*x - y"], "attractor": 0}
DUFFING = {"drift": ["y", "x - x^3 - y"], "noise": [0, "sqrt(2)"]}
AXIS = {"drift": ["x - x^3 - 3*x*y^2", "-(1 + x^2)*y"]}
GRAZING = {"drift": ["x - x^3 - x*y^2/2", "-0.4*(1 + x^2)*y + x*(1 - x^2)"]}
HOPF = {"drift": ["-x*(1 - x^2 - y^2) - 2*y", "-y*(1 - x^2 - y^2) + 2*x"], "attractor": 0}
LOGISTIC = {"variables": "x", "attractor": 1, "drift": "x*(1 - x)", "noise": "sqrt(x)", "calculus": "ito"}


def solve(keys, to):
    system = System(**{"variables": ["x", "y"], "attractor": [-1, 0], **keys})
    return find_instanton(system, Target(system, to))


@pytest.mark.parametrize(
    ("keys", "to", "cause", "barrier"),
    [
        (FOCUS, "x^2 + y^2 >= 1", "continuum", 1),
        ({"drift": ["x - x^3 - 4*x*y^2", "-(1 + x^2)*y"]}, "x >= 0", "conjugate point", 0.5),
        ({**LINE, "potential": "x^6/6 - x^4/4"}, "x >= 0.5", "degenerate", 1 / 6),
        ({**DUFFING, "drift": ["y", "x^3 - x^5 - 2*y"]}, "x >= 0.7", "degenerate", 1 / 6),
        (DUFFING, "x >= 0", "cuts the separatrix", 0.25),
        (AXIS, "x >= 0 and y >= 0", "cuts the separatrix", 0.5),
        (GRAZING, "x >= y^2", "cuts the separatrix", 0.40453773),
        (FOCUS, "x >= 1 and y >= 1", "corner", 2),
        (DUFFING, "x >= -0.5 and y >= 0.2", "corner", 0.160625),
        (DUFFING, "x >= -0.5", "no noise crosses the wall", 0.140625),
        (LOGISTIC, "x <= 0", "no noise crosses", 1),
        ({**AXIS, "bounds": {"y": [0, "inf"]}}, "x >= 0", "reflecting bound", 0.5),
        (HOPF, "basin", "cycle", 0.5),
        ({**LINE, "attractor": 0, "drift": "-x - min(x, 0)"}, "x >= 1", "lies on a kink", 1),
        ({**LINE, "potential": "x^2*(x^2 - 1)^2 + x/20"}, "x >= 0.9", "another well", NAN),
        ({**LINE, "drift": "x - x^3"}, "x <= -1.5", "another well", NAN),
        ({**LINE, "drift": "x - x^3 + 0.1"}, "x <= -1.2", "without entering the target", NAN),
        ({**LINE, "drift": "x^2 - 1"}, "x <= -5", "does not come to rest", NAN),
        ({**LINE, "drift": "x - x^3", "start": [0.5]}, "x >= 2", "start", NAN),
        ({"drift": ["x - x^3", "-y"], "noise": [1, 0]}, "y >= 1", "no path of finite action", NAN),
        ({**LINE, "attractor": 1, "drift": "sqrt(x) - x"}, "x <= -1", "no path of finite action", NAN),
    ],
)
def test_cause_and_barrier(keys, to, cause, barrier):
    result = solve(keys, to)
    assert result.status == "not_applicable"
    assert cause in result.note.item()
    assert "sampler" in result.note.item()
    assert math.isnan(result.prefactor.item())
    assert result.barrier.item() == pytest.approx(barrier, rel=1e-6, nan_ok=True)
    assert asymptotic_time(result, 0.1).status == "not_applicable"


def test_rough_barrier_says_how_rough():
    result = solve({**LINE, "potential": "(abs(x) - 1)^2/2"}, "x >= 0.5")
    assert result.status == "not_applicable"
    assert "jumps" in result.note.item()
    assert "good to about" in result.note.item()
    assert result.barrier.item() == pytest.approx(1, rel=1e-3)


def test_path_is_given_although_the_barrier_is_unknown(known):
    system, targets = known("three_wells")
    result = find_instanton(system, targets["far"])
    assert result.action > 0
    assert result.path.values[0, -1] == pytest.approx(result.exit_point.values[0])
    assert abs(result.descent.values[0, -1, 0]) < 0.1


def test_shallow_side_well_matters_only_at_large_eps():
    result = solve({**LINE, "drift": "x - x^3 - 0.2"}, "x <= -1.8")
    assert (result.status.item(), result.regime.item()) == ("ok", "boundary")
    assert asymptotic_time(result, 0.1).status == "ok"
    assert asymptotic_time(result, 0.5).status == "unconverged"


def test_bend_too_sharp_to_resolve_is_not_passed_off_as_right():
    def drift(size):
        return [f"x - x^3 + {size('y + x + 0.5')}/2 - 0.25", f"-y + (x + 0.7 + {size('x + 0.7')})/2"]

    kinked = solve({"drift": drift(lambda u: f"abs({u})")}, "x >= 0.5")
    sharp = solve({"drift": drift(lambda u: f"sqrt(({u})^2 + 1e-16)")}, "x >= 0.5")
    assert sharp.status == "unconverged" or sharp.prefactor.item() == pytest.approx(kinked.prefactor.item(), rel=1e-4)
