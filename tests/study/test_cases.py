from pathlib import Path

import numpy as np
import pytest

from ldp.study.loading import cases_from


def attractors(drift, guess, to="x >= 50", **sweeps):
    parameters = {name: {"sweep": values} for name, values in sweeps.items()}
    system = {"variables": "x", "drift": drift, "attractor": guess, "parameters": parameters}
    cases = cases_from({"systems": {"s": system | {"exits": {"e": {"to": to, "eps": 1}}}}}, Path())
    assert all(bool(case.exits["e"].note) == (case.exits["e"].target is None) for case in cases)
    return {tuple(case.swept.values()): case.exits["e"].target and case.system.attractor[0] for case in cases}


@pytest.mark.parametrize("values", [[0, 0.384, 0.386, 2], [2, 0.386, 0.384, 0]])
def test_a_branch_ends_at_its_fold_and_never_jumps(values):
    found = attractors("x - x^3 + h", -1, h=values)
    assert found[0.384,] == pytest.approx(np.roots([-1, 0, 1, 0.384]).min())
    assert (found[0.386,], found[2,]) == (None, None)


@pytest.mark.parametrize("drift", ["a*x - x^3", "a*x - x^2"])
def test_a_branch_ends_where_it_meets_another(drift):
    assert attractors(drift, 1, a=[-0.5, 1]) == {(-0.5,): None, (1,): 1}


def test_a_branch_is_followed_past_wells_that_come_to_lie_nearer_the_guess():
    assert attractors("-sin(x - a)", 0, a=[0, 7])[7,] == pytest.approx(7)


def test_a_branch_crosses_a_kink():
    assert attractors("a - x - 3*max(x, 0)", -1, a=[-1, 2])[2,] == pytest.approx(0.5)


def test_sweeps_cross_and_a_target_may_swallow_the_attractor():
    found = attractors("a + b - x", 0, to="x >= 2.5", a=[0, 1], b=[0, 2])
    assert found == {(0, 0): 0, (0, 2): 2, (1, 0): 1, (1, 2): None}
