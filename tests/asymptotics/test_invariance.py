"""Changes of a system whose effect on the answer theory gives, so that no reference value is needed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldp.asymptotics.instanton import find_instanton
from ldp.model.system import System
from ldp.model.targets import Target

quick = settings(derandomize=True, max_examples=3, deadline=None, database=None)


def hundredths(low, high):
    return st.integers(round(100 * low), round(100 * high)).map(lambda k: k / 100)


@st.composite
def models(draw):
    """A double well with no potential, a state-dependent 2-by-3 noise, and a wall before or after the saddle."""
    c, d, e, f = (draw(hundredths(-0.6, 0.6)) for _ in range(4))
    drift = [f"x - x^3 + ({c})*x*y", f"-({draw(hundredths(0.5, 2))})*y + ({d})*x*(1 - x^2)"]
    noise = [[f"1 + ({e})*sin(y)", "0.3", "0"], ["0", f"1 + ({f})*x/3", "0.2*x"]]
    return drift, noise, draw(st.sampled_from(["x + y^2/10 >= -0.5", "x >= 0.6"]))


def answer(drift, noise, to, calculus="stratonovich", variables=("x", "y"), attractor=(-1, 0), **keys):
    system = System(variables=variables, drift=drift, noise=noise, calculus=calculus, attractor=attractor, **keys)
    result = find_instanton(system, Target(system, to))
    assert result.status == "ok", result.note.item()
    return result


def assert_same(changed, original, barrier=1, prefactor=1):
    assert (changed.regime, changed.paths) == (original.regime, original.paths)
    assert changed.barrier.item() == pytest.approx(barrier * original.barrier.item(), rel=1e-6)
    assert changed.prefactor.item() == pytest.approx(prefactor * original.prefactor.item(), rel=1e-4)


@quick
@given(models(), hundredths(-0.5, 0.5), st.sampled_from([1000, 1, 0.001]))
def test_change_of_coordinates(model, bend, unit):
    """u = unit (x + bend y^2) and v = sinh(y) / unit. Stratonovich noise follows the chain rule."""
    drift, noise, to = model

    def pushed(dx, dy):
        return [f"{unit}*(({dx}) + 2*({bend})*y*({dy}))", f"cosh(y)*({dy})/{unit}"]

    rows = [list(row) for row in zip(*(pushed(*column) for column in zip(*noise, strict=True)), strict=True)]
    old = {"y": f"asinh({unit}*v)", "x": f"u/{unit} - ({bend})*y^2"}
    changed = answer(pushed(*drift), rows, to, variables=["u", "v"], attractor=[-unit, 0], definitions=old)
    assert_same(changed, answer(*model))


@quick
@given(models(), st.sampled_from([1e-4, 7, 1e5]), st.sampled_from(["ito", "stratonovich"]))
def test_rescaling_of_time(model, speed, calculus):
    drift, noise, to = model
    faster = [f"{speed}*({b})" for b in drift], [[f"sqrt({speed})*({s})" for s in row] for row in noise]
    assert_same(answer(*faster, to, calculus), answer(*model, calculus), prefactor=1 / speed)


@quick
@given(models(), st.sampled_from([1e-4, 3, 1e3]), st.sampled_from(["ito", "stratonovich"]))
def test_rescaling_of_noise(model, gain, calculus):
    """It is the same as multiplying eps by gain^2."""
    drift, noise, to = model
    original, louder = answer(*model, calculus), [[f"{gain}*({s})" for s in row] for row in noise]
    assert_same(answer(drift, louder, to, calculus), original, gain**-2, gain ** (2 * original.eps_power.item()))


@quick
@given(models(), st.permutations(range(3)))
def test_permutation_and_a_variable_that_only_follows(model, order):
    drift, noise, to = model
    columns = ["x", "y", "z"], [*drift, "x*y - 2*z"], [*noise, ["0.5", "0", "1"]], [-1, 0, 0]
    variables, drift, noise, attractor = ([column[k] for k in order] for column in columns)
    assert_same(answer(drift, noise, to, variables=variables, attractor=attractor), answer(*model))
