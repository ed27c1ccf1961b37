import tarfile
from pathlib import Path

import matplotlib
import pytest

import ldp

matplotlib.use("agg")


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Every method's results for a double well, as the first release wrote them."""
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).parents[1] / "engine" / "version_1" / "results.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return ldp.load(folder).sel(system="well")


@pytest.fixture(scope="session")
def plane():
    """Two wells whose basins meet on the parabola x = y^2 / 4, with units and labels."""
    system = ldp.System(
        variables=["x", "y"],
        definitions={"u": "x - y^2/4"},
        drift=["u - u^3 - y^2/2", "-y"],
        attractor=[-1, 0],
        units={"time": "yr", "x": "Sv", "eps": "K"},
        labels={"x": r"flow, $\psi$", "y": r"$\nosuchcommand$"},
    )
    exits = {"near": {"to": "x >= -0.5", "eps": 0.02}, "$far$": {"to": "basin", "eps": [0.2, 0.02]}}
    return ldp.solve(system, exits=exits, methods="refined")
