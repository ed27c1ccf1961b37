import math
import re

import numpy as np
import pytest

from ldp.asymptotics.causes import CORNER
from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.result import Channel, exit_dataset, with_error_of
from ldp.asymptotics.second_order.expansion import (
    HIGHER_TERMS,
    LEADING_ORDER,
    LEVELS,
    NO_NEXT_TERM,
    OMITTED_CHANNEL,
    Effect,
    Expansion,
)
from ldp.asymptotics.times import asymptotic_time, formula_times, rough_log_tau
from ldp.model.findings import Finding

HERE = np.zeros(1)


def series(first, second, third=0):
    """The expansion of a channel with the barrier 1, whose error is third * eps^2."""
    effect = Effect(HIGHER_TERMS, "the next terms", third / LEVELS**2)
    return Expansion(first, second, first / np.sqrt(LEVELS) + second / LEVELS, (effect,))


@pytest.fixture
def system(known):
    return known("double_well")[0]


def test_rates_of_unequal_channels_add(known):
    system, targets = known("washboard")
    time = asymptotic_time(find_instanton(system, targets["slip"]), 0.1)
    assert time.tau_leading.item() == pytest.approx(1.50597e9, rel=1e-4)


def test_logarithm_survives_where_tau_overflows(system):
    time = asymptotic_time(exit_dataset(system, [Channel(1, HERE, "boundary", 3)]), 1e-4)
    assert time.log10_tau.item() == pytest.approx(math.log10(3e-2) + 1e4 / math.log(10))


def test_wall_beats_saddle_of_equal_barrier_in_the_limit_but_both_count(system):
    result = exit_dataset(system, [Channel(1, HERE, "transition", 2), Channel(1, HERE, "boundary", 4)])
    assert (result.regime, result.prefactor, result.eps_power, result.paths) == ("boundary", 4, 0.5, 2)
    assert asymptotic_time(result, 0.25).tau.item() == pytest.approx(math.exp(4))


def test_higher_channel_without_prefactor_spoils_only_large_eps(system):
    corner = Channel(1.5, HERE, finding=Finding(CORNER, "a corner"))
    result = exit_dataset(system, [corner, Channel(1, HERE, "transition", 2, expansion=series(0, 0))])
    assert result.status == asymptotic_time(result, 0.1).status == "ok"
    spoiled = asymptotic_time(result, 0.2)
    assert (spoiled.status, spoiled.cause) == ("unconverged", OMITTED_CHANNEL.name)
    assert spoiled.tau.item() == pytest.approx(2 * math.exp(5))


def test_time_is_ok_only_with_a_known_small_error(system):
    expansion = series(0.1, 2, 10)
    result = exit_dataset(system, [Channel(1, HERE, "separatrix", 2, expansion=expansion)])
    time = asymptotic_time(result, 0.04)
    assert (time.status, time.rel_error) == ("ok", pytest.approx(0.016, rel=0.01))
    assert (time.tau / time.tau_leading).item() == pytest.approx(1.1)
    assert asymptotic_time(result, 0.1).cause == HIGHER_TERMS.name
    assert formula_times(result, [0.04, 0.1]).rel_error == pytest.approx([0.016, 0.1], rel=0.01)


def test_result_stored_without_corrections_keeps_its_value_but_is_not_ok(system):
    result = exit_dataset(system, [Channel(1, HERE, "separatrix", 2)])
    old = result.drop_vars([name for name in result if re.search("correction|cause|effect|changes|levels", name)])
    time = asymptotic_time(old, 0.1)
    assert (time.status, time.cause) == ("unconverged", NO_NEXT_TERM.name)
    assert time.tau.item() == time.tau_leading.item() == pytest.approx(2 * math.exp(10))
    assert rough_log_tau(old, 0.1) == pytest.approx(10 + math.log(2))
    assert math.isnan(rough_log_tau(old, 1.0))


def test_joint_corrections_are_those_of_the_summed_rates(system):
    wall = Channel(1, HERE, "boundary", 4, expansion=series(0, -3))
    saddle = Channel(1, HERE, "separatrix", 2, expansion=series(0.5, 1))
    result, eps = exit_dataset(system, [wall, saddle]), 1e-6
    summed = 4 * math.sqrt(eps) * (1 + result.correction_sqrt.item() * math.sqrt(eps) + result.correction.item() * eps)
    assert formula_times(result, eps).log_tau - 1 / eps == pytest.approx(math.log(summed), abs=1e-5)


def test_learned_time_is_its_leading_order_measured_against_the_instanton(system):
    path = np.zeros((3, 1))
    expansion = series(0, 2, 10)
    instanton = exit_dataset(system, [Channel(1, HERE, "separatrix", 2, expansion=expansion, path=path)])
    learned = with_error_of(exit_dataset(system, [Channel(1, HERE, "separatrix", 2.01, path=path)]), instanton)
    assert learned.correction == learned.channel_correction[0] == 2
    time = asymptotic_time(learned, 0.01)
    assert time.tau.item() == time.tau_leading.item() == pytest.approx(2.01 * math.exp(100))
    assert (time.status, time.rel_error) == ("ok", pytest.approx(1 - 1.005 / 1.02 + 0.001, rel=0.01))
    assert asymptotic_time(learned, 0.04).cause == LEADING_ORDER.name


def test_no_result_is_ok_without_numbers(system):
    with pytest.raises(FloatingPointError):
        exit_dataset(system, [])
