"""The symbolic SDE: drift, noise, and what follows from them whatever the parameters' values."""

import json
import re
import runpy
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

from ldp.model import codegen
from ldp.model.errors import ModelError, suggestion, within
from ldp.model.expressions import parse
from ldp.model.options import DECIMAL_COMMA
from ldp.model.scope import Scope
from ldp.model.spec import SystemSpec
from ldp.model.symbolic import Maximum, Step, as_array, derivative, normalised
from ldp.model.tokens import plain

_EQUATION_KEYS = ("variables", "definitions", "drift", "potential", "noise", "calculus")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]*)?(e[-+]?[0-9]{1,2})?")

DriftFunction = Callable[[list[sp.Symbol], dict[str, sp.Expr]], Any]


def check_length(given: Sequence[Any], count: int) -> None:
    if len(given) != count:
        fix = DECIMAL_COMMA if len(given) > count else "list them in [ ], in the order of `variables`"
        raise ModelError(f"{count} entries are needed, one for each variable, but there are {len(given)}; {fix}")


def each(texts: Sequence[Any], read: Callable[[Any], Any]) -> list[Any]:
    """`read` applied to every entry, with the entry's index in the place of an error."""
    found = []
    for i, text in enumerate(texts):
        with within(*[i] * (len(texts) > 1)):
            found.append(read(text))
    return found


