"""The formula's derivatives, against closed forms, quadrature, the PDE's adjoint, and the formula's own differences."""

import numpy as np
import pytest

from benchmarks.problems.draw import draw
from ldp import System, Target
from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.sensitivity.exit import ROUGH_DERIVATIVE, sensitivities
from ldp.asymptotics.times import formula_times
from ldp.pde.solve import solve_pde


def derivatives(system, to, eps):
    target = Target(system, to)
    return sensitivities(system, target, find_instanton(system, target), list(system.parameters), [eps]).isel(eps=0)


def by_pde(system, to, eps):
    found = solve_pde(system, Target(system, to), eps, sensitivities=list(system.parameters))
    assert (found.sensitivity_status == "ok").all()
    return found.d_log_tau.values


def test_the_barrier_of_a_parabola_follows_the_drift_the_noise_and_the_wall():
    values = {"k": 2.0, "centre": 0.25, "size": 0.5, "wall": 1.0, "unused": 3.0}
    system = System(variables="x", parameters=values, drift="k*(centre - x)", noise="size", attractor=0)
    found = derivatives(system, "x^3 >= wall^3", 0.1)
    barrier = 2 * 0.75**2 / 0.5**2  # k (wall - centre)^2 / size^2
    expected = barrier * np.array([1 / 2, -2 / 0.75, -2 / 0.5, 2 / 0.75, 0])
    np.testing.assert_allclose(found.d_barrier.sel(parameter=list(values)), expected, rtol=1e-6)
    np.testing.assert_allclose(found.d_log_tau, by_pde(system, "x >= wall", 0.1), rtol=1e-3)
    assert (found.status == "ok").all()


def test_the_prefactor_and_the_next_term_count_where_the_barrier_stands_still():
    def maier_stein(beta):
        drift = ["x - x^3 - beta*x*y^2", "-(1 + x^2)*y"]
        return System(variables=["x", "y"], parameters={"beta": beta}, drift=drift, attractor=[-1, 0])

    found = derivatives(maier_stein(2), "basin", 0.02)
    systems = maier_stein(1.99), maier_stein(2.01)
    below, above = (formula_times(find_instanton(system, Target(system, "basin")), 0.02) for system in systems)
    assert found.d_barrier.item() == pytest.approx(0, abs=1e-9)
    assert found.d_log_tau.item() == pytest.approx((above.log_tau - below.log_tau) / 0.02, rel=2e-3)
    assert found.d_log_tau.item() != pytest.approx((above.log_leading - below.log_leading) / 0.02, rel=1e-2)


def test_channels_count_by_their_rates():
    values = {"tilt": 0.0, "left": -1.0, "right": 1.02}
    system = System(variables="x", parameters=values, drift="tilt - x - x^3", attractor=0)
    to = "x <= left or x >= right"
    np.testing.assert_allclose(derivatives(system, to, 0.05).d_log_tau, by_pde(system, to, 0.05), rtol=3e-3)


@pytest.mark.parametrize("lopsided", [0, 0.3])
def test_a_wall_that_leaves_the_saddle_counts(lopsided):
    values = {"tilt": 0.0, "wall": 0.0}
    system = System(variables="x", parameters=values, drift=f"x*(1 + x)*(1 - (1 - {lopsided})*x) + tilt", attractor=-1)
    found = derivatives(system, "x >= wall", 0.004)
    assert found.d_barrier.sel(parameter="wall") == 0
    np.testing.assert_allclose(found.d_log_tau, by_pde(system, "x >= wall", 0.004), rtol=1e-2)
    assert (found.status == "ok").all()


def test_a_drift_without_a_potential_and_with_a_curved_wall_matches_the_adjoint():
    system = System(
        variables=["x", "y"],
        parameters={"spin": 1.0, "bend": 0.3, "growth": 0.4, "far": 0.8},
        drift=["-x + spin*y - x^3", "-2*y - spin*x + x^2/2"],
        noise=["1 + growth*tanh(x)", 1],
        calculus="stratonovich",
        attractor=0,
    )
    to = "x + bend*y^2 >= far"
    found = derivatives(system, to, 0.025)
    np.testing.assert_allclose(found.d_log_tau, by_pde(system, to, 0.025), rtol=1e-2)
    assert (found.status == "ok").all()


def test_neither_the_unit_nor_the_origin_of_a_parameter_matters():
    values = {"plain": 0.0, "huge": 0.0, "tiny": 1e-15, "offset": 300.0}
    drift = "x - x^3 + x^2*(plain + 1e-9*huge + tiny + offset - 300)"
    found = derivatives(System(variables="x", parameters=values, drift=drift, attractor=-1), "x >= 0.8", 0.02)
    slopes = found.d_log_tau.sel(parameter=list(values))
    np.testing.assert_allclose(slopes / slopes[0], [1, 1e-9, 1, 1], rtol=1e-5)


def test_a_far_bump_has_no_effect_and_does_not_lose_the_path():
    drift = "-x + exp(-((x - place)/0.15)^2)/4"
    found = derivatives(System(variables="x", parameters={"place": -0.8}, drift=drift, attractor=0), "x >= 1", 0.03)
    assert found.status.item() == "ok"
    assert found.d_log_tau.item() == pytest.approx(0, abs=1e-6)


def test_a_start_that_matters_is_not_called_negligible():
    system = System(variables="x", parameters={"begin": 0.92}, drift="-x", attractor=0, start="begin")
    found = derivatives(system, "x >= 1", 0.03)
    assert abs(by_pde(system, "x >= 1", 0.03).item()) > 0.1
    assert found.cause.item() == ROUGH_DERIVATIVE.name


def test_a_derivative_is_no_better_than_its_time():
    system = System(variables="x", parameters={"k": 1.0}, drift="k*x - x^3", attractor=-1)
    found = derivatives(system, "x >= 0.8", 0.5)
    assert found.status.item() == "unconverged"
    assert found.d_barrier.item() == pytest.approx(1)  # of k^2 / 2


@pytest.mark.parametrize("number", [11, 14, 15, 20, 31, 38])
def test_random_problems_with_exact_answers(number):
    problem = draw(number, ratios=(25, 50))
    found = derivatives(problem.system(), problem.to, problem.eps)
    good = found.where(found.status == "ok", drop=True)
    assert good.sizes["parameter"] >= 0.7 * found.sizes["parameter"]
    exact = [problem.exact_derivative(name) for name in good.parameter.values]
    np.testing.assert_allclose(good.d_log_tau, exact, rtol=1e-2, atol=1e-3)
