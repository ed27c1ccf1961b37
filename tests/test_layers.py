import re

from ldp.locations import PACKAGE

LAYERS = [
    ("model", "landscape"),
    ("quasipotential", "asymptotics"),
    ("detours", "states"),
    ("pde", "sampling"),
    ("plots", "engine"),
    ("study",),
]


def imported(path):
    return set(re.findall(r"^\s*(?:from|import) ldp\.(\w+)", path.read_text(encoding="utf-8"), re.MULTILINE))


def test_a_package_imports_only_from_those_above_it():
    """Only a method's adapter, `method.py` or the package `method/`, knows of the engine."""
    allowed = {"locations"}
    for layer in LAYERS:
        allowed |= set(layer)
        for path in (path for package in layer for path in (PACKAGE / package).rglob("*.py")):
            is_adapter = "method" in path.relative_to(PACKAGE).with_suffix("").parts
            assert imported(path) <= allowed | ({"engine"} if is_adapter else set()), path
