import numpy as np

from ldp import System
from ldp.landscape.fields import Scaled
from ldp.landscape.fixed_points import fixed_points_from
from ldp.landscape.search import Landscape

FOUR_WELLS = {"variables": ["x", "y"], "drift": ["x - x^3", "y - y^3/1e6"], "attractor": [-1, -1000]}


def test_the_search_finds_every_fixed_point_and_the_saddles_of_the_basin():
    field = Scaled(System(**FOUR_WELLS, noise=[1, 1000]))
    landscape = Landscape(field)
    assert sorted(point.unstable for point in landscape.points) == [0, 0, 0, 0, 1, 1, 1, 1, 2]
    saddles = sorted(field.unscaled(saddle.z).round(6).tolist() for saddle in landscape.saddles)
    assert saddles == [[-1, 0], [0, -1000]]


def test_guesses_give_each_other_fixed_point_within_the_bounds_once():
    system = System(**FOUR_WELLS, noise=[1, 1000], bounds={"y": [-2000, -500]})
    guesses = [[0.9, -900], [1.2, -1100], [0.1, -1000], [-1.1, -1000], [1, 1000]]
    points, stable = fixed_points_from(system, np.array(guesses))
    np.testing.assert_allclose(points, [[0, -1000], [1, -1000]], atol=1e-9)
    assert stable.tolist() == [False, True]


def test_the_saddles_of_a_ring_are_found_in_any_order_of_its_variables():
    drifts = {f"x{k}": f"x{k} - x{k}^3 + 0.03*(x{(k - 1) % 8} + x{(k + 1) % 8} - 2*x{k})" for k in range(8)}
    names = np.random.default_rng(0).permutation(list(drifts)).tolist()
    landscape = Landscape(Scaled(System(variables=names, drift=[drifts[name] for name in names], attractor=-1)))
    assert sorted(np.argmax(saddle.z) for saddle in landscape.saddles) == list(range(8))
