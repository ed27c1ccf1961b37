"""What every figure does with `ax`, and what it says when there is nothing to draw."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

OF_THE_WELL = [
    "paths",
    "exit_time",
    "phase_portrait",
    "quasipotential",
    "landscape",
    "wkb_density",
    "loss",
    "survival",
    "ensemble_density",
    "ensemble_flux",
    "ensemble_direct",
]


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("name", OF_THE_WELL)
def test_one_axes_gets_the_main_panel_and_nothing_else_changes(stored, name):
    settings = dict(matplotlib.rcParams)
    own, other = Figure().subplots(1, 2)
    assert getattr(stored.plot, name)(own) is own
    assert own.has_data() and own.get_xlabel() and own.get_ylabel()
    assert not other.has_data()
    assert own.xaxis.label.get_fontfamily() == settings["font.family"]
    assert not pyplot.get_fignums()
    assert dict(matplotlib.rcParams) == settings


def test_without_axes_pyplot_gets_a_figure_whose_style_outlasts_the_call(plane):
    pyplot.close(pyplot.figure())
    settings = dict(matplotlib.rcParams)
    first, second = plane.plot.paths()
    assert dict(matplotlib.rcParams) == settings
    assert first.figure is second.figure is pyplot.gcf()
    first.figure.canvas.draw()
    fonts = {tuple(text.get_fontfamily()) for text in (*first.get_xticklabels(), first.xaxis.label)}
    assert len(fonts) == 1 and fonts != {tuple(settings["font.family"])}


def test_several_axes_get_the_panels_in_turn(plane):
    given = Figure().subplots(1, 3)
    assert list(plane.plot.paths(given)) == list(given[:2])
    assert given[1].get_ylabel() == "$V$ along the path (K)"
    assert not given[2].has_data()


def test_what_is_no_axes_is_refused(plane):
    with pytest.raises(TypeError, match="Axes"):
        plane.plot.paths("near")
    with pytest.raises(ValueError, match="empty"):
        plane.plot.paths(Figure().subplots().figure)


def test_the_exit_is_the_first_unless_another_is_named(plane):
    def end(**choice):
        axes = plane.plot.paths(Figure().subplots(), **choice)
        return axes.lines[0].get_xydata()[-1]

    np.testing.assert_allclose(end(), [-0.5, 0], atol=1e-6)
    np.testing.assert_allclose(end(exit="$far$"), [0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "choice", "missing"),
    [
        ("quasipotential", {}, "learned"),
        ("wkb_density", {}, "learned"),
        ("loss", {}, "learned"),
        ("errors", {}, "n_points"),
        ("survival", {}, "monte_carlo"),
        ("ensemble_flux", {}, "weighted_ensemble"),
        ("sensitivities", {}, "sensitivities: all"),
        ("sweep", {}, "swept"),
        ("landscape", {}, "learned"),
        ("states", {}, "states: find"),
        ("paths", {"exit": "neer"}, "did you mean 'near'"),
    ],
)
def test_what_is_missing_is_named_and_no_empty_figure_is_left(plane, name, choice, missing):
    with pytest.raises(ValueError, match=missing):
        getattr(plane.plot, name)(**choice)
    assert not pyplot.get_fignums()


def test_an_eps_without_a_run_lists_those_that_have_one(stored):
    with pytest.raises(ValueError, match=r"has at 0\.25"):
        stored.plot.ensemble_density(eps=0.1)
