"""The ways in which a user's function may take the variables and the parameters."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ldp.model.errors import ModelError
from ldp.model.scope import Scope
from ldp.model.tokens import plain

_MAPPING_NAMES = ("p", "params", "parameters")


class Form(NamedTuple):
    """`spread` lists which variables are separate arguments, or is None if they come as one.

    The mapping of all parameters follows if `mapping` is set. `named` parameters are arguments of their own.
    """

    spread: tuple[int, ...] | None
    mapping: bool
    named: tuple[str, ...]

    def call(self, function: Callable[..., Any], x: Any, parameters: Mapping[str, Any]) -> Any:
        arguments = [x] if self.spread is None else [x[i] for i in self.spread]
        arguments += [parameters] * self.mapping
        return function(*arguments, **{name: parameters[name] for name in self.named})


def forms_of(function: Callable[..., Any], scope: Scope) -> list[Form]:
    """Those that fit its arguments, the likeliest first."""
    dim = len(scope.variables)
    everything = tuple(range(dim))
    try:
        arguments = list(inspect.signature(function).parameters.values())
    except ValueError:  # one of NumPy's own
        return [Form(None, mapping=False, named=())]
    if any(argument.kind is argument.VAR_POSITIONAL for argument in arguments):
        return [Form(spread, mapping, ()) for mapping in (False, True) for spread in (everything, None)]

    positional = [a for a in arguments if a.kind in (a.POSITIONAL_ONLY, a.POSITIONAL_OR_KEYWORD)]
    known = {name for name, section in scope.sections.items() if section != "variables"}
    names = [plain(argument.name) for argument in positional]
    leading = next((i for i, name in enumerate(names) if name not in scope.variables), len(names))
    by_name = tuple(scope.variables.index(name) for name in names[:leading])
    spreads = [by_name] * (leading == dim) + [None] + [by_name] * (0 < leading < dim)
    spreads += [everything] * (by_name == everything[:leading])

    forms = []
    for spread in dict.fromkeys(spreads):
        count = 1 if spread is None else len(spread)
        for mapping in (False, True):
            taken = positional[: count + mapping]
            rest = [a for a in arguments if a not in taken and a.kind is not a.VAR_KEYWORD]
            if len(taken) < count + mapping or any(a.default is a.empty and a.name not in known for a in rest):
                continue
            if mapping and taken[-1].default is not taken[-1].empty and taken[-1].name not in _MAPPING_NAMES:
                continue
            if not mapping and rest and rest[0].name in _MAPPING_NAMES and rest[0].name not in known:
                continue
            forms.append(Form(spread, mapping, tuple(a.name for a in rest if a.name in known)))
    if not forms or (names[0] == "t" and len(names) > 1):
        raise ModelError(
            f"the function takes ({', '.join(a.name for a in arguments)}); it must take (x), (x, parameters), or the "
            "variables one by one, and then any parameters by name"
        )
    return forms
