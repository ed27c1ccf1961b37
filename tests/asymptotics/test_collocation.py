import numpy as np
import pytest

from ldp.asymptotics.collocation import GAUSS, RADAU, PiecewisePolynomial, stage_times


@pytest.mark.parametrize(("rule", "order"), [(GAUSS, 12), (RADAU, 9)])
def test_order_of_one_step(rule, order):
    def error(z):
        stages = np.linalg.solve(np.eye(rule.stages) - z * rule.matrix, np.ones(rule.stages))
        return abs(1 + z * rule.weights @ stages - np.exp(z))

    assert np.log2(error(1.4j) / error(0.7j)) == pytest.approx(order + 1, abs=0.2)


def test_polynomial_is_of_order_six_and_its_roughness_of_order_five():
    def errors(steps):
        times, fine = np.linspace(0, 1, steps + 1), np.linspace(0, 1, 401)
        polynomial = PiecewisePolynomial(times, np.exp(times)[:, None], np.exp(stage_times(times))[..., None])
        return np.array([np.abs(polynomial(fine)[:, 0] - np.exp(fine)).max(), polynomial.roughness().max()])

    assert np.log2(errors(4) / errors(8)) == pytest.approx([6, 5], abs=0.2)
