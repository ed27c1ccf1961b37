"""The WKB form of the stationary density, p = C(x) eps^(-n/2) exp(-V(x) / eps), from a trained network."""

import numpy as np
import xarray as xr

from ldp.asymptotics.learned.integrand import learned_integrand
from ldp.landscape.attractors import stability
from ldp.model.findings import Finding
from ldp.model.results import with_finding
from ldp.model.system import System
from ldp.quasipotential import causes
from ldp.quasipotential.assessment import grid
from ldp.quasipotential.network import Network
from ldp.quasipotential.thresholds import DENSITY_TOLERANCE, RESTING
from ldp.quasipotential.uphill import Uphill

_NEAR = 1e-4  # how closely a path approaches the attractor, in box widths


def wkb_density(system: System, network: xr.Dataset) -> xr.Dataset:
    """V and C = sqrt(det Hbar / (2 pi)^n) exp(-I) on the network's grid, with I taken along the path to each node.

    It is the density of one well, before paths leave it. The residual of the Hamilton-Jacobi equation, integrated along
    the same path, estimates the error of V. Both are NaN where that is too large, or no path joins node and attractor.
    """
    result = grid(system, network)
    x, covered = result["position"].values, result["covered"].values
    value, factor, error = np.full((3, *covered.shape), np.nan)
    finding = causes.stored_finding(network)
    if network["recipe"] == "paper":
        finding = Finding(causes.ROUGH_RECIPE, "the paper's recipe is too rough for the Hessian that C needs")
    elif not finding and not covered.any():
        finding = Finding(causes.PLANE_MISSES, "the plane of the grid misses the region where V was learned")
    elif not finding:
        flow = Uphill(system, Network.from_dataset(network), network["box"].values)
        with np.errstate(all="ignore"):
            integral, error[covered] = _integrals(flow, x[covered]).T
            value[covered] = flow.net.value(x[covered])
            factor[covered] = np.exp(-integral - np.linalg.slogdet(2 * np.pi * system.covariance)[1] / 2)
        trusted = error <= DENSITY_TOLERANCE * np.maximum(value, 0.1 * np.nanmedian(value))
        value[~trusted] = factor[~trusted] = np.nan
        if trusted.sum() <= np.isfinite(error).sum() / 2:
            finding = Finding(causes.ROUGH_NETWORK, "V is too uncertain on most of the grid for C to be found")
    dims = result["covered"].dims
    result = result.assign(
        V=(dims, value, {"long_name": "learned quasipotential"}),
        C=(dims, factor, {"long_name": "WKB prefactor, without its factor eps^(-n/2)"}),
        V_error=(dims, error, {"long_name": "estimated error of V"}),
        status=((), "ok", {"long_name": "status"}),
        note=((), "", {"long_name": "cause and remedy, where the status is not ok"}),
        cause=((), "", {"long_name": "name of the cause, where the status is not ok"}),
    )
    return with_finding(result, finding) if finding else result


def _integrals(flow: Uphill, starts: np.ndarray) -> np.ndarray:
    """I and the integral of |h(x, grad V)| along the path to each start.

    They are NaN unless it comes from the attractor without resting at a saddle: the form fails on the basin's edge.
    """
    system, home = flow.system, flow.system.attractor
    slowest = stability(system, home)
    integrand = learned_integrand(flow, [home])

    def rates(x: np.ndarray) -> np.ndarray:
        pull = np.linalg.norm(system.drift(x) / flow.sizes, axis=-1) / slowest
        resting = pull < RESTING * flow.distance(x, home) - _NEAR
        return np.stack([np.where(resting, np.nan, integrand(x)), np.abs(flow.energy(x))], axis=-1)

    return flow.integrals(starts, rates, tolerance=1e-5, near=_NEAR)[0]
