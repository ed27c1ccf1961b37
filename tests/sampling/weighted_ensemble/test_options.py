"""Each setting, on the double well of the WeightedEnsemble.jl example."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.stats import norm

from ldp.model.errors import ModelError
from ldp.model.options import validated
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.quasipotential.network import Network
from ldp.sampling.weighted_ensemble.estimate import estimate
from ldp.sampling.weighted_ensemble.options import WeightedEnsembleOptions as Options

EXACT = {0.1: 25473.9, 0.2: 177.37}
VORONOI = {"voronoi": np.linspace(-1.6, 0.6, 12)}
GRID = {"progress": {"of": "x", "edges": {"from": -0.9, "to": 0.2, "points": 12}}}


@pytest.fixture
def run(known):
    system, targets = known("double_well")

    def run(eps=0.1, network=None, **options):
        return estimate(
            system, targets["right"], eps, validated(Options, {"rel_error": 0.04} | options), network=network
        )

    return run


def assert_right(result):
    assert result.status == "ok", result.note.item()
    assert abs(result.tau / EXACT[float(result.eps)] - 1) < 4 * result.rel_error <= 0.16


@pytest.mark.parametrize(
    "options",
    [
        {"resampling": "stratified"},
        {"resampling": "residual"},
        {"resampling": "multinomial", "lattice": False},
        {"allocation": "uniform"},
        {"allocation": "trivial", "eps": 0.2},
        {"allocation": {"targeted": "exp(-4*(x + 0.4)^2)"}},
        {"bins": VORONOI},
        {"bins": GRID, "allocation": {"static": [1] * 2 + [3] * 8 + [0] * 3}},
        {"bins": {"progress": {"of": "exp(x)"}}},
        {"initial": "start"},
        {"min_weight": 1e-4},
        {"dt": 0.002, "interval": 0.02, "walkers": 200, "duration": 8},
    ],
    ids=str,
)
def test_no_choice_biases_the_time(run, options):
    assert_right(run(**options))


def test_optimal_allocation_beats_uniform_on_the_same_bins(run):
    size = {"bins": VORONOI, "walkers": 128, "duration": 8, "replicas": 128, "rel_error": 0.2, "lattice": False}
    assert run(allocation="optimal", **size).rel_error < 0.85 * run(allocation="uniform", **size).rel_error


def test_the_learned_quasipotential_can_lead(run):
    rough = Network(np.array([2.0, 1.0, 0.5, 0.0]), [1, 1, 1], -np.ones(1), np.eye(1), np.zeros(1))
    assert_right(run(bins="learned", network=rough.to_dataset(["x"])))
    with pytest.raises(ModelError, match="network"):
        run(bins="learned")


def test_the_examples_recipe_gives_eulers_time_and_is_not_ok(run):
    recipe = {"scheme": "euler", "dt": 0.01, "interval": 0.01, "duration": 10, "walkers": 1000, "lattice": False}
    result = run(bins=VORONOI, allocation="uniform", initial={"from": -1.5, "to": 0.5}, **recipe)
    assert result.cause == "euler"
    assert abs(result.tau / 25185 - 1) < 4 * result.rel_error
    assert (result.walkers, result.bins, result.dt) == (1000, 12, 0.01)
    assert 1 / result.flux.mean() < 100
    assert result.flux[result.time > result.transient][:10].mean() == pytest.approx(1 / 25185, rel=0.2)
    assert (result.direct_flux[64:] == 0).mean() > 0.9


@pytest.mark.parametrize(("options", "cause"), [({"dt": 0.05}, "step_bias"), ({"duration": 0.8}, "transient")])
def test_a_long_step_or_a_short_run_is_not_ok(run, options, cause):
    result = run(**options)
    assert result.status == "unconverged" and result.cause == cause


def test_the_density_and_observables_are_those_of_the_steady_state(run):
    edges = {"from": -1.3, "to": 0.4, "points": 18}
    result = run(observables={"square": "x^2", "past": "x > 0"}, density={"edges": edges}, rel_error=0.01)
    x = np.linspace(-2, 0.5, 5001)
    height = (x**2 - 1) ** 2 / 0.1
    ahead = cumulative_trapezoid(np.exp(height) * (x > -1), x, initial=0)
    density = np.exp(-height) * (ahead[-1] - ahead)
    below = cumulative_trapezoid(density := density / np.trapezoid(density, x), x, initial=0)
    np.testing.assert_allclose(
        result.density, np.diff(np.interp(np.linspace(-1.3, 0.4, 18), x, below)) / 0.1, rtol=0.15
    )
    exact = np.trapezoid(x**2 * density, x), 1 - np.interp(0, x, below)
    assert (abs(result.observable_mean - exact) < 4 * result.observable_error).all()
    assert (result.observable_error < 0.03 * result.observable_mean).all()


def test_without_a_sink_both_wells_fill(run):
    result = run(sink="none", observables={"right": "x > 0"})
    assert result.status == "not_applicable" and np.isnan(result.tau)
    assert abs(result.observable_mean - 0.5) < 4 * result.observable_error < 0.1


def test_a_finite_time_run_follows_a_rare_tail():
    system = System(variables="x", drift="-x", attractor=0)
    options = Options(
        run="finite_time", sink="none", duration=1, walkers=4096, observables={"square": "x^2", "far": "x >= 1"}
    )
    result = estimate(system, Target(system, "x >= 1"), 0.08, options).isel(frame=-1)
    variance = 0.04 * (1 - np.exp(-2))
    assert (
        abs(result.observable_history - [variance, norm.sf(variance**-0.5)]) < 4 * result.observable_history_error
    ).all()
    assert (result.observable_history_error < 0.1 * result.observable_history).all()


def test_absorbed_weight_is_the_chance_of_exit_and_recycled_weight_stays():
    """An Ornstein-Uhlenbeck path reaches its own mean as a Brownian one does, on a stretched clock."""
    system = System(variables="x", drift="-x", attractor=0, start=-1)
    wall = Target(system, "x >= 1e-9")
    absorbed, recycled = (
        estimate(system, wall, 0.5, Options(run="finite_time", sink=sink, duration=2, observables={"total": 1}))
        for sink in ("absorb", "recycle")
    )
    exact = 2 * norm.sf((0.25 * np.expm1(4)) ** -0.5)
    assert abs(absorbed.exited[-1] - exact) < 4 * absorbed.exited_error[-1] < 0.02
    assert absorbed.observable_history[-1] + absorbed.exited[-1] == pytest.approx(1, abs=1e-12)
    np.testing.assert_allclose(recycled.observable_history, 1, atol=1e-12)
    assert recycled.exited[-1] > absorbed.exited[-1] + 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicas": 8}, "replicas"),
        ({"run": "finite_time"}, "needs a `duration`"),
        ({"sink": "absorb"}, "no steady state"),
        ({"scheme": "euler"}, "needs a `dt`"),
        ({"bins": {"voronoy": [0]}}, "did you mean 'voronoi'"),
        ({"bins": {"voronoi": [[0, 1]]}}, "bins.voronoi: .* one for each variable"),
        ({"bins": {"progress": {"of": "x", "edges": [1, 0]}}}, "rising order"),
        ({"bins": {"progress": {"of": "z"}}}, "bins.progress: .*no variable"),
        ({"bins": VORONOI, "walkers": 5}, "12 bins"),
        ({"bins": VORONOI, "allocation": {"static": [1, 2]}}, "2 for 12 bins"),
        ({"allocation": {"static": [1]}}, "needs `bins`"),
        ({"observables": {"speed": "2x"}}, "observables.speed"),
    ],
    ids=str,
)
def test_bad_settings_are_refused_with_their_place(run, options, message):
    with pytest.raises(ModelError, match=message):
        run(**options)
