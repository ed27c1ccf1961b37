import numpy as np
import pytest

from ldp import System
from ldp.model.crossings import features_along, resolved_positions
from ldp.model.features import narrow_features
from ldp.model.scanning import at

AXIS = np.linspace([0, 0, 0], [1, 0, 0], 30)


def bowl(extra, **keys):
    return System(variables=["x", "y", "z"], potential=f"(x^2 + y^2 + z^2)/2 + {extra}", attractor=0, **keys)


# Each raises or lowers the potential by 2 about x = 0.4 on the x axis, which is an action of 4.
BUMPS = [
    "2*exp(-((x - 0.4)/0.0003)^2)",
    "2*exp(-((x - 0.4)/1e-8)^2)",
    "2*exp(-1e7*(x^2 - 0.8*x + 0.16))",
    "2/(1 + ((x - 0.4)/0.0003)^2)",
    "tanh((x - 0.4)/0.0003)",
    "2*max(0, 1 - abs(x - 0.4)/0.0003)",
    "2*exp(-abs(x - 0.4)/0.001)",
    "2*exp(1e6*(cos(x - 0.4) - 1))",
    "2*10^(-((x - 0.4)/0.001)^2)",
    "2*exp(-((x + 0.3*y^2 - 0.2*asinh(z) - 0.4)/0.0003)^2)",
    "2*exp(-((x^2 + y^2 - 0.16)/0.001)^2)",
    "-2*exp(-((x - 0.4)^2 + y^2)/1e-6)",
    "-2/(1 + ((x - 0.4)^2 + y^2)/1e-6)",
]


@pytest.mark.parametrize("bump", BUMPS)
def test_a_bump_between_nodes_is_found_and_weighed(bump):
    system = bowl(bump)
    (crossing,) = features_along(system, AXIS)
    assert crossing.point == pytest.approx([0.4, 0, 0], abs=2e-3)
    assert crossing.action == pytest.approx(4, rel=0.05)
    assert crossing.width < 2e-3

    (feature,) = narrow_features(system, 0.3)
    assert feature.action == pytest.approx(4, rel=0.05)
    assert np.abs(feature.offsets(crossing.point)).max() < feature.extent
    assert np.abs(feature.offsets(feature.points)).max() < 1e-3
    assert 0.3 < feature.width / crossing.width < 3


def test_the_resolved_positions_integrate_the_drift():
    system = bowl("tanh((x - 0.4)/0.0003) + 1e-3*sin(300*x)")
    x = at(AXIS, resolved_positions(system, AXIS))
    work = np.diff(x[:, 0]) @ (system.drift(x[:-1]) + 4 * system.drift((x[1:] + x[:-1]) / 2) + system.drift(x[1:])) / 6
    assert work[0] == pytest.approx(-2.5 - 1e-3 * np.sin(300) + x[0, 0], rel=1e-3)


@pytest.mark.parametrize("extra", ["x^4", "0.1*abs(x - 0.4) + 0.1*tanh(y) + sqrt(1 + x^2) + 0.1*cos(x)"])
def test_wide_bends_and_lone_kinks_are_no_features(extra):
    assert features_along(bowl(extra), AXIS) == []
    assert narrow_features(bowl(extra), 0.1) == []


@pytest.mark.parametrize("extra", ["1e-7*exp(-((x - 0.4)/0.0003)^2)", "1e-7*sin(1000*x)"])
def test_a_low_feature_has_no_weight(extra):
    found = [*features_along(bowl(extra), AXIS), *narrow_features(bowl(extra), 0.1)]
    assert [feature.action < 1e-6 for feature in found] == [True, True]


def test_a_product_of_ridges_is_felt_where_they_meet():
    features = narrow_features(bowl("-2*exp(-((x - 0.4)/0.001)^2)*exp(-((y - 0.3)/0.001)^2)"), 0.1)
    assert [feature.points[0] for feature in features] == [pytest.approx([0.4, 0.3, 0], abs=1e-3)] * 2
    assert features[0].action == pytest.approx(4, rel=0.05)


def test_the_box_the_parameters_and_the_noise_count():
    system = bowl("0", noise="1 - 0.9*exp(-((x - c)/0.001)^2)", calculus="ito", parameters={"c": 0.4})
    assert narrow_features(system, 0.1, [[-1, 0.3]] * 3) == []
    (feature,) = narrow_features(system.with_parameters(c=-2), 0.1)
    assert feature.points[0] == pytest.approx([-2, 0, 0], abs=1e-3)
    assert feature.noise_change == pytest.approx(np.log(100), rel=0.02)


def test_a_ridge_is_weighed_where_a_wide_factor_peaks():
    (feature,) = narrow_features(bowl("2*exp(-((x - 0.4)/0.001)^2)*exp(-(y - 6)^2)"), 0.1)
    assert feature.action == pytest.approx(4, rel=0.05)


def test_a_high_power_is_narrower_than_its_base():
    narrowest = narrow_features(bowl("2*cos(x - 0.4)^n", parameters={"n": 1e6}), 0.1)[0]
    assert narrowest.width == pytest.approx(1e-3, rel=0.5)
    assert narrowest.action == pytest.approx(4, rel=0.05)
