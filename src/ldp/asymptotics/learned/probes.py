"""V at the user's points from a network, checked against a least-action path to each."""

import math

import numpy as np
import xarray as xr

from ldp.asymptotics.probes import Probe, probe_dataset
from ldp.model.display import point_text
from ldp.model.findings import Finding
from ldp.model.system import System
from ldp.quasipotential import causes
from ldp.quasipotential.surface import Surface
from ldp.quasipotential.thresholds import BEYOND, V_TOLERANCE


def learned_probes(system: System, network: xr.Dataset, points: np.ndarray, paths: xr.Dataset | None) -> xr.Dataset:
    """The network's V at each row of `points`. Where `paths` has an `ok` value, that decides whether it is `ok`."""
    if not np.isfinite(network["weights"]).all():
        return probe_dataset([Probe(finding=causes.stored_finding(network))] * len(points))
    surface = Surface(system, network)
    values, errors, _ = surface(points)
    truths = np.full(len(points), np.nan) if paths is None else paths["V"].where(paths["status"] == "ok").values
    barrier = float(network["ceiling"]) / BEYOND if surface.is_from_paths else surface.usual
    rough = causes.ROUGH_FIT if surface.is_from_paths else causes.ROUGH_NETWORK
    probes = []
    finding: Finding | None
    for point, value, error, truth in zip(points, values, errors, truths, strict=True):
        miss = error if math.isnan(truth) else abs(value - truth)
        if math.isnan(value):
            finding = Finding(causes.NOT_LEARNED, f"the network does not know V at {point_text(point)}")
        elif miss > V_TOLERANCE * max(barrier, value):
            finding = Finding(rough, f"the network's V at {point_text(point)} is off by about {miss:.1e}")
        else:
            finding = causes.stored_finding(network) if math.isnan(truth) else None
        probes.append(Probe(value, max(error, miss), finding))
    return probe_dataset(probes)
