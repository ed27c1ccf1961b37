import numpy as np
import pytest

from ldp.asymptotics.learned.density import wkb_density
from ldp.model.system import System
from ldp.quasipotential.collocation import collocation_set
from ldp.quasipotential.options import GaussNewtonOptions, PaperOptions
from ldp.quasipotential.training import train


def density(system, options=None):
    points = collocation_set(system, system.box, 500, 0)
    return wkb_density(system, train(system, points, options or GaussNewtonOptions(), 0))


@pytest.mark.parametrize(("calculus", "power"), [("ito", 1), ("stratonovich", 0.5)])
def test_one_dimension_with_state_dependent_noise(calculus, power):
    """The exact density is exp(-V / eps) over a, or over its root. Nothing is given at or past the threshold, 1."""
    keys = {"drift": "N*(N - 1)*(3 - N)", "noise": "sqrt(N^2/4 + N)", "calculus": calculus}
    result = density(System(variables="N", attractor=3, box=[[0.8, 4]], **keys))
    n = result["grid_x"].values
    exact = np.sqrt(12 / 5.25 / (2 * np.pi)) * (5.25 / (n**2 / 4 + n)) ** power
    assert result["status"] == "ok"
    np.testing.assert_allclose(result["C"][n > 1.2], exact[n > 1.2], rtol=1e-3)
    assert result["C"][n < 1.01].isnull().all()


def test_two_dimensions(known, tmp_path):
    """On the axis C follows from the exact prefactor at x1 = -0.5: L = sqrt(h* / 2 pi) / (C mu*) in Eq. (8)."""
    result = density(known("paper")[0])
    assert result["status"] == "ok"
    at = result["C"].sel(grid_y=0, method="nearest")
    assert at.sel(grid_x=-1, method="nearest") == pytest.approx(2 / (2 * np.pi), rel=1e-3)
    assert at.sel(grid_x=-0.5, method="nearest") == pytest.approx((2 * np.pi) ** -0.5 / (2.2220889 * 0.375), rel=1e-3)
    result.to_netcdf(tmp_path / "density.nc")


@pytest.mark.parametrize("options", [PaperOptions(epochs=5), GaussNewtonOptions(steps=3)])
def test_a_poor_network_gives_no_values(known, options):
    result = density(known("paper")[0], options)
    assert result["status"] == "unconverged"
    assert result["note"] != ""
    assert result["C"].isnull().all()
