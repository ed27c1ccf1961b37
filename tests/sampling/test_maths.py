import numba
import numpy as np
import pytest
from scipy import special

from ldp.model.codegen import FUNCTIONS
from ldp.sampling import maths

SIZES = np.concatenate([np.logspace(-12, 2.5, 400), np.linspace(0, 7, 400)])
POINTS = np.concatenate([SIZES, -SIZES, [1, -1, np.nan]])
BINARY = ("maximum", "power", "atan2")
REFERENCES = {"erf": special.erf, "step": lambda x: np.heaviside(x, 0.5)}


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name not in (*BINARY, "ipow")])
def test_a_function_matches_numpy_inside_and_outside_its_domain(name):
    with np.errstate(all="ignore"):
        expected = (REFERENCES.get(name) or getattr(np, name))(POINTS)
    found = [getattr(maths, name)(x) for x in POINTS]
    periodic = name in ("sin", "cos", "tan")
    np.testing.assert_allclose(found, expected, rtol=1e-10 if name == "tan" else 1e-13, atol=1e-13 * periodic)


@pytest.mark.parametrize("name", BINARY)
def test_a_function_of_two_arguments_matches_numpy(name):
    x, y = np.meshgrid(*[[-3, -2, -0.7, 0, 1e-3, 0.5, 2, 3, 40.5]] * 2)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x, y)
    found = [getattr(maths, name)(*pair) for pair in zip(x.flat, y.flat, strict=True)]
    np.testing.assert_allclose(found, expected.ravel(), rtol=1e-13)


def test_whole_powers():
    assert numba.njit(lambda x: (maths.ipow(x, 2), maths.ipow(x, 7)))(-1.5) == (2.25, -(1.5**7))


def test_overflow_and_underflow_give_the_limits():
    assert [maths.exp(x) for x in (-np.inf, -1e4, 1e4, np.inf)] == [0, 0, np.inf, np.inf]
    assert [maths.tanh(x) for x in (-1e4, 1e4)] == [-1, 1]
    assert maths.log(np.inf) == np.inf
