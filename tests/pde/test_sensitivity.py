"""Derivatives from the adjoint against central differences of whole solves."""

import numpy as np
import pytest
import xarray as xr

from benchmarks.problems.draw import draw
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.options import PdeOptions
from ldp.pde.solve import solve_pde

ITO, STRATONOVICH = {"calculus": "ito"}, {"calculus": "stratonovich"}
PLANE = {"variables": ["x", "y"]}


def solve(keys, to, eps, parameters, names=(), rel_error=1e-3):
    system = System(**{"variables": "x"} | keys, parameters=parameters)
    return solve_pde(system, Target(system, to), eps, PdeOptions(rel_error=rel_error), sensitivities=names)


def difference(keys, to, eps, parameters, name, step, rel_error):
    changed = (parameters | {name: parameters[name] + change} for change in (step, -step))
    above, below = (solve(keys, to, eps, values, rel_error=rel_error).log10_tau for values in changed)
    return float(above - below) * np.log(10) / (2 * step)


CASES = {
    "a moving attractor, at 1e21": ({"drift": "a*x - x^3 + c", "attractor": -1}, "x >= 0.5", 0.01, {"a": 1, "c": 0}),
    "starts and a bound": (
        {"drift": "x - x^3", "attractor": -1, "start": [["s"], ["-1"], ["s^2"], ["-1"]], "bounds": {"x": ["-a", 9]}},
        "x >= w",
        0.2,
        {"s": 0.3, "a": 1.1, "w": 0.4},
    ),
    "jumps of the drift and the noise": (
        {"drift": "-x - h*sign(x - c)", "noise": "1 + heaviside(x - s)/2", "attractor": 0.1, **ITO},
        "x >= 1 or x <= -w",
        0.2,
        {"h": 0.2, "c": 0.5, "s": 0.7, "w": 0.6},
    ),
    "extinction": (
        {"drift": "x*(r - x)", "noise": "sqrt(x*(1 + g*x))", "attractor": 1, **ITO},
        "x <= 0",
        0.1,
        {"r": 1, "g": 0.5},
    ),
    "a zero of the noise that moves": (
        {"drift": "1 - 2*x", "noise": "sqrt(x*(k - x))", "attractor": 0.5, **ITO},
        "x <= 0.1",
        0.5,
        {"k": 1},
    ),
    "another stable state": (
        {**PLANE, "drift": ["a*x - x^3 - 2*x*y^2", "-y + c*x"], "attractor": [-1, 0]},
        {"attractor": [1, 0]},
        0.3,
        {"a": 1, "c": 0.2},
    ),
    "a corner, a start and bounds": (
        {**PLANE, "drift": ["-x - y", "x - y"], "attractor": 0, "start": ["s", 0.2], "bounds": {"y": ["-a", 0.9]}},
        "x >= w - y^2/3 and y <= c",
        0.15,
        {"s": 0.4, "a": 0.4, "w": 0.7, "c": 0.3},
    ),
    "a curved jump, and noise that varies": (
        {
            **PLANE,
            "drift": ["-x - sign(x + y^2 - c)/5", "-y"],
            "noise": [[1, "g*y"], [0, 1]],
            "attractor": [0.2, 0],
            **STRATONOVICH,
        },
        "x >= 0.9",
        0.2,
        {"c": 0.5, "g": 0.6},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_against_differences(name):
    keys, _, _, parameters = case = CASES[name]
    result = solve(*case, list(parameters))
    step, rel_error = (0.02, 1e-4) if "variables" in keys else (1e-3, 1e-3)
    assert list(result.sensitivity_status) == ["ok"] * len(parameters), result.sensitivity_note.values
    exact = [difference(*case, parameter, step, rel_error) for parameter in parameters]
    np.testing.assert_allclose(result.d_log_tau, exact, rtol=0.01)


@pytest.mark.parametrize(("number", "ratio"), [(14, 5), (28, 20), (15, 10), (34, 48)])
def test_random_problems_against_the_exact_time(number, ratio):
    problem = draw(number, ratios=(ratio, ratio))
    system = problem.system()
    names = list(system.parameters)
    result = solve_pde(system, Target(system, problem.to), problem.eps, sensitivities=names)
    assert (result.sensitivity_status == "ok").all()
    np.testing.assert_allclose(result.d_log_tau, [problem.exact_derivative(name) for name in names], 0.01, 1e-3)


@pytest.mark.parametrize("keys", [{"drift": "-k*x"}, {**PLANE, "drift": ["-k*x", "-y"]}])
def test_walls_that_move_apart_have_no_derivative(keys, tmp_path):
    keys = keys | {"attractor": 0, "bounds": {"x": [-2, 0.7]}}
    solve(keys, "x >= w", 0.2, {"k": 1, "w": 0.7}, ["k", "w"]).to_netcdf(tmp_path / "pde.nc")
    result = xr.load_dataset(tmp_path / "pde.nc")
    assert list(result.sensitivity_status) == ["ok", "unconverged"]


def test_asking_for_them_leaves_tau_as_it_is():
    case = CASES["a corner, a start and bounds"]
    assert solve(*case, ["w", "c"]).tau == solve(*case).tau


def test_without_a_time_there_is_no_derivative():
    result = solve({"drift": "k*x^2 - x", "attractor": 0}, "x <= -0.5", 0.1, {"k": 1}, ["k"])
    assert result.sensitivity_status.item() == "not_applicable"
    assert np.isnan(result.d_log_tau.item())
