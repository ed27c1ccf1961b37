"""The WKB form of the stationary density, p = C(x) eps^(-n/2) exp(-V(x) / eps), from a trained network."""

import numpy as np
import xarray as xr

from ldp.asymptotics.hamiltonian import Hamiltonian
from ldp.asymptotics.learned.integrand import learned_integrand
from ldp.asymptotics.learned.orbits import carried_integral
from ldp.landscape.attractors import stability
from ldp.model.findings import Finding
from ldp.model.results import with_finding
from ldp.model.system import System
from ldp.quasipotential import causes
from ldp.quasipotential.assessment import grid
from ldp.quasipotential.surface import Surface
from ldp.quasipotential.thresholds import C_TOLERANCE, DENSITY_TOLERANCE, RESTING
from ldp.quasipotential.uphill import Uphill

_NEAR = 5e-4  # how closely a path approaches the attractor, in box widths
_CHECKS = (0.2, 0.4, 0.55, 0.7, 0.8, 0.9, 1.0)  # where I is checked, as ranks of the nodes by the error of V


def wkb_density(system: System, network: xr.Dataset) -> xr.Dataset:
    """V and C = sqrt(det Hbar / (2 pi)^n) exp(-I) on the network's grid, with I taken along the path to each node.

    It is the density of one well, before paths leave it. Both are NaN where V is too uncertain for its Hessian to be
    believed, or no path joins node and attractor.
    """
    result = grid(system, network, nodes=41 if "ceiling" in network else 61)
    x, covered = result["position"].values, result["covered"].values
    value, error, integral = np.full((3, *covered.shape), np.nan)
    finding = causes.stored_finding(network)
    if network["recipe"] == "paper":
        finding = Finding(causes.ROUGH_RECIPE, "the paper's recipe is too rough for the Hessian that C needs")
    elif not finding and not covered.any():
        finding = Finding(causes.PLANE_MISSES, "the plane of the grid misses the region where V was learned")
    elif not finding:
        surface = Surface(system, network)
        with np.errstate(all="ignore"):
            value[covered], error[covered], integral[covered] = _fields(surface, x[covered])
        if np.isfinite(integral).sum() <= np.isfinite(error).sum() / 3:
            cause = causes.ROUGH_FIT if surface.is_from_paths else causes.ROUGH_NETWORK
            finding = Finding(cause, "V is too uncertain on most of the grid for C to be found")
    value[np.isnan(integral)] = np.nan
    factor = np.exp(-integral - np.linalg.slogdet(2 * np.pi * system.covariance)[1] / 2)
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


def _fields(surface: Surface, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """V, its error, and I where that can be trusted."""
    value, error, sheet = surface(x)
    doubt = error / np.maximum(value, surface.usual)
    integral = np.full(len(x), np.nan)
    for k, flow in enumerate(surface.flows):
        chosen = (sheet == k) & (doubt <= DENSITY_TOLERANCE)
        integral[chosen] = _integrals(flow, x[chosen])
        integral[chosen] = _checked(flow, x[chosen], integral[chosen], doubt[chosen])
    return value, error, integral


def _integrals(flow: Uphill, starts: np.ndarray) -> np.ndarray:
    """I along the path to each start; NaN if that rests at a saddle, since the form fails on the basin's edge."""
    system, home = flow.system, flow.system.attractor
    slowest = stability(system, home)
    integrand = learned_integrand(flow, [home])

    def rates(x: np.ndarray) -> np.ndarray:
        pull = np.linalg.norm(system.drift(x) / flow.sizes, axis=-1) / slowest
        resting = pull < RESTING * flow.distance(x, home) - _NEAR
        return np.where(resting, np.nan, integrand(x))[..., None]

    return flow.integrals(starts, rates, lambda x: flow.is_home(x, _NEAR), tolerance=1e-4)[0][:, 0]


def _checked(flow: Uphill, x: np.ndarray, integral: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """I where V is no more in doubt than at the last node that the Riccati equation confirms, going by doubt."""
    order = np.argsort(doubt)
    order = order[np.isfinite(integral[order])]
    if not len(order):
        return integral
    ham = Hamiltonian(flow.system)
    confirmed = -np.inf
    for node in order[(np.array(_CHECKS) * (len(order) - 1)).astype(int)]:
        if not abs(carried_integral(ham, flow, x[node]) - integral[node]) <= C_TOLERANCE:
            break
        confirmed = doubt[node]
    return np.where(doubt <= confirmed, integral, np.nan)
