"""What the figures show."""

import math

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import ldp


def points(axes, label):
    return np.vstack([line.get_xydata() for line in axes.lines if line.get_label() == label])


def test_axes_have_the_labels_and_units_of_the_system(plane):
    portrait = plane.plot.phase_portrait(Figure())
    assert portrait.get_xlabel() == r"flow, $\psi$ (Sv)"
    times = np.ravel(plane.plot.exit_time(Figure()))
    assert times[0].get_ylabel().endswith("(yr)")
    assert times[-1].get_xlabel().endswith("(1/K)")


def test_names_and_broken_labels_are_not_read_as_mathematics(plane):
    axes, _ = plane.plot.paths(Figure(), exit="$far$")
    FigureCanvasAgg(axes.figure).draw()
    assert axes.get_ylabel() == r"\$\nosuchcommand\$"
    assert r"\$far\$" in axes.get_title()


def test_the_phase_portrait_has_the_other_state_and_the_separatrix(plane):
    axes = plane.plot.phase_portrait(Figure())
    np.testing.assert_allclose(sorted(points(axes, "stable state").tolist()), [[-1, 0], [1, 0]], atol=1e-8)
    x, y = points(axes, "separatrix").T
    np.testing.assert_allclose(x, y**2 / 4, atol=1e-3)
    assert y.min() < axes.get_ylim()[0] and y.max() > axes.get_ylim()[1]


def test_the_legend_of_a_whole_figure_lies_outside_its_panels(stored):
    figure = Figure()
    panels = stored.plot.exit_time(figure)
    FigureCanvasAgg(figure).draw()
    (legend,) = figure.legends
    assert not any(legend.get_window_extent().overlaps(panel.get_tightbbox()) for panel in panels)


def test_a_stored_formula_without_a_correction_shows_its_leading_order(stored):
    top, _ = stored.plot.exit_time(Figure())
    inverse, log_tau = points(top, "leading order").T
    kramers = 2 * math.pi / math.sqrt(8 * 4) * np.exp(inverse)
    np.testing.assert_allclose(10**log_tau, kramers, rtol=1e-3)
    assert "second order" not in top.get_legend_handles_labels()[1]


def test_many_variables_are_drawn_one_by_one():
    drift = ["x1 - x1^3", *(f"x1 - x{i}" for i in range(2, 9))]
    system = ldp.System(variables=8, drift=drift, attractor=-1)
    result = ldp.solve(system, to="x1 >= -0.5", eps=0.02, methods="refined")
    assert len(result.plot.paths(Figure().subplots()).lines) == 8
    with pytest.raises(ValueError, match="one or two variables"):
        result.plot.phase_portrait()


@pytest.fixture(scope="module")
def tilted():
    system = ldp.System(variables="x", parameters={"h": 0}, drift="x - x^3 + h", attractor=-1, units={"h": "m"})
    return ldp.solve(system, to="x >= 0.8", eps=[0.5, 0.01], parameters={"h": [0, 0.3, 0.5]}, methods="refined")


def test_a_sweep_marks_where_the_branch_ends_and_clips_no_marker(tilted):
    for panel in tilted.plot.sweep(Figure()):
        assert panel.get_xlabel() == "h (m)"
        assert points(panel, "the attractor's branch ends")[0, 0] == pytest.approx(2 / 27**0.5, abs=1e-3)
        low, high = panel.get_ylim()
        assert panel.dataLim.y1 < high - 0.03 * (high - low)


def test_a_sweep_shows_values_that_are_not_ok_as_open_markers(tilted):
    answers = tilted.tables["answers"].query("eps == 0.5 and param_h < 0.4")
    assert (answers["status"] == "unconverged").all()
    axes = tilted.plot.sweep(Figure().subplots())
    drawn = [line.get_ydata()[:2] for line in axes.lines if line.get_markerfacecolor() == "white"]
    np.testing.assert_allclose(drawn[0], answers["log10_tau"])
