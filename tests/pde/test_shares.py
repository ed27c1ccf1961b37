"""The chance of each part of a target, against the splitting probability of dx = -x dt + sqrt(eps) dB."""

import numpy as np
import pytest
from scipy.special import erfi

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.solve import solve_pde

EPS = 0.05
LINE = {"variables": "x", "drift": "-x", "attractor": 0}
PLANE = {"variables": ["x", "y"], "drift": ["-x", "x - y"], "attractor": 0}


def shares(keys, to):
    system = System(**keys)
    result = solve_pde(system, Target(system, to), EPS, shares=True)
    return result.clause_share.values, result.clause_share_error.values


@pytest.mark.parametrize("keys", [LINE, PLANE, PLANE | {"start": [0.55, 0]}])
@pytest.mark.parametrize("low", [-0.65, -1.25])
def test_shares_keep_their_digits(keys, low):
    below, at, above = erfi(np.array([low, keys.get("start", [0])[0], 0.6]) / np.sqrt(EPS))
    found, errors = shares(keys, f"x <= {low} or x >= 0.6")
    exact = np.array([above - at, at - below]) / (above - below)
    assert (np.abs(found / exact - 1) < errors).all()
    assert errors.max() <= 1e-3


def test_clauses_that_meet_share_by_symmetry():
    found, errors = shares(PLANE | {"drift": ["-x", "-y"]}, "x >= 0.5 or y >= 0.5 or x <= -3")
    assert (np.abs(2 * found[:2] - 1) < errors[:2]).all()
    assert np.isnan(found[2])
