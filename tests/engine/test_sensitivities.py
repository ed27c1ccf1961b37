"""The table of sensitivities and its figure, through `ldp.solve`."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import ldp

WELL = {
    "variables": "x",
    "parameters": {"depth": 1, "tilt": 0.1, "size": 1, "wall": -0.4, "begin": -0.9, "floor": -3},
    "drift": "depth*(x - x^3) + tilt",
    "noise": "size",
    "attractor": -1,
    "start": "begin",
    "bounds": {"x": ["floor", "inf"]},
}


def solved(keys=WELL, to="x >= wall", eps=0.005, methods=("refined", "pde"), **more):
    return ldp.solve(ldp.System(**keys), to=to, eps=eps, methods=list(methods), **more)


@pytest.fixture(scope="module")
def result():
    return solved(eps=[0.2, 0.005], sensitivities="all")


def test_both_methods_agree_on_every_parameter(result):
    table = result.tables["sensitivities"].query("eps == 0.005")
    assert (table["status"] == "ok").all()
    values = table.pivot(index="parameter", columns="method", values="d_log_tau")
    assert set(values.index) == set(WELL["parameters"])
    np.testing.assert_allclose(values["refined"], values["pde"], rtol=1e-2, atol=1e-3)
    np.testing.assert_allclose(table["elasticity"], table["d_log_tau"] * table["parameter"].map(WELL["parameters"]))


def test_where_the_formula_fails_only_the_pde_is_ok_and_it_feels_the_start(result):
    table = result.tables["sensitivities"].query("eps == 0.2").set_index(["method", "parameter"])
    assert (table.loc["refined"]["status"] == "unconverged").all()
    assert (table.loc["pde"]["status"] == "ok").all()
    times = solved(eps=0.2, methods=["pde"], parameters={"begin": [-0.91, -0.89]}).tables["answers"]["tau"]
    assert table.loc["pde", "begin"]["d_log_tau"] == pytest.approx(np.diff(np.log(times))[0] / 0.02, rel=1e-2)


def test_the_figure_ranks_the_parameters(result):
    axes = result.plot.sensitivities(Figure())
    rows = result.tables["sensitivities"].query("eps == 0.005 and method == 'pde'")
    ranked = rows.sort_values("elasticity", key=abs, ascending=False)[:4]
    assert [label.get_text().split()[0] for label in axes.get_yticklabels()[:4]] == list(ranked["parameter"])
    assert [bar.get_width() for bar in axes.containers[1][:4]] == list(ranked["elasticity"])
    assert "refined, not ok" in result.plot.sensitivities(Figure(), eps=0.2).get_legend_handles_labels()[1]


def test_each_point_of_a_sweep_has_its_own():
    tables = solved(methods=["refined"], parameters={"size": [1, 2]}, sensitivities=["size"]).tables
    expected = -2 * tables["prefactors"]["barrier"] / tables["prefactors"]["param_size"]
    np.testing.assert_allclose(tables["sensitivities"]["d_barrier"], expected, rtol=1e-6)


def test_a_parameter_of_a_side_well_is_not_called_negligible():
    """The formula may leave out the little time in the well, but that grows fast with its depth."""
    keys = {"variables": "x", "parameters": {"depth": 1.05}, "attractor": 0}
    keys["potential"] = "x^2/2 - depth*exp(-((x + 1.5)/0.2)^2)"
    tables = solved(keys, to="x >= 0.8", eps=0.02, sensitivities="all").tables
    assert (tables["exit_times"]["status"] == "ok").all()
    rows = tables["sensitivities"].set_index("method")
    assert rows.loc["pde"]["elasticity"] > 0.05
    assert rows.loc["refined"]["status"] == "unconverged"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sensitivities": ["tlit"]}, "did you mean 'tilt'"),
        ({"sensitivities": "all", "methods": ["monte_carlo"]}, "refined or pde"),
    ],
)
def test_what_cannot_be_answered_is_refused(keys, message):
    with pytest.raises(ldp.ModelError, match=message):
        solved(**keys)
