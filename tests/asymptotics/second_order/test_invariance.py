"""Changes of a system that leave the corrections alone, or scale them in a known way."""

import pytest

DRIFT = ["x*(1 - x^2 + 0.4*x*(1 + x) + 0.3*y)", "-2*y + 0.6*x*(1 - x^2)"]
NOISE = [["1 + 0.3*sin(y)", "0.3", "0"], ["0", "1 + x/5", "0.2*x"]]


@pytest.fixture(scope="module", params=["x + y^2/10 >= -0.5", "x >= 0", "x >= 0.6"])
def to(request):
    return request.param


@pytest.fixture(scope="module")
def original(solve, to):
    return solve(to, drift=DRIFT, noise=NOISE, calculus="stratonovich")


def assert_same(changed, original, gain=1):
    assert changed.correction_sqrt.item() == pytest.approx(gain * original.correction_sqrt.item(), rel=1e-4, abs=1e-7)
    assert changed.correction.item() == pytest.approx(gain**2 * original.correction.item(), rel=1e-3)


def test_change_of_coordinates_and_units(solve, to, original):
    """u = 1000 (x + 0.4 y^2) and v = sinh(y) / 1000. Stratonovich noise follows the chain rule."""

    def pushed(dx, dy):
        return [f"1000*(({dx}) + 0.8*y*({dy}))", f"cosh(y)*({dy})/1000"]

    noise = [list(row) for row in zip(*(pushed(*column) for column in zip(*NOISE, strict=True)), strict=True)]
    keys = {"variables": ["u", "v"], "attractor": [-1000, 0], "calculus": "stratonovich"}
    old = {"y": "asinh(1000*v)", "x": "u/1000 - 0.4*y^2"}
    assert_same(solve(to, drift=pushed(*DRIFT), noise=noise, definitions=old, **keys), original)


def test_rescaling_of_time_and_noise(solve, to, original):
    """Time runs 400 times as fast, and eps is multiplied by 9."""
    drift, noise = [f"400*({b})" for b in DRIFT], [[f"60*({s})" for s in row] for row in NOISE]
    assert_same(solve(to, drift=drift, noise=noise, calculus="stratonovich"), original, gain=3)


def test_order_of_variables_and_one_that_only_follows(solve, to, original):
    keys = {"variables": ["z", "y", "x"], "attractor": [0, 0, -1], "calculus": "stratonovich"}
    changed = solve(to, drift=["x*y - 3*z", *DRIFT[::-1]], noise=[["0.5", "0", "1"], *NOISE[::-1]], **keys)
    assert_same(changed, original)
