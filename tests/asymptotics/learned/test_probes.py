import numpy as np
import pytest

import ldp
from ldp.asymptotics.probes import least_action_to
from ldp.model.errors import ModelError

STUDY = """
systems:
  well:
    variables: [x]
    parameters: {a: 0.5}
    potential: (x^2 - 1)^2
    attractor: [-1]
    bounds: {x: [-5, 5]}
    probes: PROBES
    exits: {out: {to: x >= 0, eps: [0.1]}}
methods: [learned, refined]
"""


def solve(folder, probes):
    (folder / "study.yaml").write_text(STUDY.replace("PROBES", probes))
    return ldp.solve(folder / "study.yaml").tables["landscape"]


def test_both_methods_give_v_and_say_where_they_cannot(tmp_path):
    """V = 2 (x^2 - 1)^2. The third probe lies above the barrier, and the last outside the bounds."""
    table = solve(tmp_path, "[-a, -1, -2, 7]").set_index(["method", "probe"]).sort_index()
    assert table.loc["refined", "cause"].fillna("").tolist() == ["", "", "", "undefined"]
    assert table.loc["learned", "cause"].fillna("").tolist() == ["", "", "not_learned", "not_learned"]
    np.testing.assert_allclose(table.loc["refined", "V"], [1.125, 0, 18, np.nan], rtol=1e-5)
    np.testing.assert_allclose(table.loc["learned", "V"], [1.125, 0, np.nan, np.nan], atol=1e-5)


@pytest.mark.parametrize("probes", ["[[1, 2]]", "[y]"])
def test_other_probes_are_refused(tmp_path, probes):
    with pytest.raises(ModelError, match="probes"):
        solve(tmp_path, probes)


def test_a_path_with_degenerate_noise(known):
    system = known("duffing")[0]
    x = np.array([[-0.6, 0.2], [-1.2, -0.3]])
    found = least_action_to(system, x)
    assert (found["status"] == "ok").all()
    np.testing.assert_allclose(found["V"], system.function(system.exact_quasipotential)(x), rtol=3e-4)
