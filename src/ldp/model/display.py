"""A system as its author wrote it, for proofreading."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ldp.model.tokens import plain

if TYPE_CHECKING:
    from ldp.model.system import System


def point_text(x: np.ndarray) -> str:
    shown = np.where(np.abs(x) > 1e-14 * np.abs(x).max(), x, 0.0)
    return f"({', '.join(f'{value:.6g}' for value in shown[:8])}{', ...' * (len(x) > 8)})"


def system_text(system: "System") -> str:
    """One line for each equation and definition, and a last one for the parameters and the attractor."""
    equations = system.equations
    if equations.potential_text is None:
        drifts = [f"({_typed(text)})" for text in equations.drift_texts]
        definitions = []
    else:
        potential = _unused("U", system.scope.names)
        drifts = [f"-(d{potential}/d{name})" for name in system.variables]
        definitions = [f"{potential} = {_typed(equations.potential_text)}"]
    definitions += [f"{name} = {_typed(text)}" for name, text in system.spec.definitions.items()]
    noises = [_noise(row) for row in equations.noise_texts]
    rows = zip(system.variables, drifts, noises, strict=True)
    lines = [f"d{name} = {drift} dt{noise}" for name, drift, noise in rows]
    return "\n".join([*lines, *definitions, ", ".join(_settings(system))])


def _typed(text: str) -> str:
    return " ".join(text.split())


def _unused(name: str, taken: Mapping[str, object]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _noise(row: Mapping[int, str]) -> str:
    kicks = [f"({_typed(text)}) dB{column + 1}".removeprefix("(1) ") for column, text in row.items()]
    if not kicks:
        return ""
    return f" + sqrt(eps) {kicks[0]}" if len(kicks) == 1 else f" + sqrt(eps) ({' + '.join(kicks)})"


def _settings(system: "System") -> Sequence[str]:
    settings = [_parameter(system, plain(name).strip(), text) for name, text in system.spec.parameters.items()]
    if not system.additive:
        settings.append(f"{str(system.equations.calculus).title()} calculus")
    for name, (lower, upper) in zip(system.variables, system.bounds, strict=True):
        if np.isfinite([lower, upper]).any():
            settings.append(f"{name} reflected in [{lower:g}, {upper:g}]")
    return [*settings, f"attractor at {point_text(system.attractor)}"]


def _parameter(system: "System", name: str, text: str) -> str:
    """The text, unless a sweep has replaced it; and the value beside a text that uses other parameters."""
    value = system.number(name)
    if name not in system.parameters:
        return f"{name} = {_typed(text)} = {value:.6g}"
    if system.number(text) == value:
        return f"{name} = {_typed(text)}"
    return f"{name} = {value:.15g}"
