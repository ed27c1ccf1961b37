"""A quick slice of benchmarks/random_problems.py, and checks of the benchmark itself."""

import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import erf, erfcx

from benchmarks.problems.draw import draw
from benchmarks.problems.structures import COUNT
from benchmarks.random_problems import is_wrong, solve, wrong_rows
from tests.quadrature import log_exit_time


@pytest.mark.parametrize(("eps", "two_sided"), [(0.5, False), (0.002, False), (0.1, True)])
def test_the_reference_against_a_closed_form(eps, two_sided):
    """For dx = -x dt + sqrt(eps) dB, from 0 to 1, and to -1 as well."""
    slope = (lambda z: math.exp(z * z) * erf(z)) if two_sided else (lambda z: erfcx(-z))
    exact = math.sqrt(math.pi) * quad(slope, 0, 1 / math.sqrt(eps), epsrel=1e-11)[0]
    found = log_exit_time(lambda x: -x, np.ones_like, eps, (-1 if two_sided else -6, 1), 0, (two_sided, True))
    assert found == pytest.approx(math.log(exact), abs=1e-6)


@pytest.mark.parametrize("number", [4, 9, 18])
def test_the_hidden_variable_obeys_its_own_equation(number):
    """Ito's formula for u, which is at most quadratic, so that differences give its derivatives exactly."""
    problem = draw(number)
    system = problem.system()
    x = system.attractor + np.random.default_rng(0).normal(0, 0.3, system.dim)
    u = problem.line.hidden
    steps = np.eye(system.dim)
    slope = np.array([u(x + step) - u(x - step) for step in steps]) / 2
    bend = np.array([[u(x + i + j) - u(x + i) - u(x + j) + u(x) for i in steps] for j in steps])
    a = system.diffusion(x)
    drift = slope @ (system.drift(x) + problem.eps * system.function(system.b1)(x)) + problem.eps / 2 * np.sum(a * bend)
    assert drift == pytest.approx(problem.line.ito_drift(u(x), problem.eps))
    assert slope @ a @ slope == pytest.approx(problem.line.variance(u(x)))


def test_the_judge_tells_right_from_wrong():
    def judged(method, factor, rel_error, truth=3.0, status="ok"):
        row = {"log10_tau": 3 + math.log10(factor), "rel_error": rel_error, "status": status}
        return is_wrong({"log10_tau": truth, "rows": {method: row}}, method)

    assert not judged("pde", 1.001, 5e-4)
    assert judged("pde", 1.002, 5e-4)
    assert judged("monte_carlo", 1.1, 0.02)
    assert judged("monte_carlo", 1, 0.2)
    assert judged("refined", 0.85, 0.01)
    assert judged("answer", 1, 0.01, truth=math.inf)
    assert not judged("answer", 9, 0.01, status="unconverged")


def test_no_wrong_ok_from_the_formula_or_the_pde():
    """The first five in one variable, and the first two in two."""
    numbers = [1, 5, 6, 8, 14, 0, 2]
    records = [solve(draw(number), ["refined", "pde"]) for number in numbers]
    assert not wrong_rows(records)
    assert all(record["rows"]["answer"]["status"] == "ok" for record in records)


def test_no_wrong_ok_from_the_samplers():
    """One structure, in curved coordinates, so that one stepper is compiled."""
    records = [solve(draw(number)) for number in range(18, 18 + 2 * COUNT, COUNT)]
    assert not wrong_rows(records)
    assert all(record["rows"]["answer"]["status"] == "ok" for record in records)
