import numpy as np
import pytest
import xarray as xr

from ldp.model.errors import ModelError
from ldp.model.system import System
from ldp.quasipotential.collocation import collocation_set
from ldp.quasipotential.evaluation import quasipotential
from ldp.quasipotential.network import Network
from ldp.quasipotential.options import GaussNewtonOptions
from ldp.quasipotential.training import train

WELL = {"variables": "x", "potential": "(x^2 - 1)^2", "attractor": -1, "box": [[-1.5, 0]]}


def learn(system, **options):
    return train(system, collocation_set(system, system.box, 200, 0), GaussNewtonOptions(**options), 0)


@pytest.fixture(scope="module")
def well():
    system = System(**WELL)
    return system, learn(system)


@pytest.mark.parametrize(("steps", "largest"), [(25, 2e-2), (150, 1e-4)])
def test_the_error_covers_the_truth(known, steps, largest):
    system, _ = known("paper")
    x = np.random.default_rng(0).uniform([-1.3, -0.5], [-0.2, 0.5], (10, 20, 2))
    found = quasipotential(system, learn(system, steps=steps), x)
    exact = (x[..., 0] ** 2 - 1) ** 2 / 2 + x[..., 1] ** 2 / 2
    assert found["V"].shape == (10, 20)
    assert (abs(found["V"] - exact) <= found["error"]).all()
    assert found["error"].max() < largest


def test_nothing_is_extrapolated(well):
    x = np.array([-3, -1.6, 0.5, 1, np.nan, np.inf])
    assert quasipotential(*well, x).isnull().to_array().all()
    net = Network.from_dataset(well[1])
    for function in (net.value, net.gradient, net.hessian):
        assert np.isnan(function(x[:4, None])).all()
        assert np.isfinite(function(np.array([-0.5]))).all()


def test_the_forms_that_points_may_take(well):
    assert quasipotential(*well, -0.5)["V"].item() == pytest.approx(1.125, abs=1e-5)
    assert quasipotential(*well, -1)["V"].item() == pytest.approx(0, abs=1e-12)
    assert quasipotential(*well, [[-0.5], [-1.2]])["V"].dims == ("point",)
    assert quasipotential(*well, [])["V"].size == 0
    line = xr.DataArray([-1.2, -0.5], coords={"x": [-1.2, -0.5]})
    assert quasipotential(*well, line)["V"].sel(x=-0.5) == pytest.approx(1.125, abs=1e-5)


@pytest.mark.parametrize("points", [[1, 2, 3], 0.5, "left", [[1, 2], [3]]])
def test_other_points_are_refused(known, well, points):
    with pytest.raises(ModelError, match="last axis"):
        quasipotential(known("paper")[0], well[1], points)
