"""The settings that are written in a system's own variables, read and checked against it."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ldp.model.equations import each
from ldp.model.errors import ModelError, within
from ldp.model.expressions import parse_condition
from ldp.model.symbolic import REWRITES, Step
from ldp.model.system import System
from ldp.sampling.weighted_ensemble.options import OwnBins, Segment, WeightedEnsembleOptions


@dataclass(frozen=True)
class Inputs:
    progress: list[sp.Expr]
    centres: np.ndarray | None
    targeted: list[sp.Expr]  # one or none
    segment: np.ndarray | None
    observables: dict[str, sp.Expr]
    density: sp.Expr


def _observable(system: System, text: str) -> sp.Expr:
    if not set(text) & set("<>≤≥"):
        return system.parse(text)
    clauses = parse_condition(text, system.scope.names).clauses
    return Step(REWRITES[sp.Max](*(REWRITES[sp.Min](*clause) for clause in clauses)))


def read_inputs(system: System, options: WeightedEnsembleOptions) -> Inputs:
    """Raises a ModelError that names the setting at fault."""
    progress, centres, segment, observables = [], None, None, {}
    if isinstance(options.bins, OwnBins):
        with within("bins", "progress"):
            progress = each([axis.of for axis in options.bins.progress or ()], system.parse)
        with within("bins", "voronoi"):
            centres = np.array(each(options.bins.voronoi, system.point)) if options.bins.voronoi else None
    with within("allocation", "targeted"):
        targeted = [system.parse(options.targeted)] if options.targeted else []
    if isinstance(options.initial, Segment):
        with within("initial"):
            segment = np.array([system.point(options.initial.first), system.point(options.initial.last)])
            if ((segment < system.bounds[:, 0]) | (segment > system.bounds[:, 1])).any():
                raise ModelError("an end lies outside `bounds`; change one of them")
    for name, text in options.observables.items():
        with within("observables", name):
            observables[name] = _observable(system, text)
    with within("density", "of"):
        density = system.parse(options.density.of) if options.density.of else system.x[0]
    return Inputs(progress, centres, targeted, segment, observables, density)
