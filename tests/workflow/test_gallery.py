"""The gallery's studies, at small size, as one study through the workflow."""

import json
import shutil

import numpy as np
import pytest
from ruamel.yaml import YAML
from running import ROOT, call, table
from scipy.optimize import fsolve

SMALL = {
    "maier_stein": {"eps": 0.1, "parameters": {"beta": 10}, "methods": ["refined", "pde"]},
    "allee": {"eps": 0.4, "methods": ["refined", "pde"]},
    "duffing": {"eps": 0.0625, "methods": ["learned", "refined", "weighted_ensemble"]},
    "chain": {"eps": 0.4, "parameters": {"kappa": 2, "spin": 0}, "methods": ["refined"]},
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, systems = tmp_path_factory.mktemp("gallery"), {}
    for name, changes in SMALL.items():
        system = YAML(typ="safe").load(ROOT / "examples" / f"{name}.yaml")["systems"][name]
        for given in system["exits"].values():
            given["eps"] = changes["eps"]
        systems[name] = system | {key: value for key, value in changes.items() if key != "eps"}
    shutil.copy(ROOT / "examples" / "chain.py", folder)
    (folder / "study.json").write_text(json.dumps({"systems": systems, "weighted_ensemble": {"rel_error": 0.05}}))
    call("ldp", "run", "study.json", cwd=folder)
    return folder / "results"


@pytest.mark.parametrize(
    ("name", "tau", "error"), [("maier_stein", 22.5115, 1e-3), ("allee", 87.5047, 1e-3), ("duffing", 424, 0.2)]
)
def test_exit_times(out, name, tau, error):
    (row,) = [row for row in table(out, "answers") if row["system"] == name]
    assert (float(row["tau"]), row["status"]) == (pytest.approx(tau, rel=error), "ok")


def test_the_chain_without_rotation_follows_eyring_and_kramers(out):
    coupling = 2 * np.diff(np.eye(8), axis=0).T @ np.diff(np.eye(8), axis=0)
    wall = fsolve(lambda x: x**3 - x + coupling @ x, np.tanh(np.arange(8) - 3.5), xtol=1e-13)
    at_wall, at_rest = (np.linalg.eigvalsh(coupling + np.diag(3 * x**2 - 1)) for x in (wall, np.ones(8)))
    one_end = 2 * np.pi / -at_wall[0] * np.sqrt(-at_wall.prod() / at_rest.prod())
    (row,) = [row for row in table(out, "prefactors") if row["system"] == "chain"]
    assert float(row["barrier"]) == pytest.approx(((wall**2 - 1) ** 2).sum() / 2 + wall @ coupling @ wall, rel=1e-6)
    assert (float(row["prefactor"]), row["paths"]) == (pytest.approx(one_end / 2, rel=1e-4), "2")


def test_figures_are_drawn_in_one_two_and_more_dimensions(out):
    drawn = {str(path.relative_to(out / "figures").with_suffix("")) for path in out.glob("figures/*/*")}
    assert not [name for name in drawn if "not_drawn" in name]
    assert {"allee/paths_collapse", "maier_stein/phase_portrait", "chain/paths_flip"} <= drawn
    assert {"duffing/quasipotential", "duffing/wkb_density", "duffing/ensemble_direct_across"} <= drawn
