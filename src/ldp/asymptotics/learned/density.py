"""The WKB form of the stationary density, p = C(x) eps^(-n/2) exp(-V(x) / eps), from a trained network."""

import numpy as np
import xarray as xr

from ldp.asymptotics.learned.flow import MOST_STEPS, Uphill
from ldp.model.fixed_points import stability
from ldp.model.system import System
from ldp.quasipotential.assessment import grid
from ldp.quasipotential.residual import REMEDY

TOLERANCE = 1e-5  # estimated error of V at a node, as a fraction of V, up to which C is given there
NEAR = 1e-4  # how closely a path approaches the attractor, in box widths
SLOW = 0.03  # a path rests at a saddle if the drift falls below this fraction of the attractor's weakest pull


def wkb_density(system: System, network: xr.Dataset) -> xr.Dataset:
    """V and C = sqrt(det Hbar / (2 pi)^n) exp(-I) on the network's grid, with I taken along the path to each node.

    It is the density of one well, before paths leave it. The residual of the Hamilton-Jacobi equation, integrated along
    the same path, estimates the error of V. Both are NaN where that is too large, or no path joins node and attractor.
    """
    result = grid(system, network)
    x, covered = result["position"].values, result["covered"].values
    value, factor, error = np.full((3, *covered.shape), np.nan)
    status, note = network["status"].item(), network["note"].item()
    if network["recipe"] == "paper":
        status, note = "unconverged", "the paper's recipe is too rough for the Hessian that C needs; use gauss_newton"
    elif status == "ok" and covered.any():
        flow = Uphill(system, network)
        with np.errstate(all="ignore"):
            integral, error[covered] = _integrals(flow, x[covered])
            value[covered] = flow.net.value(x[covered])
            factor[covered] = np.exp(-integral - np.linalg.slogdet(2 * np.pi * system.covariance)[1] / 2)
        trusted = error <= TOLERANCE * np.maximum(value, 0.1 * np.nanmedian(value))
        value[~trusted] = factor[~trusted] = np.nan
        if trusted.sum() <= np.isfinite(error).sum() / 2:
            status, note = "unconverged", f"V is too uncertain on most of the grid for C to be found; {REMEDY}"
    elif status == "ok":
        status, note = "not_applicable", "the plane of the grid misses the region where V was learned; give a `box`"
    dims = result["covered"].dims
    return result.assign(
        V=(dims, value, {"long_name": "learned quasipotential"}),
        C=(dims, factor, {"long_name": "WKB prefactor, without its factor eps^(-n/2)"}),
        V_error=(dims, error, {"long_name": "estimated error of V"}),
        status=((), status, {"long_name": "status"}),
        note=((), note, {"long_name": "cause and remedy, where the status is not ok"}),
    )


def _integrals(flow: Uphill, starts: np.ndarray) -> np.ndarray:
    """I and the integral of |h(x, grad V)| along the path to each start.

    They are NaN unless it comes from the attractor without resting at a saddle: the form fails on the basin's edge.
    """
    system, home = flow.system, flow.system.attractor
    totals, x, left = np.zeros((2, len(starts))), starts.copy(), np.arange(len(starts))
    slowest, steps = stability(system, home), 0
    # In stages, so that paths which have arrived or are lost can be dropped.
    for _ in range(30):
        for times, weights, nodes, ends in flow.backwards(x[left], tolerance=1e-5, nodes=2):
            b, p = system.drift(nodes), flow.net.gradient(nodes)
            energy = np.vecdot(p, b + np.matvec(system.diffusion(nodes), p) / 2)
            totals[:, left] += weights @ np.stack([flow.integrand(nodes, [home]), np.abs(energy)])
            resting = np.linalg.norm(b / flow.sizes, axis=-1) / slowest < SLOW * flow.distance(nodes, home) - NEAR
            totals[:, left[resting.any(axis=0)]] = np.nan
            x[left], steps = ends, steps + 1
            if -times[-1] * slowest > 2 or steps > MOST_STEPS:
                break
        going = (flow.distance(x, home) > NEAR) & (flow.outside(x) < flow.margin / 2) & np.isfinite(totals[0])
        left = np.flatnonzero(going)
        if not len(left) or steps > MOST_STEPS:
            break
    return np.where(flow.distance(x, home) <= NEAR, totals, np.nan)
