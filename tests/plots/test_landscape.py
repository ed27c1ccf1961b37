"""The figures of several states, and the plane in which many variables are shown."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import ldp
from ldp.plots.sections import Section


@pytest.fixture(scope="module")
def wells():
    keys = {"variables": "x", "potential": "(x^2 - 1)^2/4 + x/20", "states": {"high": 1, "low": -1}, "eps": [0.1, 5e-4]}
    return ldp.solve({"systems": {"tilted": keys}, "methods": ["refined", "learned"]})


@pytest.fixture(scope="module")
def solid():
    drift = ["x - x^3", "-y", "(2*x - z)*3"]
    return ldp.System(variables=["x", "y", "z"], drift=drift, attractor=[-1, 0, -2], units={"z": "m"})


def test_the_landscape_joins_the_basins(wells):
    axes = wells.plot.landscape(Figure())
    x, values = axes.lines[0].get_xydata().T
    potential = 2 * ((x**2 - 1) ** 2 / 4 + x / 20)
    inside = np.abs(x) < 1
    np.testing.assert_allclose(values[inside], (potential - potential.min())[inside], atol=2e-3)
    assert {text.get_text() for text in axes.texts} == {"low", "high"}


def test_states_stand_in_order_at_their_levels_with_rates_beyond_the_range_of_floats(wells):
    axes = wells.plot.states(Figure())
    assert [label.get_text().split()[0] for label in axes.get_xticklabels()] == ["low", "high"]
    levels = wells.tables["states"].groupby("state")["level"].first()
    np.testing.assert_allclose(axes.collections[0].get_offsets()[:, 1], levels[["low", "high"]])
    rates = wells.tables["rates"].query("eps == 5e-4 and method == 'refined'")
    assert rates["log10_rate"].max() < -320
    for power in rates["log10_rate"] // 1:
        assert any(f"10^{{{power:.0f}}}" in text.get_text() for text in axes.texts)


def test_the_default_plane_holds_a_flat_path(solid):
    along = np.linspace(0, 1, 20)[:, None]
    path = solid.attractor + along * [1, 0, 2] + along * (1 - along) * [0, 1, 1]
    section = Section.holding(solid, path)
    np.testing.assert_allclose(section.points(section.coordinates(path)), path, atol=2e-2)
    assert section.label(0).startswith("along")


def test_a_plane_of_variables_has_their_values_and_labels(solid):
    section = Section.along(solid, ("z", "x"))
    np.testing.assert_allclose(section.coordinates(np.array([0.5, 7, 3])), [3, 0.5])
    np.testing.assert_allclose(section.points(np.array([3, 0.5])), [0.5, 0, 3])
    assert (section.label(0), section.label(1)) == ("z (m)", "x")


@pytest.mark.parametrize(
    ("plane", "message"),
    [("xz", "two directions"), (("x", "w"), "no variable"), (("x", [2, 0, 0]), "differ"), (([1, 0], "x"), "3 finite")],
)
def test_a_bad_plane_is_refused(solid, plane, message):
    with pytest.raises(ValueError, match=message):
        Section.along(solid, plane)
