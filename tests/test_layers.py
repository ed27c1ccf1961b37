import re

from ldp.locations import PACKAGE

LAYERS = ["model", "quasipotential", "asymptotics", "pde", "sampling", "detours", "study", "engine", "plots"]


def test_a_package_imports_only_from_those_above_it():
    for level, layer in enumerate(LAYERS):
        for path in (PACKAGE / layer).rglob("*.py"):
            used = set(re.findall(r"^\s*(?:from|import) ldp\.(\w+)", path.read_text(encoding="utf-8"), re.MULTILINE))
            assert used - {"locations"} <= set(LAYERS[: level + 1]), path
