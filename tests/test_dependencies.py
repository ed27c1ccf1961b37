"""pyproject.toml declares ranges, and constraints.txt pins one version in each."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NEEDED = [Requirement(text) for text in PROJECT["dependencies"]]
OPTIONAL = [Requirement(text) for extra in PROJECT["optional-dependencies"].values() for text in extra]


def entries(name):
    lines = (ROOT / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def test_every_requirement_is_pinned_within_its_range():
    pins = {
        canonicalize_name(name): version for name, version in (pin.split("==") for pin in entries("constraints.txt"))
    }
    for requirement in NEEDED + OPTIONAL:
        if requirement.name != "ldp":
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier, requirement


@pytest.mark.parametrize("requirement", NEEDED, ids=lambda requirement: requirement.name)
def test_a_dependency_is_a_range_that_starts_at_a_version(requirement):
    assert {bound.operator for bound in requirement.specifier} in ({">="}, {">=", "<"})


def test_every_library_that_the_source_imports_is_declared():
    imported = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    declared = {canonicalize_name(requirement.name) for requirement in NEEDED + OPTIONAL}
    providers = packages_distributions()
    for module in imported - sys.stdlib_module_names - {"ldp"}:
        assert declared & {canonicalize_name(name) for name in providers.get(module, [module])}, module


def test_the_quick_tests_exist():
    for entry in entries(".ci/quick-tests.txt"):
        file, _, test = entry.partition("::")
        assert (ROOT / file).exists(), entry
        assert not test or f"def {test}(" in (ROOT / file).read_text(encoding="utf-8"), entry