class Equations:
    """b and sigma as arrays of expressions in the symbols `scope.x` and `scope.p`."""

    def __init__(self, spec: SystemSpec, folder: Path, drift_function: DriftFunction | None = None) -> None:
        self.scope = Scope(spec)
        self.x = self.scope.x
        self.potential_text = spec.potential
        self.drift_texts = spec.drift or []
        self.b = as_array(self._drift(spec, folder, drift_function))
        with within("noise"):
            self.sigma = self._noise(spec.noise)
        self.additive = not any(entry.has(*self.x) for entry in self.sigma.flat if entry.free_symbols)
        if spec.calculus is None and not self.additive:
            cause = "the noise depends on the state, so the answer depends on this choice; give `ito` or `stratonovich`"
            raise ModelError(cause, ("calculus",))
        self.calculus = "ito" if self.additive else spec.calculus

    def parse(self, text: str) -> sp.Expr:
        return parse(text, self.scope.names)

    def _drift(self, spec: SystemSpec, folder: Path, function: DriftFunction | None) -> Any:
        if (spec.drift is None and function is None) == (spec.potential is None):
            raise ModelError("give either `drift` or `potential`, and not both", ("drift",))
        if spec.potential is not None:
            with within("potential"):
                return -derivative(self.parse(spec.potential), self.x)
        with within("drift"):
            texts = spec.drift or []
            if len(texts) == 1 and ".py:" in texts[0]:
                path, _, name = texts[0].rpartition(":")
                function = _loaded(folder / path, name.strip())
            if function is not None:
                entries = self._called(function)
                self.drift_texts = [self.scope.text(entry) for entry in entries]
                return entries
            check_length(texts, len(self.x))
            return each(texts, self.parse)

    def _called(self, function: DriftFunction) -> list[sp.Expr]:
        parameters = {name: self.scope.names[name] for name, kind in self.scope.sections.items() if kind != "variables"}
        try:
            entries = list(as_array(function(list(self.x), parameters)).flat)
        except Exception as error:
            cause = f"the function raised {error!r}; it is called with SymPy symbols, and must return SymPy expressions"
            raise ModelError(cause) from error
        check_length(entries, len(self.x))
        if unknown := set().union(*(entry.free_symbols for entry in entries)) - self.scope.labels.keys():
            raise ModelError(f"the function's result holds the symbol {min(map(str, unknown))}; make it a parameter")
        return each(entries, normalised)

    def _noise(self, texts: list[str] | list[list[str]]) -> np.ndarray:
        if all(isinstance(text, str) for text in texts):
            diagonal = each(texts, self.parse) * (len(self.x) if len(texts) == 1 else 1)
            check_length(diagonal, len(self.x))
            sigma = np.diag(as_array(diagonal))
            written = np.broadcast_to(np.array(texts, dtype=object), sigma.shape)
        else:
            check_length(texts, len(self.x))
            if len({len(row) for row in texts}) > 1:
                raise ModelError(f"the rows of the matrix differ in length; {DECIMAL_COMMA}")
            sigma = as_array(each(texts, lambda row: each(row, self.parse)))
            written = np.array(texts, dtype=object)
        acting = sigma != 0
        self.noise_texts = [{k: written[i, k] for k in np.flatnonzero(row)} for i, row in enumerate(acting)]
        sigma = as_array(sigma[:, acting.any(axis=0)])
        if not sigma.size:
            raise ModelError("the noise is zero, so no path would ever leave")
        return sigma

    @cached_property
    def a(self) -> np.ndarray:
        a = np.full((len(self.x),) * 2, sp.S.Zero, dtype=object)
        for column in self.sigma.T:
            (rows,) = np.nonzero(column != 0)
            a[np.ix_(rows, rows)] += np.outer(column[rows], column[rows])
        return a

    @cached_property
    def spurious(self) -> np.ndarray:
        total = np.full(len(self.x), sp.S.Zero, dtype=object)
        for column in () if self.additive else self.sigma.T:
            slopes = derivative(column, self.x)
            for i, j in zip(*np.nonzero(slopes != 0), strict=True):
                total[i] += column[j] * slopes[i, j] / 2
        return total

    @cached_property
    def coefficients(self) -> tuple[sp.Expr, ...]:
        """The distinct entries of b and sigma."""
        return tuple(dict.fromkeys([*self.b, *self.sigma[self.sigma != 0]]))

    @cached_property
    def kinks(self) -> tuple[sp.Expr, ...]:
        calls = set().union(*(entry.atoms(Maximum, Step) for entry in self.coefficients))
        switches = [call.args[0] - sum(call.args[1:]) for call in calls]
        primitive = [u.as_content_primitive()[1] for u in switches if u.has(*self.x)]
        return tuple(sorted({-u if u.could_extract_minus_sign() else u for u in primitive}, key=sp.default_sort_key))

    @cached_property
    def drift(self) -> Callable[..., np.ndarray]:
        return codegen.function(self.b, (self.x, self.scope.p))

    @cached_property
    def jacobian(self) -> Callable[..., np.ndarray]:
        return codegen.function(derivative(self.b, self.x), (self.x, self.scope.p))

    @cached_property
    def noise(self) -> Callable[..., np.ndarray]:
        return codegen.function(self.sigma, (self.x, self.scope.p))


def shared_equations(spec: SystemSpec) -> tuple[Equations, dict[str, float]]:
    """The equations, parsed once in a process whatever numbers their parameters hold; and those numbers."""
    if any(".py:" in text for text in spec.drift or []):  # the file may have changed
        return Equations(spec, Path()), {}
    numbers = {name: float(text) for name, text in spec.parameters.items() if _PLAIN_NUMBER.fullmatch(text)}
    keys = {key: getattr(spec, key) for key in _EQUATION_KEYS}
    keys["parameters"] = spec.parameters | dict.fromkeys(numbers, "0")
    return _parsed(json.dumps(keys)), {plain(name).strip(): value for name, value in numbers.items()}


@lru_cache(maxsize=32)
def _parsed(keys: str) -> Equations:
    return Equations(SystemSpec.model_construct(**json.loads(keys)), Path())


def _loaded(path: Path, name: str) -> DriftFunction:
    try:
        contents = runpy.run_path(str(path))
    except Exception as error:
        raise ModelError(f"{path} could not be run: {error}") from error
    if not callable(contents.get(name)):
        functions = [key for key, value in contents.items() if callable(value)]
        raise ModelError(f"{path} has no function '{name}'; {suggestion(name, functions)}")
    return contents[name]
