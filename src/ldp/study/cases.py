"""A system's entry as cases: one for each point of its sweeps, all on one branch of the attractor."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from ldp.engine.cases import Case, Exit
from ldp.engine.methods import METHODS
from ldp.landscape.attractors import settle, stability
from ldp.landscape.roots import newton
from ldp.model.equations import Equations
from ldp.model.errors import ModelError, within
from ldp.model.expressions import parse
from ldp.model.spec import SystemSpec
from ldp.model.system import Dynamics, System
from ldp.model.targets import Target
from ldp.model.tokens import plain
from ldp.states.finding import any_stable_state, find_states
from ldp.study.schema import ExitSpec, Sweep, SystemEntry
from ldp.study.states import LOST, with_states
from ldp.study.values import noise_levels, numbers

Index = tuple[int, ...]
Point = np.ndarray | None
"""None where a stable state does not exist."""


def cases_of(name: str, entry: SystemEntry, folder: Path) -> list[Case]:
    """Every case, checked. What is wrong at the anchor is refused; elsewhere it becomes a note."""
    axes = {key: _axis(key, given) for key, given in entry.parameters.items() if isinstance(given, Sweep)}
    keys = {key: getattr(entry, key) for key in SystemSpec.model_fields}
    keys["parameters"] = entry.parameters | {key: repr(values[0]) for key, values in axes.items()}
    keys["attractor"] = entry.attractor or _first_guess(entry)
    spec = SystemSpec.model_construct(**keys)
    equations = Equations(spec, folder)
    grid: dict[Index, Dynamics] = {}
    for index in product(*(range(len(values)) for values in axes.values())):
        changes = {plain(key).strip(): values[i] for (key, values), i in zip(axes.items(), index, strict=True)}
        grid[index] = Dynamics(spec, equations, changes)

    guesses = entry.states if isinstance(entry.states, dict) else {}
    branches = {}
    for state, guess in guesses.items():
        with within("states", state):
            branches[state] = _branch(grid, guess)[1]
    if entry.states == "find" and entry.attractor is None:
        if entry.exits:
            raise ModelError("with `states: find`, the exits need it to say where paths start", ("attractor",))
        attractors = {index: any_stable_state(dynamics) for index, dynamics in grid.items()}
        anchor = next((index for index in grid if attractors[index] is not None), None)
        if anchor is None:
            raise ModelError("no stable state was found; give a guess of one as `attractor`", ("states",))
    else:
        with within("attractor"):
            anchor, attractors = _branch(grid, spec.attractor)

    cases = []
    for index, dynamics in grid.items():
        positions = {state: branch[index] for state, branch in branches.items()}
        attractor = attractors[index]
        if attractor is None and not entry.exits:
            attractor = next((x for x in positions.values() if x is not None), None)
        swept = {key: dynamics.parameters[plain(key).strip()] for key in axes}
        case = _case(name, swept, entry, dynamics, attractor, index == anchor)
        with within("states"):
            cases.append(_with_states(case, positions) if entry.states else case)
    return cases


def _first_guess(entry: SystemEntry) -> list[str]:
    return next(iter(entry.states.values())) if isinstance(entry.states, dict) else ["0"]


def _case(
    name: str, swept: dict[str, float], entry: SystemEntry, dynamics: Dynamics, attractor: Point, is_anchor: bool
) -> Case:
    system, note = _system(dynamics, attractor, is_anchor)
    for method in entry.methods if is_anchor else ():
        with within(method):
            METHODS[method].check(system, entry)
    exits = {}
    for exit_name, given in entry.exits.items():
        with within(*(("exits", exit_name) if given.eps else ()), "eps"):
            eps = noise_levels(given.eps or entry.eps, dynamics.number)
        with within("exits", exit_name):
            exits[exit_name] = _exit(exit_name, given, eps, system, note, is_anchor)
    return Case(name, swept, entry, system, exits, is_anchor)


def _with_states(case: Case, positions: dict[str, Point]) -> Case:
    if case.system is None:
        return replace(case, lost_states=dict.fromkeys(positions or [""], LOST))
    if not positions:
        positions = {f"state{k}": x for k, x in enumerate(find_states(case.system), start=1)}
    return with_states(case, positions, noise_levels(case.entry.eps, case.system.number) if case.entry.eps else [])


def _axis(key: str, given: Sweep) -> list[float]:
    with within("parameters", key, "sweep"):
        return sorted(numbers(given.sweep, lambda text: float(parse(text, {}))))


def _misfit(dynamics: Dynamics, texts: list[str]) -> float:
    """How far the guess lies from a stable fixed point."""
    try:
        guess = dynamics.point(texts)
    except ModelError:
        return np.inf
    root = newton(dynamics, guess)
    return float(np.linalg.norm(root - guess)) if root is not None and stability(dynamics, root) else np.inf


def _branch(grid: dict[Index, Dynamics], guess: list[str]) -> tuple[Index, dict[Index, Point]]:
    """The anchor, where the guess fits best; and the stable state at every point, followed outwards from there."""
    anchor = min(grid, key=lambda index: _misfit(grid[index], guess)) if len(grid) > 1 else next(iter(grid))
    found: dict[Index, Point] = {anchor: settle(grid[anchor], grid[anchor].point(guess))}
    for index in sorted(grid.keys() - {anchor}, key=lambda i: np.abs(np.subtract(i, anchor)).sum()):
        offset = np.subtract(index, anchor)
        axis = np.flatnonzero(offset)[-1]
        before = (*index[:axis], index[axis] - int(np.sign(offset[axis])), *index[axis + 1 :])
        start = found[before]
        found[index] = None if start is None else grid[before].followed(grid[index], start)
    return anchor, found


def _system(dynamics: Dynamics, attractor: Point, strict: bool) -> tuple[System | None, str]:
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


def _exit(name: str, given: ExitSpec, eps: list[float], system: System | None, note: str, strict: bool) -> Exit:
    try:
        with within("to"):
            return Exit(name, eps, Target(system, given.to) if system else None, note)
    except ModelError as error:
        if strict:
            raise
        return Exit(name, eps, None, str(error))
