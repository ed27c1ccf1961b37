import numpy as np
import pytest

from ldp.sampling.weighted_ensemble.averages import Tallies
from ldp.sampling.weighted_ensemble.coarse import coarse_model


@pytest.mark.parametrize("colour", [[0, 0, 0, 0, 0], [0, 0, 1, 1, 1]])
def test_spread_is_that_of_the_poisson_equation(colour):
    moves = np.random.default_rng(0).random((2, 5, 5)) * np.array([1, 0.1])[:, None, None]
    model = coarse_model(moves, np.array(colour))

    moves /= moves.sum(axis=(0, 2))[:, None]
    chances, gain = moves.sum(axis=0), moves[1].sum(axis=1)
    weight = np.linalg.matrix_power(chances, 200)[0]
    h = np.linalg.solve(np.eye(5) - chances + weight, gain - weight @ gain)
    variance = moves[0] @ h**2 + moves[1] @ (1 + h) ** 2 - (chances @ h + gain) ** 2
    np.testing.assert_allclose(model.weight, weight)
    np.testing.assert_allclose(model.spread**2, variance)
    assert model.reward == pytest.approx(weight @ gain)


def test_a_dead_end_gets_no_weight():
    moves = np.zeros((2, 3, 3))
    moves[0], moves[1, 1, 0] = [[9, 1, 0], [0, 0, 1e-3], [0, 0, 1e-3]], 1
    np.testing.assert_allclose(coarse_model(moves, np.zeros(3, int)).weight, [10 / 11, 1 / 11, 0])


def one_well(reward):
    return Tallies(np.ones((*reward.shape, 1)), reward[..., None], np.zeros((*reward.shape, 1, 1)))


def test_with_one_well_the_flux_is_the_mean_over_replicas():
    means = (reward := np.random.default_rng(0).exponential(1e-200, (32, 64)))[:, 8:].mean(axis=1)
    error = (means / means.mean()).std(ddof=1) / np.sqrt(32)
    assert one_well(reward).flux(8) == pytest.approx((means.mean(), error), rel=1e-9, abs=0)


def test_two_wells_combine_by_their_rates_whatever_weight_they_hold():
    forward, back, out = 1e-9, 3e-7, 1e-7
    held = np.tile([0.5, 0.5], (32, 4, 1))
    tallies = Tallies(held, held * [0, out], held[..., None] * [[0, forward], [back + out, 0]])
    assert 1 / tallies.flux(0)[0] == pytest.approx((forward + back + out) / (forward * out))


def test_a_transient_is_dropped_and_a_drift_is_reported():
    noise, time = np.random.default_rng(0).normal(1, 0.3, (32, 128)), np.arange(128)
    assert one_well(noise).transient(10) == (10, True)
    dropped, level = (decaying := one_well(noise + 1e3 * np.exp(-time / 4))).transient(10)
    assert level and decaying.flux(dropped)[0] == pytest.approx(1, abs=0.02)
    assert not one_well(noise * np.exp(time / 50)).transient(10)[1]
