import json
from itertools import product

import numpy as np
import pytest
from scipy.integrate import quad

import ldp
from ldp.states import chain
from tests.quadrature import exit_time

THREE_WELLS = {"variables": "x", "potential": "x^2*(x^2 - 1)^2 + x/20"}
RING = {  # three wells about a summit, with a current that runs round them
    "variables": ["x", "y"],
    "definitions": {"Ux": "x*(x^2 + y^2 - 1) - (x^2 - y^2)/2 + 1/30", "Uy": "y*(x^2 + y^2 - 1) + x*y"},
    "drift": ["-Ux - Uy/2", "-Uy + Ux/2"],
}


def solved(system, **keys):
    methods = keys.pop("methods", ["refined", "pde"])
    return ldp.solve({"systems": {"s": system | keys}, "methods": methods})


@pytest.mark.parametrize("seed", range(5))
def test_levels_are_those_of_the_best_spanning_trees(seed):
    barriers = np.random.default_rng(seed).uniform(0.1, 2, (4, 4))

    def least_tree(root):
        others = [k for k in range(4) if k != root]
        totals = []
        for parents in product(range(4), repeat=3):
            step = np.array([root if k == root else parents[others.index(k)] for k in range(4)])
            if (step[step[step]] == root).all():
                totals.append(barriers[others, parents].sum())
        return min(totals)

    totals = np.array([least_tree(root) for root in range(4)])
    assert chain.levels(barriers) == pytest.approx(totals - totals.min())


def test_two_wells_with_no_potential():
    """The level is from least actions over polynomials, and the occupancy from extrapolated finite volumes."""
    system = {"variables": ["x", "y"], "drift": ["x - x^3 - x*y^2/2", "-2*(1 + x^2)*y + (1 + x)*(1 - x^2)"]}
    result = solved(system, states={"left": [-1, 0], "right": [1, 0]}, eps=0.04)
    states = result.tables["states"]
    assert states["level"].tolist() == pytest.approx([0, 0.034541083], abs=1e-6)
    assert states["occupancy"].tolist() == pytest.approx([0.69743004, 0.30256996], rel=1e-3)
    assert set(states["status"]) == {"ok"}
    assert "right" in repr(result)
    assert result["refined"]["barrier"].sel(state="left") > result["refined"]["barrier"].sel(state="right")


@pytest.mark.parametrize("seed", range(4))
def test_random_rows_of_wells_against_quadrature(seed):
    random = np.random.default_rng(seed)
    roots = np.cumsum(random.uniform(0.7, 1.0, 5 + 2 * (seed % 2)))
    roots -= roots.mean()
    potential = np.polynomial.Polynomial.fromroots(roots).integ()
    potential -= potential(roots).min()
    least = np.abs(np.diff(potential(roots))).min()
    drift = "-" + "*".join(f"(x - ({root}))" for root in roots)
    result = solved({"variables": "x", "drift": drift}, states="find", eps=[least, least / 4, least / 12])
    edges = [roots[0] - 1, *roots[1::2], roots[-1] + 1]
    for eps, rows in result.tables["states"].groupby("eps"):
        masses = [
            quad(lambda x, eps=eps: np.exp(-2 * potential(x) / eps), low, high, points=[well], epsabs=0)[0]
            for low, well, high in zip(edges, roots[::2], edges[1:], strict=False)
        ]
        assert rows["level"].tolist() == pytest.approx(2 * potential(roots[::2]), abs=1e-6)
        gaps = np.abs(rows["occupancy"] / masses * sum(masses) - 1)
        assert (gaps < rows["rel_error"] + 1e-9)[rows["status"] == "ok"].all()
        assert eps > least / 10 or set(rows["status"]) == {"ok"}


def test_a_ring_with_a_current_keeps_the_levels_of_its_potential_and_all_methods_agree_on_its_rates():
    methods = ["refined", "pde", "weighted_ensemble"]
    result = solved(RING, states="find", eps=0.02, methods=methods, weighted_ensemble={"rel_error": 0.04})
    x, y = np.array([json.loads(position) for position in result.tables["states"]["position"]]).T
    potential = (x**2 + y**2 - 1) ** 2 / 4 - (x**3 - 3 * x * y**2) / 6 + x / 30
    assert result.tables["states"]["level"].tolist() == pytest.approx(2 * (potential - potential.min()), abs=1e-6)
    rates = result.tables["rates"].set_index(["method", "from", "to"]).sort_index()
    assert rates.loc["pde"]["status"].tolist() == ["ok"] * 6
    for method in ("refined", "weighted_ensemble"):
        gaps = (rates.loc[method]["rate"] / rates.loc["pde"]["rate"] - 1).dropna().abs()
        assert len(gaps) >= 3
        assert (gaps < 4 * rates.loc[method]["rel_error"][gaps.index]).all()


def test_the_formula_answers_an_exit_beyond_another_well():
    exits = {"far": {"to": "x >= 0.9"}}
    result = solved(THREE_WELLS, states={"a": -1, "b": 0, "c": 1}, eps=0.008, exits=exits, methods="refined")
    (row,) = result.tables["answers"].to_dict("records")
    exact = exit_time(lambda x: -6 * x**5 + 8 * x**3 - 2 * x - 1 / 20, 0.008, -1.5, -1.00613, 0.9)
    assert row["status"] == "ok"
    assert row["tau"] == pytest.approx(exact, rel=row["rel_error"])


def test_a_state_that_is_left_out_is_named():
    rows = solved(THREE_WELLS, states={"a": -1, "b": 0}, eps=0.01).tables["states"]
    assert set(rows["cause"]) == {"missing_state"}


def test_a_sweep_loses_a_state_at_its_fold():
    system = {"variables": "x", "drift": "x - x^3 + h", "parameters": {"h": {"sweep": [0, 0.5]}}}
    rows = solved(system, states={"low": -1, "high": 1}, methods="refined").tables["states"]
    assert rows["level"][:2].tolist() == pytest.approx([0, 0], abs=1e-9)
    assert rows["status"].tolist() == ["ok", "ok", "not_applicable", "not_applicable"]


def test_the_landscape_is_joined_over_the_basins():
    system = ldp.System(variables="x", drift="x - x^3 + 0.1", attractor=-1)
    result = ldp.solve(system, states="find", methods="learned")
    x = np.array([-1.1, -0.5, 0.3, 1.2])
    potential = np.polynomial.Polynomial([0, -0.2, -1, 0, 0.5])
    assert result.V(x)["V"].values == pytest.approx(potential(x) - potential(1.04668), abs=1e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"states": {"a": -1, "b": -0.9}}, r"states\.a: .*same stable state as 'b'"),
        ({"states": "all"}, "states: "),
        ({"states": "find", "potential": "cos(x)"}, "more than 32"),
        ({"states": "find", "eps": 1, "exits": {"e": {"to": "x > 2"}}}, "attractor: "),
        ({"attractor": -1, "exits": {"e": {"to": "x > 2"}}}, r"exits\.e\.eps: this key is required"),
    ],
)
def test_bad_states_are_refused(keys, message):
    with pytest.raises(ldp.ModelError, match=message):
        solved(THREE_WELLS, **keys)
