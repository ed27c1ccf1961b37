import numpy as np
import pytest
from scipy.interpolate import BarycentricInterpolator
from scipy.linalg import lu_factor, lu_solve

from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.learned.density import wkb_density
from ldp.model.system import System
from ldp.quasipotential.collocation import choose_box, collocation_set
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


def fokker_planck(system, box, eps, x, y, size=48):
    """The stationary density for unit noise on the grid x, y: the slowest mode in `box`, by Chebyshev collocation."""
    nodes = [low + (high - low) * (1 - np.cos(np.linspace(0, np.pi, size + 2))) / 2 for low, high in box]
    bases = [BarycentricInterpolator(axis, np.eye(size + 2)[:, 1:-1]) for axis in nodes]
    b = system.drift(np.stack(np.meshgrid(nodes[0][1:-1], nodes[1][1:-1], indexing="ij"), axis=-1)).reshape(-1, 2)
    operator = 0
    for k, (basis, axis) in enumerate(zip(bases, nodes, strict=True)):
        first, second = (basis.derivative(axis[1:-1], order) for order in (1, 2))
        first, second = (np.kron(*[d, np.eye(size)][:: 1 - 2 * k]) for d in (first, second))
        operator = operator + eps / 2 * second - first * b[:, k]
    factors, mode = lu_factor(operator), np.ones(size**2)
    for _ in range(3):
        mode = lu_solve(factors, mode)
    mode = mode.reshape(size, size)
    masses = [
        basis(np.linspace(*ends, 2001)).mean(axis=0) * np.ptp(ends) for basis, ends in zip(bases, box, strict=True)
    ]
    return bases[0](x) @ mode @ bases[1](y).T / (masses[0] @ mode @ masses[1])


@pytest.mark.parametrize(
    ("name", "box"), [("maier_stein_3", [(-1.45, -0.05), (-0.55, 0.55)]), ("grazing", [(-1.4, -0.2), (-1.1, 0.85)])]
)
def test_against_the_fokker_planck_equation(known, name, box):
    """The equation's C at two values of eps, extrapolated to eps = 0, on the nodes where V < 0.08."""
    system, targets = known(name)
    guides = [find_instanton(system, targets["out"])]
    points = collocation_set(system, choose_box(system, guides), 1000, 0, guides)
    result = wkb_density(system, train(system, points, GaussNewtonOptions(), 0))
    assert result["status"] == "ok"
    v, x, y = (result[name].values for name in ("V", "grid_x", "grid_y"))
    coarse, fine = (fokker_planck(system, box, eps, x, y) * eps * np.exp(v / eps) for eps in (0.03, 0.015))
    low = v < 0.08
    assert low.sum() > 80
    assert np.ptp(np.log(result["C"].values[low])) > 0.05
    np.testing.assert_allclose(result["C"].values[low], (2 * fine - coarse)[low], rtol=0.01)
