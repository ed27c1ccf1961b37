import pytest

from ldp.asymptotics.instanton import find_instanton
from ldp.model.system import System
from ldp.model.targets import Target


@pytest.fixture(scope="session")
def solve():
    """`solve(to, **keys)` is the result of `refined`, for a system in x, or in x and y, unless the keys say more."""

    def result(to, **keys):
        variables = ["x", "y"] if isinstance(keys.get("drift"), list) else ["x"]
        system = System(**{"variables": variables, "attractor": [-1, 0][: len(variables)]} | keys)
        found = find_instanton(system, Target(system, to))
        assert found.status == "ok", found.note.item()
        return found

    return result
