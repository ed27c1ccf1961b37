"""The part of a box outside the target, as curved triangles with numbered nodes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ldp.pde.element import Element
from ldp.pde.mesh import OPPOSITE, Mesh, cut
from ldp.pde.problem import Problem

FREE, UNDEFINED, TARGET = -1, 4, 5
"""What happens to a path at a node. 0 to 3 are the box's open sides, in the order of `box.ravel()`."""
INWARDS = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])


class Nodes(NamedTuple):
    """`x` holds each cell's nodes, `numbers` the global numbers of its shared ones, and `exits` the fate of each.

    The `straightened` cells could not follow their curve.
    """

    x: np.ndarray
    numbers: np.ndarray
    exits: np.ndarray
    straightened: np.ndarray


class Curves:
    """The curves that a mesh must follow: the sides of the box, then the target's walls, then the drift's kinks."""

    def __init__(self, problem: Problem, box: np.ndarray) -> None:
        self.problem, self.box = problem, box
        self.closed = ((box == problem.limits) & ~problem.traps).ravel()

    def _lines(self, axis: int, count: int) -> np.ndarray:
        """Even grid lines, and geometric ones towards a limit where the noise dies away.

        They go deep only if the target lies along that side, as tau is then singular there.
        """
        problem, across = self.problem, np.arange(2) == axis
        lines = [even := np.linspace(self.box[axis, 0], self.box[axis, 1], count + 1)]
        for side, inner in (even[:2], even[:-3:-1]):
            beside = side + (inner - side) * np.array([-1e-9, 1e-9])[:, None, None]
            walled = (problem.level(np.where(across, beside, np.linspace(*self.box.T))) >= 0).any(axis=0).mean() > 0.2
            layers = side + (inner - side) * 0.25 ** np.arange(12 if walled else 3)
            variance = problem.diffusion(np.where(across, np.append(layers, side)[:, None], problem.attractor))[
                2 * axis
            ]
            lines.append(layers[1:][(variance[:-2] > 3 * variance[-1]) & (side in problem.limits[axis])])
        return np.unique(np.concatenate(lines))

    def background(self, counts: np.ndarray) -> Mesh:
        """A mesh of the box, fine enough to be cut."""
        mesh, problem = Mesh.of_grid(*map(self._lines, range(2), counts)), self.problem
        for which in (slice(problem.wall_count), slice(problem.wall_count, None)):
            mesh = mesh.following(problem.heights, problem.slopes, which)
        return mesh

    def heights(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([x @ INWARDS.T - INWARDS.sum(axis=1) * self.box.ravel(), self.problem.heights(x)])

    def height(self, k: int, x: np.ndarray) -> np.ndarray:
        return self.heights(x)[:, k]

    def distances(self, x: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The signed distance to each curve, to first order, and the curves' normals."""
        slopes = np.hstack([np.broadcast_to(INWARDS, (len(x), 4, 2)), self.problem.slopes(x)]) * unit
        sizes = np.linalg.norm(slopes, axis=-1)
        return self.heights(x) / sizes, slopes / sizes[..., None]

    def project(self, x: np.ndarray, on: np.ndarray, unit: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Points moved by Newton's method onto the curves that `on` marks. One that would go past `reach` stays."""
        y = x
        for _ in range(5):
            distances, normals = self.distances(y, unit)
            usable = on & np.isfinite(distances) & np.isfinite(normals).all(axis=-1)
            inverse = np.linalg.pinv(np.where(usable[..., None], normals, 0), 1e-3)
            y = y - unit * np.matvec(inverse, np.where(usable, distances, 0))
        return np.where((np.linalg.norm((y - x) / unit, axis=1) < reach)[:, None], np.clip(y, *self.box.T), x)

    def inside(self, past: np.ndarray) -> np.ndarray:
        return np.any([past[:, np.add(4, clause)].all(axis=1) for clause in self.problem.clauses], axis=0)


class Region:
    """`background` cut along the curves, less the target. `parents` leads from its cells back to the background's."""

    def __init__(self, background: Mesh, curves: Curves) -> None:
        mesh, parents, unit = background, np.arange(len(background.cells)), background.unit
        signs = np.sign(curves.heights(mesh.points)[:, :4]).astype(int)
        for k in range(4, 4 + curves.problem.curve_count):
            on = np.abs(curves.distances(mesh.points, unit)[0][:, k]) < 1e-9
            side = np.where(on, 0, np.where(curves.height(k, mesh.points) > 0, 1, -1))
            mesh, signs, older = cut(mesh, partial(curves.height, k), np.column_stack([signs, side]))
            parents = parents[older]

        corners, shortest = (signs == 0).sum(axis=1) > 1, np.full(len(mesh.points), np.inf)
        np.minimum.at(shortest, mesh.edges, np.linalg.norm(np.diff(mesh.points[mesh.edges], axis=1) / unit, axis=-1))
        points = mesh.points.copy()
        points[corners] = curves.project(points[corners], signs[corners] == 0, unit, shortest[corners] / 2)

        votes = signs[mesh.cells].sum(axis=1)
        outside = ~curves.inside(np.where(votes == 0, curves.heights(points[mesh.cells].mean(axis=1)), votes) > 0)
        used, cells = np.unique(mesh.cells[outside], return_inverse=True)
        self.mesh, self.signs = Mesh(points[used], cells.reshape(-1, 3), mesh.lines), signs[used]
        self.curves, self.parents = curves, parents[outside]

    def nodes(self, element: Element) -> Nodes:
        mesh, inner = self.mesh, element.degree - 1
        steps = np.where(np.diff(mesh.cells[:, OPPOSITE]) > 0, np.arange(inner), np.arange(inner)[::-1])
        on_edges = (mesh.cell_edges[..., None] * inner + steps).reshape(len(mesh.cells), -1)
        members = np.hstack([mesh.edges, len(mesh.points) + np.arange(inner * len(mesh.edges)).reshape(-1, inner)])

        boundary, signs = np.bincount(mesh.cell_edges.ravel()) == 1, self.signs[mesh.edges]
        on = (signs == 0).all(axis=1)
        exits = np.full(len(mesh.points) + inner * len(mesh.edges), FREE)
        for side in np.flatnonzero(~self.curves.closed):
            exits[members[on[:, side]]] = side
        exits[members[boundary & self.curves.inside((signs >= 0).all(axis=1))]] = TARGET

        on_kink = on[:, 4 + self.curves.problem.wall_count :].any(axis=1)
        x, straightened = self._positions(
            element, on_edges, on & ((boundary | on_kink) & ~on[:, :4].any(axis=1))[:, None]
        )
        return Nodes(x, np.hstack([mesh.cells, len(mesh.points) + on_edges]), exits, straightened)

    def _positions(self, element: Element, on_edges: np.ndarray, on: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Edges bend to the curves that `on` marks. Those of a cell that this would fold stay straight."""
        mesh, inner, bent = self.mesh, element.degree - 1, np.any(on, axis=1)
        first, second = mesh.points[mesh.edges[bent].T]
        chords = (first[:, None] + element.knots[:, None] * (second - first)[:, None]).reshape(-1, 2)
        reach = np.repeat(np.linalg.norm((second - first) / mesh.unit, axis=1), inner)
        moved = self.curves.project(chords, np.repeat(on[bent], inner, axis=0), mesh.unit, reach)
        shifts = np.zeros((len(bent), inner, 2))
        shifts[bent] = (moved - chords).reshape(-1, inner, 2)

        x, curved = element.nodes @ mesh.points[mesh.cells], np.flatnonzero(bent[mesh.cell_edges].any(axis=1))
        (xr, yr), (xs, ys) = element.jacobians(x[curved] + element.blend @ shifts.reshape(-1, 2)[on_edges[curved]])
        volume = xr * ys - xs * yr
        folding = np.intersect1d(
            mesh.cell_edges[curved[volume.min(axis=1) < 0.2 * volume.max(axis=1)]], np.nonzero(bent)
        )
        shifts[folding] = 0
        x[curved] += element.blend @ shifts.reshape(-1, 2)[on_edges[curved]]
        return x, np.any(np.isin(mesh.cell_edges, folding), axis=1)
