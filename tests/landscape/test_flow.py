import warnings

import numpy as np
import pytest

from ldp import System
from ldp.landscape.basins import along_edge, first_outside
from ldp.landscape.fields import Scaled
from ldp.landscape.flow import follow, strays

RING = "(x^2 + y^2 - 1)*(4 - x^2 - y^2)"


@pytest.mark.parametrize(
    ("keys", "start", "fate"),
    [
        ({"drift": "x*(x - 1)*(2 - x)"}, 0.9, "home"),
        ({"drift": "x*(x - 1)*(2 - x)"}, 1.1, "rest"),
        ({"drift": "x*(x - 1)"}, 1.1, "runaway"),
        ({"drift": "exp(x) - 1 - 2*x"}, 2.0, "runaway"),
        ({"drift": "x*(x - 1)", "bounds": {"x": [-1, 3]}}, 1.1, "rest"),
        ({"drift": "x*(x - 1)*(1 + sqrt(3 - x))"}, 1.1, "undefined"),
        ({"variables": ["x", "y"], "drift": [f"x*{RING} - y", f"y*{RING} + x"]}, 1.0, "cycle"),
    ],
)
def test_each_fate_is_told_without_a_warning(keys, start, fate):
    field = Scaled(System(**{"variables": "x", "attractor": 0} | keys))
    with warnings.catch_warnings(action="error"):
        assert follow(field, field.scaled(np.full(field.dim, start))).fate == fate


def test_bisection_finds_the_edge_of_the_basin():
    field = Scaled(System(variables="x", drift="x - x^3", attractor=-1))
    nodes = field.scaled(np.linspace(-1, 1, 10)[:, None])
    assert first_outside(field, nodes) == 5
    assert field.unscaled(along_edge(field, nodes[3], nodes[5]).points[0]) == pytest.approx(0, abs=1e-5)


def test_many_points_are_sorted_into_those_that_arrive_and_those_that_stray():
    field = Scaled(System(variables=["x", "y"], drift=["x - x^3", "1000*(x^2 - y)"], attractor=[-1, 1]))
    x = np.random.default_rng(0).uniform(-2, 2, (40, 2))
    lost = strays(field, field.scaled(x), lambda z: np.linalg.norm(z, axis=-1) < 0.05)
    np.testing.assert_array_equal(lost, x[:, 0] > 0)


def test_an_attractor_on_a_kink_is_found_from_a_guess():
    assert System(variables="x", potential="x^2 + x^2*heaviside(x)", attractor=0.1).attractor == pytest.approx(0)
