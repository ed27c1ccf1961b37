"""The coefficients against Laplace's method, quadrature and the backward equation."""

import math
from itertools import pairwise

import numpy as np
import pytest

from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.second_order import thresholds
from ldp.asymptotics.second_order.expansion import KINK_ON_PATH, TOO_MANY_VARIABLES
from ldp.asymptotics.times import asymptotic_time, formula_times
from tests.quadrature import log_exit_time


@pytest.mark.parametrize(
    ("to", "expected"),
    [("x >= 0.5", 3 / 16 + 3 / 16), ("x >= 0", 3 / 16 + 3 / 16), ("x >= -0.5", 3 / 16 - 1 / 1.5**2)],
)
def test_double_well_matches_laplaces_method(solve, to, expected):
    """The well and the saddle each give 3/16, and a wall gives V'' / V'^2."""
    result = solve(to, potential="(x^2 - 1)^2", noise="sqrt(2)")
    assert result.correction_sqrt.item() == pytest.approx(0, abs=1e-6)
    assert result.correction.item() == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("calculus", ["ito", "stratonovich"])
@pytest.mark.parametrize("wall", [-0.4, 0.0, 0.7], ids=["boundary", "separatrix", "transition"])
def test_lopsided_well_with_varying_noise_matches_quadrature(solve, calculus, wall):
    result = solve(f"x >= {wall}", drift="x*(1 - x^2)*(1 + x/3)", noise="1 + sin(2*x)/4", calculus=calculus)
    levels = np.array([200.0, 400, 800, 1600, 3200])
    eps = result.barrier.item() / levels

    def variance(x):
        return (1 + np.sin(2 * x) / 4) ** 2

    def exact(eps):
        def drift(x):
            spurious = np.sqrt(variance(x)) * np.cos(2 * x) / 4
            return x * (1 - x**2) * (1 + x / 3) + eps * spurious * (calculus == "stratonovich")

        return log_exit_time(drift, variance, eps, (-1.5, wall), -1)

    ratios = np.expm1([exact(each) for each in eps] - formula_times(result, eps).log_leading)
    if result.regime == "separatrix":
        _, first, second = np.polynomial.polynomial.polyfit(np.sqrt(eps), ratios, 4)[:3]
    else:
        first, second = 0, np.polynomial.polynomial.polyfit(eps, ratios, 3)[1]
    assert result.correction_sqrt.item() == pytest.approx(first, abs=1e-3)
    assert result.correction.item() == pytest.approx(second, rel=0.02)


@pytest.mark.parametrize("damping", [1, 2])
def test_degenerate_noise_matches_kramers_problem(solve, damping):
    """The Gibbs measure gives 3/4 in the well. At the saddle, the 3/4 of strong damping is cut by 1 + 4 / damping^2."""
    result = solve("x >= 0.7", drift=["y", f"x - x^3 - {damping}*y"], noise=[0, f"sqrt(2*{damping})"])
    assert result.correction.item() == pytest.approx(0.75 + 0.75 / (1 + 4 / damping**2), rel=1e-3)


@pytest.mark.parametrize(
    ("name", "way", "correction", "eps", "tau", "tolerance"),
    [
        ("paper", "A", -3.30, 0.00625, 6.0282107e18, 0.0044),
        ("paper", "B", 0.973, 0.0111, 4.0439331e19, 0.002),
        ("warped", "A", -3.30, 0.00625, 6.0282128e18, 0.0044),
        ("maier_stein_3", "out", 7.03, 0.0111, 2.2789891e19, 0.012),
        ("grazing", "out", None, 0.00899, 6.8797392e19, 0.002),
    ],
)
def test_drifts_without_a_potential_match_the_backward_equation(known, name, way, correction, eps, tau, tolerance):
    """The times are those of `pde`, and the coefficients its extrapolation in eps."""
    system, targets = known(name)
    result = find_instanton(system, targets[way])
    time = asymptotic_time(result, eps)
    assert correction is None or result.correction.item() == pytest.approx(correction, rel=0.02)
    assert time.status == "ok"
    assert abs(time.tau.item() / tau - 1) < min(tolerance, time.rel_error.item())


@pytest.mark.parametrize(
    ("drift", "tau", "tolerance", "is_complete"),
    [
        ("x*(1 - x^2 + x*(1 - x^2)*(1/2 + 2*y)*exp(-x^2 - y^2))", 4.235669e42, 2e-4, True),
        ("x - x^3 + 0.6*y^2", 4.690737e38, 1e-3, False),
    ],
    ids=["follows", "touches"],
)
def test_wall_on_a_lopsided_separatrix(solve, drift, tau, tolerance, is_complete):
    """The times are those of `pde`. The spread of the exit points changes them by 5e-4 and by 1e-2."""
    result = solve("x >= 0", drift=[drift, "-2.5*y + 2*x*(1 - x^2)"])
    assert asymptotic_time(result, 0.005).tau.item() == pytest.approx(tau, rel=tolerance)
    assert math.isfinite(result.correction.item()) == is_complete


def test_saddle_whose_rates_resonate_is_no_special_case(solve):
    drift = ["x*(1 - x^2 + 0.8*x*(1 + x) + y + 2*x*y)", "-m*y + x*(1 - x^2)"]
    below, at, above = (solve("x >= 0", drift=drift, parameters={"m": m}).correction.item() for m in (0.99, 1, 1.01))
    assert at == pytest.approx((below + above) / 2, abs=2e-3)


def test_many_stiff_variables_match_laplaces_method(solve):
    """A chain with a potential. Its paths move as one, but every mode adds to the two integrals."""
    count, spring = 6, 40.0
    names = [f"x{k}" for k in range(count)]
    stretches = (f"{spring}*({u} - {v})^2/2" for u, v in pairwise(names))
    potential = " + ".join([*stretches, *(f"({name}^2 - 1)^2/4" for name in names)])
    result = solve("basin", variables=names, potential=potential, noise="sqrt(2)", attractor=-1)

    differences = np.diff(np.eye(count), axis=0)
    springs = spring * differences.T @ differences
    well = np.linalg.inv(springs + 2 * np.eye(count))
    saddle = np.linalg.inv(springs - np.eye(count)) + 2 / count  # the current has the variance +1 across the saddle
    at_well = -0.75 * np.sum(np.diag(well) ** 2) + 4.5 * np.diag(well) @ well @ np.diag(well) + 3 * np.sum(well**3)
    at_saddle = 0.75 * np.sum(np.diag(saddle) ** 2)
    assert result.correction.item() == pytest.approx(at_well + at_saddle, rel=2e-3)


def test_sharp_bend_on_the_way_leaves_the_correction_of_the_ends(solve):
    result = solve("x >= 1.5", potential="x^2/2 + 0.03*tanh((x - 0.7)/0.04)", attractor=0)
    assert result.correction.item() == pytest.approx(1 / (2 * 1.5**2), rel=0.01)


def test_kink_on_the_path_leaves_the_leading_order_without_an_error(solve):
    time = asymptotic_time(solve("x >= 0.7", drift="x - x^3 + abs(x + 0.5)/10 - 0.05"), 0.01)
    assert (time.status, time.cause) == ("unconverged", KINK_ON_PATH.name)
    assert time.tau == time.tau_leading
    assert math.isnan(time.rel_error)


def test_too_many_variables_leave_the_leading_order(solve, monkeypatch):
    monkeypatch.setattr(thresholds, "MOST_VARIABLES", 1)
    time = asymptotic_time(solve("x >= -0.5", drift=["x - x^3", "-y"]), 0.01)
    assert (time.status, time.cause) == ("unconverged", TOO_MANY_VARIABLES.name)
