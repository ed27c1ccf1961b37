import math

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expi

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.background import background
from ldp.pde.curves import Curves
from ldp.pde.domain import Domain
from ldp.pde.element import element
from ldp.pde.galerkin import solve_on
from ldp.pde.mesh import areas
from ldp.pde.problem import Problem
from ldp.pde.renewal import renew

BOX = np.array([[-1.31, 1.23], [-1.27, 1.19]])


def domain(to, count, eps=0.25):
    system = System(variables=["x", "y"], drift=["-x - 2*y", "2*x - y"], attractor=0)
    curves = Curves(Problem(system, Target(system, to), eps), BOX)
    return Domain(background(curves, np.array([count, count]), 1e5), curves)


@pytest.mark.parametrize("degree", [2, 3])
def test_tau_converges_at_twice_the_degree_on_a_curved_wall(degree):
    exact, counts = (expi(8) - np.euler_gamma - math.log(8)) / 2, np.array([24, 36, 54, 80])
    times = np.array([solve_on(domain("x^2 + y^2 >= 1", n, 1 / 8), degree, np.zeros((1, 2))).value for n in counts])
    assert np.polyfit(np.log(counts), np.log(np.abs(times / exact - 1)), 1)[0] == pytest.approx(-2 * degree, abs=0.5)


@pytest.mark.parametrize(
    ("to", "area"),
    [
        ("x^2 + y^2 >= 1", math.pi),
        ("x^2 + y^2 >= 1 or y >= 0.5", 2 * math.pi / 3 + math.sqrt(3) / 4),
        ("x^2 + y^2 >= 1 or (x >= 0.5 and y >= 0)", 5 * math.pi / 6 + math.sqrt(3) / 8),
        ("abs(x) + abs(y) >= 1", 2),
        ("x^2 + y^2 >= 1 or (x - 0.5)^2 + y^2 <= 1e-4", math.pi * (1 - 1e-4)),
        ("x^2 + y^2 >= 1 or (x - 1.5)^2 + y^2 <= 1", math.pi - 2 * math.acos(0.75) + 0.75 * math.sqrt(1.75)),
    ],
)
@pytest.mark.parametrize("count", [9, 14])
def test_curved_cells_fill_the_domain(to, area, count):
    found, shape = domain(to, count), element(6)
    (xr, yr), (xs, ys) = shape.jacobians(found.nodes(shape).x)
    assert areas(found.mesh.points, found.mesh.cells).min() > 0
    assert ((xr * ys - xs * yr) @ shape.weights).sum() == pytest.approx(area, abs=1e-8)


def test_refinement_keeps_the_mesh_conforming_and_its_angles():
    mesh, random = domain("x >= 9", 4).mesh, np.random.default_rng(0)
    for _ in range(5):
        mesh = mesh.refined(random.random(len(mesh.cells)) < 0.1)
    assert len(mesh.points) - len(mesh.edges) + len(mesh.cells) == 1
    np.testing.assert_allclose(mesh.lengths.max(axis=1) / mesh.lengths.min(axis=1), math.sqrt(2))


def test_renewal_finds_a_second_well_and_keeps_its_digits():
    """A chain of jumps whose mean time, near 1e60, is a sum of positive terms."""
    potential = 45 * np.sin(np.linspace(0, 1.5 * np.pi, 200)) ** 2 * np.linspace(1, 3.2, 200)
    up = np.exp(-np.diff(potential) / 2)
    matrix = sparse.diags_array([-up, -1 / up], offsets=[1, -1]).tocsr()
    matrix -= sparse.diags_array(matrix.sum(axis=1))
    nodes = np.arange(200)
    found = renew(matrix, np.ones(200), 1.0 * (nodes == 0), nodes == 199, nodes < 0, np.array([0]))
    exact = (np.cumsum(np.exp(-potential[:-1])) * np.exp(potential[:-1]) / up).sum()
    assert len(found.pins) == 2
    assert found.offsets[0, -1] == pytest.approx(exact, rel=1e-10)
    assert found.green.sum() == pytest.approx(exact, rel=1e-10)
