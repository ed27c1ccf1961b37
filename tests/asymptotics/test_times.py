import math

import numpy as np
import pytest

from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.result import Channel, exit_dataset
from ldp.asymptotics.times import asymptotic_time
from ldp.model.targets import Target

HERE = np.zeros(1)


@pytest.fixture
def system(known):
    return known("double_well")[0]


def test_rates_of_unequal_channels_add(known):
    system, targets = known("washboard")
    time = asymptotic_time(find_instanton(system, targets["slip"]), 0.1)
    assert time.status == "ok"
    assert time.tau.item() == pytest.approx(1.50597e9, rel=1e-4)


def test_logarithm_survives_where_tau_overflows(system):
    time = asymptotic_time(exit_dataset(system, [Channel(1, HERE, "boundary", 3)]), 1e-4)
    assert time.log10_tau.item() == pytest.approx(math.log10(3e-2) + 1e4 / math.log(10))


def test_wall_beats_saddle_of_equal_barrier_in_the_limit_but_both_count(system):
    result = exit_dataset(system, [Channel(1, HERE, "transition", 2), Channel(1, HERE, "boundary", 4)])
    assert (result.regime, result.prefactor, result.eps_power, result.paths) == ("boundary", 4, 0.5, 2)
    assert asymptotic_time(result, 0.25).tau.item() == pytest.approx(math.exp(4))


def test_higher_channel_without_prefactor_spoils_only_large_eps(system):
    corner = Channel(1.5, HERE, status="not_applicable", note="a corner")
    result = exit_dataset(system, [corner, Channel(1, HERE, "transition", 2)])
    assert result.status == asymptotic_time(result, 0.1).status == "ok"
    spoiled = asymptotic_time(result, 0.2)
    assert spoiled.status == "unconverged"
    assert "a corner" in spoiled.note.item()
    assert spoiled.tau.item() == pytest.approx(2 * math.exp(5))


@pytest.mark.parametrize(("to", "status"), [("x >= -0.5", "ok"), ("x >= -0.01", "unconverged")])
def test_wall_next_to_a_saddle_needs_a_smaller_eps(system, to, status):
    result = find_instanton(system, Target(system, to))
    assert asymptotic_time(result, 0.05).status == status
    assert result.status == asymptotic_time(result, 1e-4).status == "ok"


def test_no_result_is_ok_without_numbers(system):
    with pytest.raises(FloatingPointError):
        exit_dataset(system, [])
