import numpy as np
import pytest
import torch
import xarray as xr

from ldp.model.system import System
from ldp.quasipotential.assessment import assess
from ldp.quasipotential.collocation import choose_box, collocation_set
from ldp.quasipotential.options import GaussNewtonOptions
from ldp.quasipotential.training import train

WELL = {"variables": "x", "potential": "(x^2 - 1)^2", "attractor": -1, "box": [[-1.5, 0]]}


def learn(system, n_points=1000, seed=0, **options):
    box = choose_box(system, []) if system.box is None else system.box
    return train(system, collocation_set(system, box, n_points, seed), GaussNewtonOptions(**options), seed)


@pytest.mark.parametrize(
    ("name", "n_points", "seed", "e_v", "e_l"),
    [
        ("paper", 100, 0, 1e-8, 1e-8),
        ("paper", 1000, 1, 1e-10, 1e-9),
        ("paper", 1000, 2, 1e-10, 1e-9),
        ("paper", 10_000, 3, 1e-10, 1e-9),
        ("five_d", 1000, 0, 1e-8, 1e-8),
        ("duffing", 500, 0, 1e-8, 1e-8),
    ],
)
def test_accuracy(known, name, n_points, seed, e_v, e_l):
    system, _ = known(name)
    network = learn(system, n_points, seed)
    errors = assess(system, network)
    assert network["status"] == "ok"
    assert errors["e_V"] <= e_v
    assert errors["e_l"] <= e_l
    assert errors["residual"] < 1e-4


def test_units_do_not_matter():
    """The paper's system with its variables, time and V each rescaled."""
    system = System(
        variables=["X", "Y"],
        definitions={"x": "X/1000", "y": "10*Y"},
        drift=["50*1000*(x - x^3 - 1.5*x*y)", "50/10*(3*(x^4 - x^2) - y/2)"],
        noise=[1000, 0.1],
        attractor=[-1000, 0],
        box=[[-1500, 0], [-0.08, 0.08]],
        exact_quasipotential="50*((x^2 - 1)^2/2 + y^2/2)",
    )
    assert assess(system, learn(system, 500))["e_V"] < 1e-10


def test_weights_depend_on_neither_threads_nor_the_exact_answer():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        first = learn(System(**WELL), steps=30)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
    second = learn(System(**WELL, exact_quasipotential="x^2"), steps=30)
    np.testing.assert_array_equal(first["weights"], second["weights"])


def test_errors_are_squared_ratios_and_survive_netcdf(tmp_path):
    learn(System(**WELL), 200).to_netcdf(tmp_path / "network.nc")
    network = xr.load_dataset(tmp_path / "network.nc")
    right = assess(System(**WELL, exact_quasipotential="2*(x^2 - 1)^2 + 7"), network)
    assert right["e_V"] < 1e-10
    assert right["e_l"] < 1e-10
    assert assess(System(**WELL, exact_quasipotential="4*(x^2 - 1)^2"), network)["e_V"] == pytest.approx(0.25, 1e-4)
    unknown = assess(System(**WELL), network)
    assert np.isnan(unknown["e_V"])
    assert unknown["residual"] == right["residual"]
    unknown.to_netcdf(tmp_path / "errors.nc")


def test_a_crease_is_reported():
    drift = ["x - x^3 - 10*x*y^2", "-(1 + x^2)*y"]
    system = System(variables=["x", "y"], drift=drift, attractor=[-1, 0], box=[[-1.3, 0], [-0.5, 0.5]])
    network = learn(system, steps=100)
    assert network["status"] == "unconverged"
    assert network["cause"] == "stalled_training"


@pytest.mark.parametrize(
    ("keys", "status", "cause"),
    [
        ({"variables": 2, "drift": ["-x1", "-x2"], "noise": [1, 0]}, "not_applicable", "noiseless_direction"),
        ({"variables": 30, "drift": lambda x, _: [-v for v in x]}, "skipped", "narrow_network"),
        ({"variables": 1, "drift": "-x1*sqrt(1 - x1^2)", "box": [[-1e9, 1e9]]}, "not_applicable", "undefined_box"),
    ],
)
def test_hopeless_cases_give_a_status(keys, status, cause):
    system = System(**keys, attractor=0)
    network = learn(system, 100)
    assert network["status"] == status
    assert network["cause"] == cause
    assert np.isnan(assess(system, network)["residual"])


@pytest.mark.parametrize("n_points", [1, 3])
def test_too_few_points_show_in_the_held_out_residual(known, n_points):
    system, _ = known("paper")
    assert assess(system, learn(system, n_points, steps=30))["residual"] > 1e-3
