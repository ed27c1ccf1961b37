"""A point of a sweep that is continued from its neighbours has the channels and the numbers of a single run."""

import pytest

from ldp.asymptotics.instanton import find_instanton
from ldp.model.system import System
from ldp.model.targets import Target

MAIER_STEIN = ["x - x^3 - k*x*y^2", "-(1 + x^2)*y"]
BUMP = "exp(-(4*k)^2)"
"""1 at k = 0, and nothing at k = -1 or 1."""


def solve(drift, to, k, neighbours=(), attractor=(-1, 0)):
    system = System(variables=["x", "y"], parameters={"k": k}, drift=drift, attractor=attractor)
    return find_instanton(system, Target(system, to), neighbours=neighbours)


def between(drift, to, values, **keys):
    """The middle one of three points, after a check against a single run; and its neighbours."""
    left, single, right = (solve(drift, to, k, **keys) for k in values)
    result = solve(drift, to, values[1], [left, right], **keys)
    assert (result.status, result.cause, result.paths) == (single.status, single.cause, single.paths)
    assert result.channel_barrier.values == pytest.approx(single.channel_barrier.values, rel=1e-6)
    assert result.channel_prefactor.values == pytest.approx(single.channel_prefactor.values, rel=1e-4)
    assert len(result.fixed_points) >= len(single.fixed_points)
    return result, left, right


@pytest.mark.parametrize(
    ("drift", "to", "values"),
    [
        (MAIER_STEIN, "x >= 0", (7, 7.4, 8)),
        (["x - x^3 + k - x*y", "-y + x*(1 - x^2)/2"], {"attractor": [1, 0]}, (0, 0.04, 0.1)),
        (["x - x^3 - y", "-y + x + 1"], "x + y^2 >= k", (-0.5, -0.45, -0.4)),
    ],
)
def test_plain_stretch_is_continued(drift, to, values):
    result, _, _ = between(drift, to, values)
    assert result.continued


@pytest.mark.parametrize(("middle", "paths"), [(3.8, 1), (4.3, 2)])
def test_pitchfork_between_the_neighbours(middle, paths):
    result, left, right = between(MAIER_STEIN, "x >= 0", (3.5, middle, 4.5))
    assert (left.paths, result.paths, right.paths) == (1, paths, 2)


def test_wall_takes_over_from_the_saddle():
    result, left, right = between(["x - x^3", "-y"], "x >= 0.5 or y >= k", (0.75, 0.7, 0.65))
    assert (left.regime, result.regime, right.regime) == ("transition", "boundary", "boundary")
    assert result.barrier.item() == pytest.approx(0.49)


@pytest.mark.parametrize(
    ("drift", "to", "channels"),
    [
        ([f"x - x^3 - (2 + 5*{BUMP})*x*y^2", "-(1 + x^2)*y"], "x >= 0", 2),
        (["x - x^3", "-y"], f"x >= 0.5 or y >= 2 - 1.4*{BUMP}", 2),
        (["x - x^3", f"-y + 1.2*{BUMP}*y^2"], "basin", 2),
    ],
    ids=["mirror paths", "wall", "saddle"],
)
def test_channel_that_lives_only_between_the_neighbours(drift, to, channels):
    result, left, right = between(drift, to, (-1, 0, 1))
    assert [each.sizes["channel"] for each in (left, result, right)] == [1, channels, 1]


def test_neighbours_without_channels_or_of_another_system_are_ignored():
    nothing = solve(["-x - 1", "-k*y"], "basin", 1)
    line = System(variables="x", parameters={"k": 1}, drift="k*(x - x^3)", attractor=-1)
    other = find_instanton(line, Target(line, "basin"))
    result = solve(MAIER_STEIN, "x >= 0", 1, [nothing, other])
    assert not result.continued
    assert result.barrier.item() == pytest.approx(0.5)
