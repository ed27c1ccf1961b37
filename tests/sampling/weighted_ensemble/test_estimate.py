"""Exact times are by quadrature in one dimension, and from the backward equation in two."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
import xarray as xr

from ldp.asymptotics.instanton import find_instanton
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.weighted_ensemble.estimate import estimate, precompute
from ldp.sampling.weighted_ensemble.options import WeightedEnsembleOptions as Options
from tests.quadrature import exit_time


@pytest.fixture(scope="module")
def case(known):
    @cache
    def build(name, to):
        system, targets = known(name)
        return system, targets[to], find_instanton(system, targets[to])

    return build


def assert_right(result, exact, rel_error=0.02):
    assert result.status == "ok", result.note.item()
    assert result.rel_error <= rel_error and result.replicas >= 32
    assert abs(result.time_step_bias) <= result.rel_error
    assert abs(result.tau / exact - 1) < 4 * result.rel_error


def quadrature(system, eps, low, start, end):
    """The mean time from `start` up to `end` in one dimension, with unit noise and a reflecting wall at `low`."""
    return exit_time(lambda x: system.drift(x[..., None])[..., 0], eps, low, start, end)


@pytest.mark.parametrize(
    ("name", "to", "eps", "exact"),
    [
        ("double_well", "right", 0.02, 5.80302e21),
        ("paper", "A", 0.1, 9.94617),
        ("paper", "B", 0.025, 5.4485e8),
        ("allee_stratonovich", "collapse", 0.1, 1.07863e8),
        ("duffing", "across", 0.0625, 424.0),
    ],
)
def test_the_default_needs_no_settings(case, name, to, eps, exact):
    system, target, guide = case(name, to)
    assert_right(estimate(system, target, eps, guide=guide), exact)


def test_no_guide_is_needed(case):
    assert_right(estimate(*case("paper", "B")[:2], 0.05), 25479)


def test_a_guide_that_points_the_wrong_way_does_no_harm(case):
    system, target, guide = case("paper", "B")
    turn = np.array([[0, 1], [-1, 0]])
    path = guide.path.copy(data=system.attractor + (guide.path.values - system.attractor) @ turn)
    turned = guide.assign(path=path, momentum=guide.momentum.copy(data=guide.momentum.values @ turn))
    assert_right(estimate(system, target, 0.05, guide=turned), 25479)


@pytest.mark.parametrize("channels", [[0, 1], [1], []])
def test_both_channels_count_whichever_the_guide_knows(case, channels):
    system, target, guide = case("washboard", "slip")
    assert_right(estimate(system, target, 0.1, guide=guide.isel(channel=channels)), 1.54627e9)


def test_a_further_well_on_the_way_is_found_and_counted(known):
    """Weight takes 1e4 time units to pass through the middle well, and a replica runs for about 20."""
    system, targets = known("three_wells")
    result = estimate(system, targets["far"], 0.03)
    assert_right(result, 5.85731e6)
    assert result.sizes["well"] == 2 and result.time[-1] < 100
    assert (result.density * np.diff(result.position)[0]).sum() == pytest.approx(1, abs=1e-3)


def test_a_deep_well_counts_though_hardly_a_path_enters_it():
    system = System(variables="x", drift="-x*(1 - 2*x)*(x + 1)*(x + 1.9)", attractor=0)
    result = estimate(system, Target(system, "x >= 0.8"), 0.05, Options(rel_error=0.04))
    assert_right(result, quadrature(system, 0.05, -2.5, 0, 0.8), 0.04)


def test_a_narrow_well_that_is_seldom_entered_rules_the_mean():
    line = "x^2/2 - 4*exp(-((x + 2)/0.4)^2)"
    system = System(variables=["x", "y", "z"], potential=f"{line} + y^2/2 + z^2/2", attractor=0)
    result = estimate(system, Target(system, "x >= 0.5"), 0.25, Options(rel_error=0.06))
    assert_right(result, quadrature(System(variables="x", potential=line, attractor=0), 0.25, -4, 0, 0.5), 0.06)
    assert result.wells[1, 0] == pytest.approx(-2, abs=0.1) and result.well_share[1] > 0.99


@pytest.mark.parametrize("eps", [0.01, 0.007])
def test_a_well_too_deep_for_the_budget_or_for_any_weight_is_named(eps):
    system = System(variables="x", potential="x^2/2 + 5*x^3/12 + x^4/16", attractor=0)
    result = estimate(system, Target(system, "x >= 0.1"), eps)
    assert result.cause == "side_well" and result.cause_point.item() == pytest.approx(-4)


def test_a_plateau_is_no_well_and_lengthens_the_transient():
    system = System(variables="x", drift="-x*exp(-x^2)", attractor=0, bounds={"x": [-1, ".inf"]})
    result = estimate(system, Target(system, "x >= 4"), 0.1)
    assert_right(result, quadrature(system, 0.1, -1, 0, 4))
    assert result.sizes["well"] == 1 and result.transient > 10


def test_paths_start_again_from_start():
    system = System(variables="x", drift="x - x^3", attractor=-1, start=[-0.1, 0.1])
    exact = np.mean([quadrature(system, 0.05, -2, start, 0.5) for start in (-0.1, 0.1)])
    assert_right(estimate(system, Target(system, "x >= 0.5"), 0.05), exact)


@pytest.mark.parametrize(
    ("start", "wall", "eps"),
    [
        pytest.param(0.7, 0.9, 0.025, id="a rare fall back rules the mean"),
        pytest.param(-0.004, 0.0, 0.05, id="most paths leave at once"),
    ],
)
def test_a_start_far_from_the_attractor(start, wall, eps):
    system = System(variables="x", drift="x - x^3", attractor=-1, start=start)
    result = estimate(system, Target(system, f"x >= {wall}"), eps, Options(rel_error=0.04))
    assert_right(result, quadrature(system, eps, -2, start, wall), 0.04)
    assert result.wells.item() == -1 and result.well_share > 0.99


def test_an_attractor_that_paths_do_not_come_to_is_left_out():
    system = System(variables="x", drift="x - x^3 + 0.3", attractor=-0.8, start=0.7)
    result = estimate(system, Target(system, "x >= 1"), 0.01)
    assert_right(result, quadrature(system, 0.01, -1.5, 0.7, 1))
    assert result.sizes["well"] == 0 and result.other_wells.item() == system.attractor.item()


def test_two_errors_cover_the_truth(case):
    system, target, guide = case("double_well", "right")
    results = [estimate(system, target, 0.1, Options(rel_error=0.04), guide=guide, seed=seed) for seed in range(40)]
    scores = np.array([(result.tau - 25473.9) / (result.tau * result.rel_error) for result in results])
    assert np.sum(np.abs(scores) < 2) >= 34
    assert abs(scores.mean()) < 0.55 and 0.7 < scores.std() < 1.4


def test_threads_shards_and_resuming_change_no_bit(case):
    system, target, guide = case("paper", "B")
    whole, pilot, merged = {}, {}, {}
    expected = estimate(system, target, 0.05, guide=guide, seed=7, store=whole)
    precompute(system, target, 0.05, guide=guide, seed=7, store=pilot, shard=None, shards=3)
    for shard in range(3):
        precompute(system, target, 0.05, guide=guide, seed=7, store=(mine := dict(pilot)), shard=shard, shards=3)
        assert len(mine) > len(pilot) and mine.keys() & merged.keys() <= pilot.keys()
        merged |= mine
    assert not any(name.startswith("main") for name in pilot)
    for store in (merged, dict(list(whole.items())[:-4]), {}):
        xr.testing.assert_identical(
            estimate(system, target, 0.05, guide=guide, seed=7, threads=2, store=store), expected
        )
    assert estimate(system, target, 0.05, guide=guide, seed=8).tau != expected.tau


def test_the_result_survives_netcdf(case, tmp_path):
    result = estimate(*case("double_well", "right")[:2], 0.2, Options(observables={"x": "x"}))
    result.to_netcdf(tmp_path / "result.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "result.nc"), result)
    assert all("long_name" in variable.attrs for variable in result.variables.values())


def test_memory_does_not_grow_with_the_length_of_a_run(case):
    peaks = []
    for duration in (8, 8, 160):
        tracemalloc.start()
        estimate(*case("double_well", "right")[:2], 0.2, Options(duration=duration, walkers=128, rel_error=0.05))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_the_budget_is_kept(case):
    system, target, guide = case("double_well", "right")
    skipped = estimate(system, target, 0.02, Options(budget=10**6), guide=guide)
    assert skipped.cause == "over_budget" and np.isnan(skipped.tau)
    rough = estimate(system, target, 0.1, Options(budget=3 * 10**7, rel_error=0.002), guide=guide)
    assert rough.cause == "imprecise" and rough.steps <= 3 * 10**7
    assert abs(rough.tau / 25473.9 - 1) < 4 * rough.rel_error
    assert estimate(system, target, 0.001, guide=guide).cause == "underflow"


def test_the_basins_edge_is_no_target(case):
    system = case("double_well", "right")[0]
    assert estimate(system, Target(system, "basin"), 0.1).cause == "no_walls"


def test_a_target_that_the_noise_cannot_reach_gives_no_time():
    system = System(variables=["x", "y"], drift=["-x", "-y"], noise=[1, 0], attractor=0)
    result = estimate(system, Target(system, "y >= 1"), 0.1)
    assert result.cause == "no_way_found"
