import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import xarray as xr

from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.learned.exit import learned_exit
from ldp.asymptotics.learned.options import LearnedOptions
from ldp.asymptotics.times import asymptotic_time
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.quasipotential.collocation import choose_box, collocation_set
from ldp.quasipotential.options import GaussNewtonOptions, PaperOptions
from ldp.quasipotential.training import train


@pytest.fixture(scope="module")
def solve(known):
    instanton = cache(lambda name, way: find_instanton(known(name)[0], known(name)[1][way]))

    @cache
    def network(name, way, recipe, box):
        system, _ = known(name)
        guides = [instanton(name, way)] if way else []
        box = box or (choose_box(system, guides) if guides else system.box)
        return train(system, collocation_set(system, box, 1000, 0, guides), recipe, 0)

    def run(name, way, recipe=None, box=None, **cuts):
        system, targets = known(name)
        trained = network(name, system.box is None and not box and way, recipe or GaussNewtonOptions(), box)
        return learned_exit(system, targets[way], trained, instanton(name, way), LearnedOptions(**cuts))

    return run


@pytest.mark.parametrize(
    ("name", "way", "regime", "paths", "barrier", "prefactor", "tolerance"),
    [
        ("paper", "A", "boundary", 1, 0.28125, 2.2220889, 1e-3),
        ("paper", "B", "separatrix", 1, 0.5, 1.094403, 1e-3),
        ("double_well", "right", "transition", 1, 1, 1.1107207, 1e-3),
        ("allee_stratonovich", "collapse", "transition", 1, 1.7877737, 1.813799, 1e-3),
        ("duffing", "across", "transition", 1, 0.25, 7.188736, 1e-3),
        ("warped", "A", "boundary", 1, 0.28125, 2.2220889, 1e-3),
        ("disc", "oval", "boundary", 2, 1, 0.767495, 1e-3),
        ("maier_stein_3", "out", "separatrix", 1, 0.5, 0.58154854, 1e-3),
        # Two paths, with a crease between them. The values are those that `refined` converges to.
        ("maier_stein_10", "out", "separatrix", 2, 0.3400414, 0.6173646, 5e-3),
    ],
)
def test_known_exits(solve, name, way, regime, paths, barrier, prefactor, tolerance):
    result = solve(name, way)
    assert (result["status"], result["regime"], result["paths"]) == ("ok", regime, paths)
    assert result["barrier"] == pytest.approx(barrier, rel=tolerance / 10)
    assert result["prefactor"] == pytest.approx(prefactor, rel=tolerance)


def test_path_and_integral(solve, tmp_path):
    solve("paper", "B").to_netcdf(tmp_path / "learned.nc")
    result = xr.load_dataset(tmp_path / "learned.nc")
    x1, x2 = result["path"].values[0].T
    np.testing.assert_allclose([x1[0], x2[0], x1[-1], x2[-1]], [-1, 0, 0, 0], atol=1e-4)
    np.testing.assert_allclose(result["path_action"][0], (x1**2 - 1) ** 2 / 2 + x2**2 / 2, atol=1e-5)
    assert np.pi * np.sqrt(2 / 4) * np.exp(result["integral"]) == pytest.approx(1.094403, rel=1e-3)


def test_the_papers_cut_at_the_saddle_costs_under_one_per_cent(solve):
    ratio = solve("paper", "B", delta1=0.05)["prefactor"] / solve("paper", "B")["prefactor"]
    assert abs(ratio - 1) == pytest.approx(0.008, abs=0.001)
    far = solve("paper", "B", delta2=0.5)
    assert far["status"] == "unconverged"
    assert far["cause"] == "cut_offs"


def test_unequal_channels_add(solve):
    result = solve("washboard", "slip")
    assert result["status"] == "ok"
    rates = [np.exp(-barrier / 0.1) / 6.283264 for barrier in (1.984317, 1.984317 + 0.01 * np.pi)]
    assert asymptotic_time(result, 0.1)["tau_leading"] == pytest.approx(1 / sum(rates), rel=1e-3)


@pytest.mark.parametrize(
    ("name", "way", "keys", "cause"),
    [
        ("paper", "A", {"recipe": PaperOptions(epochs=50)}, "rough_recipe"),
        ("paper", "B", {"recipe": GaussNewtonOptions(steps=5)}, "stalled_training"),
        ("paper", "B", {"box": ((-1.1, -0.9), (-0.1, 0.1))}, "small_box"),
    ],
)
def test_a_poor_network_is_never_ok(solve, name, way, keys, cause):
    result = solve(name, way, **keys)
    assert result["status"] == "unconverged"
    assert result["cause"] == cause


def test_without_a_formula_the_known_barrier_remains(solve):
    result = solve("disc", "round")
    assert result["status"] == "not_applicable"
    assert result["barrier"] == pytest.approx(1, rel=1e-4)
    assert np.isnan(result["prefactor"])
    assert np.isnan(solve("three_wells", "far")["barrier"])


def test_stored_networks_need_no_torch():
    modules = "ldp.asymptotics.learned.exit, ldp.asymptotics.learned.density, ldp.quasipotential.assessment"
    modules += ", ldp.quasipotential.evaluation, ldp.quasipotential.cost"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    "drift",
    [
        ["x - x^3 - x*y^2/2", "-0.4*(1 + x^2)*y + x*(1 - x^2)"],
        ["(x - x^3 - y)/0.05", "x - 3*y"],
        ["x - x^3 - max(x + 2*y + 1/2, 0)/10", "-y - max(x + 2*y + 1/2, 0)/5"],
    ],
    ids=["grazing", "neuron", "kinked"],
)
def test_a_path_along_the_separatrix_or_across_a_kink(drift):
    system = System(variables=["x", "y"], drift=drift, attractor=[-1, 0])
    target = Target(system, "basin")
    instanton = find_instanton(system, target)
    points = collocation_set(system, choose_box(system, [instanton]), 1000, 0, [instanton])
    result = learned_exit(system, target, train(system, points, GaussNewtonOptions(), 0), instanton)
    assert result["status"] == "ok"
    assert result["barrier"] == pytest.approx(float(instanton["barrier"]), rel=1e-4)


def test_the_numbers_are_the_networks_own(known):
    """Spoiling the weights spoils them, and spoiling the instanton's values changes only the status."""
    system, targets = known("maier_stein_3")
    instanton = find_instanton(system, targets["out"])
    points = collocation_set(system, choose_box(system, [instanton]), 1000, 0, [instanton])
    network = train(system, points, GaussNewtonOptions(), 0)
    right = learned_exit(system, targets["out"], network, instanton)
    twist = np.array([[0, 0.3], [0.3, 0]])
    spoilt = network.assign({name: network[name] + twist for name in ("quadratic", "tube_quadratic")})
    wrong = learned_exit(system, targets["out"], spoilt, instanton)
    assert wrong["cause"] == "rough_fit"
    assert wrong["prefactor"] != pytest.approx(float(right["prefactor"]), rel=0.01)
    misled = instanton.assign({name: 1.1 * instanton[name] for name in ("channel_action", "channel_prefactor")})
    same = learned_exit(system, targets["out"], network, misled)
    assert same["status"] == "unconverged"
    assert same["prefactor"] == pytest.approx(float(right["prefactor"]), rel=1e-6)
    assert same["barrier"] == pytest.approx(float(right["barrier"]), rel=1e-6)


def test_a_given_width_trains_on_the_residual_in_tubes(solve):
    result = solve("allee_stratonovich", "collapse", GaussNewtonOptions(width=12))
    assert result["status"] == "ok"
    assert result["prefactor"] == pytest.approx(1.813799, rel=1e-3)
