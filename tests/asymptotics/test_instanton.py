"""Barriers and prefactors against closed forms, quadrature and independent computations."""

import math

import numpy as np
import pytest
import xarray as xr

from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.prefactor import integrand, log_ratio, prefactor, wall_hessian
from ldp.model.system import System
from ldp.model.targets import Target

KRAMERS = math.pi * math.sqrt(2)
"""The transition prefactor of x' = x - x^3."""
PAPER = ["x - x^3 - 1.5*x*y", "3*(x^4 - x^2) - y/2"]
GRAZING = ["x - x^3 - x*y^2/2", "-0.4*(1 + x^2)*y + x*(1 - x^2)"]


def maier_stein(beta):
    return [f"x - x^3 - {beta}*x*y^2", "-(1 + x^2)*y"]


def solve(to, variables=("x", "y"), attractor=(-1, 0), **keys):
    system = System(variables=variables, attractor=attractor, **keys)
    return find_instanton(system, Target(system, to))


def check(result, barrier, factor, regime, paths=1):
    assert (result.status.item(), result.regime.item(), result.paths.item()) == ("ok", regime, paths)
    assert result.eps_power == (0.5 if regime == "boundary" else 0)
    assert result.barrier.item() == pytest.approx(barrier, rel=1e-6)
    assert result.prefactor.item() == pytest.approx(factor, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "exit_name", "expected"),
    [
        ("allee_ito", "collapse", (1.7877737, 0.8850435, "transition")),
        ("allee_stratonovich", "collapse", (1.7877737, 1.813799, "transition")),
        ("chain_32", "flip", (16, 0.2360583, "separatrix")),
        ("disc", "oval", (1, 0.767495, "boundary", 2)),
        ("double_well", "right", (1, 1.110721, "transition")),
        ("duffing", "across", (0.25, 7.188736, "transition")),
        ("five_d", "A", (0.5625, 1.181636, "boundary")),
        ("five_d", "B", (1, 0.6001362, "separatrix")),
        ("grazing", "out", (0.40453773, 1.959617, "separatrix")),
        ("kinked", "out", (0.51923187, 2.768006, "separatrix")),
        ("maier_stein_3", "out", (0.5, 0.5815485, "separatrix")),
        ("maier_stein_10", "out", (0.3400414, 0.6173651, "separatrix", 2)),
        ("paper", "A", (0.28125, 2.222089, "boundary")),
        ("paper", "B", (0.5, 1.094403, "separatrix")),
        ("paper_eq10", "A", (0.28125, 2.05967, "boundary")),
        ("paper_eq10", "B", (0.5, 0.7718569, "separatrix")),
        ("warped", "A", (0.28125, 2.222089, "boundary")),
        ("warped", "B", (0.5, 1.094403, "separatrix")),
        ("washboard", "slip", (1.984317, 6.283264, "transition")),
    ],
)
def test_known_systems(known, name, exit_name, expected):
    system, targets = known(name)
    check(find_instanton(system, targets[exit_name]), *expected)


@pytest.mark.parametrize("friction", [0.3, 2 * math.sqrt(2), 10])
def test_kramers_formula_from_weak_through_critical_to_strong_damping(friction):
    result = solve("x >= 0.7", drift=["y", f"x - x^3 - {friction}*y"], noise=[0, f"sqrt({2 * friction})"])
    check(result, 0.25, KRAMERS / (math.hypot(friction / 2, 1) - friction / 2), "transition")
    assert result.sizes["channel"] == 1


@pytest.mark.parametrize("stiffness", [1e3, 1e5])
def test_stiff_curved_valley(stiffness):
    potential = f"(x^2 - 1)^2/4 + {stiffness}*(y - x^2)^2/2"
    check(solve({"attractor": [1, 1]}, attractor=[-1, 1], potential=potential), 0.5, KRAMERS, "transition")


def test_variable_that_no_noise_reaches_at_the_attractor():
    check(solve("x >= 0.5", drift=["x - x^3", "-y + (x + 1)^2"], noise=[1, 0]), 0.5, KRAMERS, "transition")


def test_variable_that_drives_the_other_but_is_never_excited():
    check(solve("x >= 0.5", drift=["x - x^3 + y", "-y"], noise=[1, 0]), 0.5, KRAMERS, "transition")


def test_drift_that_blows_up_beyond_the_saddle():
    check(solve("x >= 10", "x", -1, drift="x^2 - 1"), 8 / 3, math.pi, "transition")


def test_noise_that_is_undefined_beyond_the_target():
    result = solve("N <= 0", "N", 3, drift="N*(N - 1)*(3 - N)", noise="sqrt(N^2/4 + N)", calculus="ito")
    check(result, 1.7877737, 0.8850435, "transition")


def test_barrier_of_1e_minus_10_next_to_a_fold():
    well, saddle, _ = np.sort(np.roots([-1, 0, 1, 0.3849]).real)
    barrier = (saddle - well) ** 3 * -(saddle + well) / 2
    factor = 2 * math.pi / math.sqrt((3 * well**2 - 1) * (1 - 3 * saddle**2))
    check(solve("x >= 0.5", "x", -1, drift="x - x^3 + 0.3849"), barrier, factor, "transition")


@pytest.mark.parametrize(
    ("to", "paths"), [("x >= 1 and y >= -1", 1), ("max(abs(x), abs(y)) >= 1", 4), ("x <= -1 or y >= 1", 2)]
)
def test_sets_of_several_walls(to, paths):
    result = solve(to, attractor=0, drift=["-x - y", "x - y"])
    check(result, 1, math.sqrt(math.pi) / paths, "boundary", paths)


