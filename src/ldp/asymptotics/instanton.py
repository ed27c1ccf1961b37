"""The `refined` method: every competitive way from the attractor to the target, with its barrier and prefactor."""

import math

import numpy as np
import xarray as xr

from ldp.asymptotics import causes, stored, wells
from ldp.asymptotics.exits import Exits
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.paths import with_path
from ldp.asymptotics.result import exit_dataset
from ldp.asymptotics.search import Search
from ldp.landscape.flow import follow
from ldp.landscape.search import Landscape
from ldp.model.findings import SIDE_WELL, Finding
from ldp.model.system import System
from ldp.model.targets import Target

_DEFAULT = RefinedOptions()


def find_instanton(system: System, target: Target, options: RefinedOptions = _DEFAULT) -> xr.Dataset:
    """Barrier, prefactor, regime and paths of the exit, in the limit of weak noise.

    It needs no network and no grid, and its cost grows as dim^3. Choose it in any dimension once the barrier is
    several times eps; `times.asymptotic_time` turns the result into a time.
    """
    with np.errstate(all="ignore"):  # trial points may overflow, or lie where the drift is undefined
        ham = Hamiltonian(system)
        search = Search(ham, Landscape(ham, options.effort))
        return _result(Exits(search, ScaledTarget(ham, target), options))


def _result(exits: Exits) -> xr.Dataset:
    ham = exits.ham
    found = sorted(exits.channels.found, key=lambda found: found.channel.action)
    finding = _overruling(exits)
    gap: tuple[float, Finding | None] = (math.inf, None)
    if not finding and exits.target.kind != "basin" and found[0].channel.is_barrier:
        depth, well = wells.deepest(exits.search, exits.target)
        if not depth:
            finding = causes.finding(SIDE_WELL, ham, well)
        elif math.isfinite(depth):
            gap = depth, causes.finding(SIDE_WELL, ham, well)
    result = exit_dataset(ham.system, [with_path(ham, each) for each in found], finding=finding, gap=gap)
    orbits = [each.solution.orbit if each.solution else None for each in found]
    return result.assign(stored.variables(ham, orbits, exits.search.landscape.points))


def _overruling(exits: Exits) -> Finding | None:
    """What spoils the result as a whole, whatever its channels say."""
    ham = exits.ham
    channels = exits.channels
    if not ham.covariance.any():
        return causes.finding(causes.QUIET_ATTRACTOR, ham, ham.origin)
    for start in ham.scaled(ham.system.starts):
        if start.any():
            trajectory = follow(ham, start)
            if trajectory.fate != "home" or exits.target.depth(trajectory.points).max() >= 0:
                return causes.finding(causes.START_OUTSIDE, ham, start)
    if channels.lowest_non_minimum and channels.lacks_lowest():
        return causes.finding(causes.NO_MINIMUM, ham, channels.lowest_non_minimum.end)
    has_barrier = any(found.channel.is_barrier for found in channels.found)
    if not channels.found or not (exits.whole_paths or has_barrier):
        return causes.finding(causes.NO_PATH, ham, ham.origin)
    return None
