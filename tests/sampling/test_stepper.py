import numpy as np
import pytest
from scipy import stats

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.blocks import stream_key
from ldp.sampling.stepper import advance, make_stepper

PLANE = System(variables=["x", "y"], drift=["-x", "-y"], attractor=0)
# So weak a drift leaves Brownian motion, whose crossings are known exactly.
FREE = System(variables=["x", "y"], drift=["-1e-6*x", "-1e-6*y"], attractor=0)


def run(system, to, eps, dt, walkers, steps=10**7, chains=1, recycle=False, scheme="heun"):
    target = Target(system, to) if isinstance(to, str) else to
    x = np.tile(system.starts[0], (chains, walkers, 1))
    return x, *advance(make_stepper(system, target, eps, dt, scheme), x, steps, stream_key(0), recycle)


def agrees(sample, truth, bias=0.0):
    return abs(np.mean(sample) - truth) < 4 * stats.sem(sample) + bias * truth


@pytest.mark.parametrize("to", ["x >= 1", "x >= 1 and x <= 1.0001", "x >= 1 or 2*x >= 2.0001"])
def test_crossings_between_steps_are_exact_for_brownian_motion(to):
    _, exits, _, _ = run(FREE, to, 1.0, 0.5, 100_000, steps=2, chains=2)
    assert all(agrees(chain, 2 * stats.norm.sf(1)) for chain in exits)


def test_either_of_two_walls_may_be_crossed_in_one_step():
    _, exits, _, _ = run(FREE, "x >= 1 or y >= 1", 1.0, 1.0, 50_000, steps=1)
    assert agrees(exits[0], 1 - (1 - 2 * stats.norm.sf(1)) ** 2)


def test_a_corner_is_entered_only_when_both_walls_are_passed_at_once():
    _, _, times, _ = run(PLANE, "x >= 0.5 and y >= 0.5", 0.25, 0.05, 40_000)
    assert agrees(times[0], 21.01)  # from the backward equation


def test_a_curved_wall_costs_no_order():
    _, _, times, _ = run(PLANE, "x^2 + y^2 >= 1", 0.25, 0.05, 400_000)
    assert agrees(times[0], 8.83368, bias=1e-3)


def test_plain_euler_misses_crossings(known):
    system, targets = known("paper")
    _, _, times, _ = run(system, targets["A"], 0.08, 0.01, 20_000, scheme="euler")
    assert agrees(times[0], 1.07 * 18.78724, bias=0.01)


def test_a_shadow_has_the_law_of_the_double_step_and_follows_its_walker(known):
    system, targets = known("paper")
    _, _, (fine, shadow), _ = run(system, targets["A"], 0.1, 0.06, 100_000, chains=2)
    _, _, (coarse,), _ = run(system, targets["A"], 0.1, 0.12, 100_000)
    assert agrees(shadow - coarse, 0)
    assert not agrees(fine - coarse, 0)
    assert np.corrcoef(fine, shadow)[0, 1] > 0.7


def test_recycled_walkers_give_the_flux_of_the_hill_relation():
    dt, steps = 0.05, 100_000
    _, exits, times, _ = run(PLANE, "x^2 + y^2 >= 1", 0.25, dt, 200, steps, recycle=True)
    assert agrees(exits[0] / (steps * dt), 1 / (8.83368 + dt / 2), bias=1e-3)
    assert agrees(times[0], 8.83368)


@pytest.mark.parametrize("walkers", [0, 1, 65])
def test_every_walker_takes_exactly_its_steps(walkers):
    x, exits, times, lost = run(System(variables="x", drift="-x", attractor=0, start=1), None, 0.0, 0.1, walkers, 6, 2)
    np.testing.assert_allclose(x[..., 0], np.outer([(1 - 0.1 + 0.005) ** 6, (1 - 0.2 + 0.02) ** 3], np.ones(walkers)))
    assert not exits.any() and not lost.any() and np.isinf(times).all()


def test_bounds_reflect_along_the_conormal():
    """With no flux through the bound, a reversible system keeps its Gaussian density, cut off there."""
    keys = {"noise": [[1, 0], [0.8, 0.6]], "bounds": {"x": [-0.2, "inf"]}}
    x, *_ = run(System(variables=["x", "y"], drift=["-x", "-y"], attractor=0, **keys), None, 2.0, 0.02, 50_000, 400)
    mean = stats.truncnorm(-0.2, np.inf).mean()
    assert x[0, :, 0].min() >= -0.2
    assert agrees(x[0, :, 0], mean) and agrees(x[0, :, 1], 0.8 * mean)


def test_a_walker_outside_the_domain_is_lost_there_and_is_no_exit():
    x, exits, times, lost = run(System(variables="x", drift="1 - sqrt(x)", attractor=1), "x >= 3", 0.5, 0.01, 500)
    assert lost.any() and (exits + lost == 1).all() and np.isfinite(times).all()
    assert (x[lost] < 0).all()


def test_noise_with_prescribed_totals_ends_there_and_is_still_brownian():
    totals = np.random.default_rng(0).normal(0, np.sqrt(8), (2, 64_000))

    def moved(target):
        x = np.zeros((1, 63_990, 2))
        stepper = make_stepper(FREE, target, 1.0, 1 / 8)._replace(totals=totals.copy())
        return x[0], advance(stepper, x, 8, stream_key(0), True)[0][0]

    np.testing.assert_allclose(moved(None)[0], totals.T[:63_990] / np.sqrt(8), atol=1e-5)
    assert agrees(moved(Target(FREE, "x >= 1"))[1] > 0, 2 * stats.norm.sf(1))