def test_wall_just_past_the_separatrix_doubles_the_time():
    check(solve("x >= 0.01", drift=PAPER), 0.5, 2 * 1.094403, "transition")
    check(solve("x >= 0.5", drift=GRAZING), 0.40453773, 2 * 1.959617, "transition")


def test_wall_just_short_of_the_separatrix_is_a_boundary():
    result = solve("x >= -0.01", drift=["x - x^3", "-y"])
    check(result, (1 - 1e-4) ** 2 / 2, math.sqrt(math.pi / 2) / (0.01 - 1e-6), "boundary")


def test_bound_that_blocks_one_of_two_mirror_paths():
    result = solve("x >= 0", drift=maier_stein(10), bounds={"y": [-0.1, 5]})
    check(result, 0.3400414, 2 * 0.6173651, "separatrix")
    assert result.gap_cause == "touches_bound"


def test_bound_that_hides_the_lower_saddle():
    result = solve("basin", "x", 0, potential="-cos(x) + x/10", bounds={"x": [-1, "inf"]})
    root = math.sqrt(0.99)
    check(result, 4 * root + (math.pi + 2 * math.asin(0.1)) / 5, math.pi / root, "separatrix")


def test_prefactor_follows_landau_theory_through_the_split():
    """The curvature is twice as large past a pitchfork, and two paths share the rate."""
    before, after = (solve("x >= 0", drift=maier_stein(beta)) for beta in (3.998, 4.002))
    assert (before.paths, after.paths) == (1, 2)
    assert after.prefactor / before.prefactor == pytest.approx(math.sqrt(2) / 2, rel=2e-3)


def test_four_mirror_paths():
    drift = ["x - x^3 - 10*x*(y^2 + z^2)", "-(1 + x^2 + 30*z^2)*y", "-(1 + x^2 + 30*y^2)*z"]
    result = solve("x >= 0", ["x", "y", "z"], [-1, 0, 0], drift=drift)
    assert (result.status.item(), result.paths.item()) == ("ok", 4)
    assert result.barrier.item() == pytest.approx(0.3400414, rel=1e-6)


def test_chain_flips_from_either_end_as_eyring_and_kramers_say():
    links = " + ".join(f"(x{i} - x{i + 1})^2/2" for i in range(1, 6))
    wells = " + ".join(f"(x{i}^2 - 1)^2/4" for i in range(1, 7))
    system = System(variables=6, potential=f"{links} + {wells}", attractor=-1)
    result = find_instanton(system, Target(system, "basin"))
    saddle = result.exit_point.values[0]
    rates, at_rest = (np.linalg.eigvalsh(system.jacobian(x)) for x in (saddle, system.attractor))
    barrier = np.sum(np.diff(saddle) ** 2) + np.sum((saddle**2 - 1) ** 2) / 2
    check(result, barrier, math.pi / rates[-1] * math.sqrt(abs(np.prod(rates / at_rest))) / 2, "separatrix", 2)
    assert np.isfinite(result.channel_prefactor).all()


@pytest.mark.parametrize(
    ("to", "width"), [("x >= 0.5", 3e-4), ("x >= -0.4", 1e-5), ("x >= -0.4", 5e-5), ("x >= -0.2", 1e-4)]
)
def test_kinks_are_the_limit_of_smooth_bends(to, width):
    """The smooth limit needs a bend much narrower than its distance from the exit point."""

    def drift(size):
        return [f"x - x^3 + {size('y + x + 0.5')}/2 - 0.25", f"-y + (x + 0.7 + {size('x + 0.7')})/2"]

    kinked = solve(to, drift=drift(lambda u: f"abs({u})"))
    smooth = solve(to, drift=drift(lambda u: f"sqrt(({u})^2 + {width}^2)"))
    assert kinked.status == smooth.status == "ok"
    assert kinked.barrier.item() == pytest.approx(smooth.barrier.item(), rel=1e-5)
    assert kinked.prefactor.item() == pytest.approx(smooth.prefactor.item(), rel=1e-4)


def test_path_arrays_match_the_exact_quasipotential_and_the_printed_formula(known):
    system, targets = known("paper")
    result = find_instanton(system, targets["A"]).isel(channel=0)
    x, p, hessian = result.path.values, result.momentum.values, result.path_hessian.values
    slope = system.derivative(system.exact_quasipotential)
    assert result.path_action.values == pytest.approx(system.function(system.exact_quasipotential)(x), abs=1e-3)
    assert p == pytest.approx(system.function(slope)(x), abs=1e-3)
    assert hessian == pytest.approx(system.function(system.derivative(slope))(x), abs=0.1)

    integral = np.trapezoid(integrand(system)(x, p, hessian), result.path_time.values)
    across = wall_hessian(hessian[-1], p[-1], np.array([1.0, 0]), np.zeros((2, 2)))
    ratio = log_ratio(across, np.linalg.inv(system.covariance), integral)
    assert prefactor("boundary", ratio, -system.drift(x[-1])[0]) == pytest.approx(2.222089, rel=1e-2)


def test_descent_reaches_the_target_and_fixed_points_are_listed(known):
    system, targets = known("double_well")
    result = find_instanton(system, targets["right"])
    assert result.descent.values[0, [0, -1], 0] == pytest.approx([0, 0.5], abs=0.02)
    assert sorted(zip(result.fixed_points.values[:, 0].round(9), result.unstable_directions.values, strict=True)) == [
        (-1, 0),
        (0, 1),
        (1, 0),
    ]


@pytest.mark.parametrize("drift", [PAPER, ["-x - 1", "-y"]])
def test_result_repeats_and_survives_netcdf_with_or_without_channels(drift, tmp_path):
    result = solve("basin", drift=drift)
    result.to_netcdf(tmp_path / "result.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "result.nc"), solve("basin", drift=drift))
