import os
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path

import pytest
from ruamel.yaml import YAML

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

TESTS = Path(__file__).parent


def pytest_configure(config):
    """Compiled kernels go to a folder of the test run, which its workers inherit, and not to the user's cache."""
    if "LDP_CACHE" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="ldp-kernels-")
        os.environ["LDP_CACHE"] = folder.name
        config.add_cleanup(folder.cleanup)


@pytest.fixture(scope="session")
def known():
    """`known(name)` gives a system of systems.yaml and its targets by name."""
    from ldp.model.system import System
    from ldp.model.targets import Target

    entries = YAML(typ="safe").load(TESTS / "systems.yaml")

    @cache
    def build(name):
        keys = dict(entries[name])
        exits = keys.pop("exits")
        with chdir(TESTS):
            system = System(**keys)
        return system, {exit_name: Target(system, to) for exit_name, to in exits.items()}

    return build
