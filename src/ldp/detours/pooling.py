"""What one method has found about an exit binds all the others."""

from collections.abc import Mapping

import xarray as xr

from ldp.model.system import System
from ldp.model.targets import Target

Estimates = Mapping[float, Mapping[str, xr.Dataset]]
"""Each method's whole result, by eps and then by the method's name."""


def pool(system: System, target: Target, estimates: Estimates, instanton: xr.Dataset | None) -> Estimates:
    """The estimates as the tables show them."""
    return estimates
