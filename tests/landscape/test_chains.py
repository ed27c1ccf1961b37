import mpmath
import numpy as np
import pytest

from ldp.landscape.chains import differences, gathered, log_visits, stationary, visits


def test_stationary_weights_keep_their_digits_however_small():
    rates = np.diag(np.full(20, 1e-10), 1) + np.diag(np.ones(20), -1)
    np.testing.assert_allclose(stationary(rates), 1e-10 ** np.arange(21) * (1 - 1e-10), rtol=1e-13)


def test_each_matrix_of_a_stack_has_its_own_stationary_vector():
    rates = np.random.default_rng(0).random((3, 5, 5))
    shares = stationary(rates)
    np.testing.assert_allclose(np.einsum("ki,kij->kj", shares, rates), shares * rates.sum(axis=-1))


def test_gathered_sums_solve_the_linear_system():
    random = np.random.default_rng(1)
    chances = random.dirichlet(np.ones(6), 6)
    gains = random.random((6, 2))
    free = [0, 2, 3, 5]
    exact = np.linalg.solve(np.eye(4) - chances[np.ix_(free, free)], gains[free])
    np.testing.assert_allclose(gathered(chances, gains, np.array([1, 4]))[free], exact)


@pytest.mark.parametrize("seed", range(5))
def test_differences_and_visits_match_extended_precision(seed):
    random = np.random.default_rng(seed)
    rates = 10 ** random.uniform(-30, 0, (5, 6))
    rates[:, -1] *= 1e-100
    gains, start = random.random((2, 5))
    with mpmath.workdps(300):
        generator = -mpmath.matrix(rates[:, :-1].tolist())
        for i, row in enumerate(rates):
            generator[i, i] = mpmath.fsum(np.delete(row, i).tolist())
        times = [*mpmath.lu_solve(generator, gains.tolist()), 0]
        gaps = [[float(u - v) for v in times] for u in times]
        stays = [float(v) for v in mpmath.lu_solve(generator.T, start.tolist())]
    np.testing.assert_allclose(differences(rates, gains), gaps, rtol=1e-9)
    np.testing.assert_allclose(visits(rates, start), stays, rtol=1e-12)


def test_visits_in_logarithms_reach_beyond_floating_point():
    rates = np.random.default_rng(0).random((4, 5))
    exact = [visits(rates, start) for start in np.eye(4)]
    np.testing.assert_allclose(log_visits(np.log(rates) - 5000) - 5000, np.log(exact), atol=1e-10)
