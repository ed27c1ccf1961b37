"""A system's entry as cases: one for each point of its sweeps, all on one branch of the attractor."""

from itertools import product
from pathlib import Path

import numpy as np

from ldp.engine.cases import Case, Exit
from ldp.engine.methods import METHODS
from ldp.landscape.attractors import stability
from ldp.landscape.roots import newton
from ldp.model.equations import Equations
from ldp.model.errors import ModelError, within
from ldp.model.expressions import parse
from ldp.model.spec import SystemSpec
from ldp.model.system import Dynamics, System
from ldp.model.targets import Target
from ldp.model.tokens import plain
from ldp.study.schema import ExitSpec, Sweep, SystemEntry
from ldp.study.values import noise_levels, numbers

Index = tuple[int, ...]


def cases_of(name: str, entry: SystemEntry, folder: Path) -> list[Case]:
    """Every case, checked. What is wrong at the anchor is refused; elsewhere it becomes a note."""
    axes = {key: _axis(key, given) for key, given in entry.parameters.items() if isinstance(given, Sweep)}
    keys = {key: getattr(entry, key) for key in SystemSpec.model_fields}
    keys["parameters"] = entry.parameters | {key: repr(values[0]) for key, values in axes.items()}
    spec = SystemSpec.model_construct(**keys)
    equations = Equations(spec, folder)
    grid: dict[Index, Dynamics] = {}
    for index in product(*(range(len(values)) for values in axes.values())):
        changes = {plain(key).strip(): values[i] for (key, values), i in zip(axes.items(), index, strict=True)}
        grid[index] = Dynamics(spec, equations, changes)

    anchor = min(grid, key=lambda index: _misfit(grid[index])) if len(grid) > 1 else next(iter(grid))
    attractors = _branch(grid, anchor)
    cases = []
    for index, dynamics in grid.items():
        swept = {key: dynamics.parameters[plain(key).strip()] for key in axes}
        system, note = _system(dynamics, attractors[index], index == anchor)
        for method in entry.methods if index == anchor else ():
            with within(method):
                METHODS[method].check(system, entry)
        exits = {}
        for exit_name, given in entry.exits.items():
            with within("exits", exit_name):
                exits[exit_name] = _exit(exit_name, given, dynamics, system, note, index == anchor)
        cases.append(Case(name, swept, entry, system, exits, index == anchor))
    return cases


def _axis(key: str, given: Sweep) -> list[float]:
    with within("parameters", key, "sweep"):
        return sorted(numbers(given.sweep, lambda text: float(parse(text, {}))))


def _misfit(dynamics: Dynamics) -> float:
    """How far the guess lies from a stable fixed point."""
    try:
        guess = dynamics.point(dynamics.spec.attractor)
    except ModelError:
        return np.inf
    root = newton(dynamics, guess)
    return float(np.linalg.norm(root - guess)) if root is not None and stability(dynamics, root) else np.inf


def _branch(grid: dict[Index, Dynamics], anchor: Index) -> dict[Index, np.ndarray | None]:
    """The attractor at every point, each followed from the neighbour that lies towards the anchor."""
    found: dict[Index, np.ndarray | None] = {anchor: System.of(grid[anchor]).attractor}
    for index in sorted(grid.keys() - {anchor}, key=lambda i: np.abs(np.subtract(i, anchor)).sum()):
        offset = np.subtract(index, anchor)
        axis = np.flatnonzero(offset)[-1]
        before = (*index[:axis], index[axis] - int(np.sign(offset[axis])), *index[axis + 1 :])
        start = found[before]
        found[index] = None if start is None else grid[before].followed(grid[index], start)
    return found


def _system(dynamics: Dynamics, attractor: np.ndarray | None, strict: bool) -> tuple[System | None, str]:
    if attractor is None:
        return None, (
            "the attractor's branch ends, or loses its stability, before this value of the parameters; "
            "to study another stable state, add a system with a guess near it"
        )
    try:
        return System.of(dynamics, attractor), ""
    except ModelError as error:
        if strict:
            raise
        return None, str(error)


def _exit(name: str, given: ExitSpec, dynamics: Dynamics, system: System | None, note: str, strict: bool) -> Exit:
    with within("eps"):
        eps = noise_levels(given.eps, dynamics.number)
    try:
        with within("to"):
            return Exit(name, eps, Target(system, given.to) if system else None, note)
    except ModelError as error:
        if strict:
            raise
        return Exit(name, eps, None, str(error))
