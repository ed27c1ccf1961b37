"""The base of every group of settings, and field types that read numbers as people type them."""

import inspect
import math
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import Annotated, Any, ParamSpec, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ldp.model.errors import ModelError, suggestion

T = TypeVar("T")
P = ParamSpec("P")
DECIMAL_COMMA = "if a comma was meant as a decimal comma, write a point (0.5)"


def unwrapped(value: Any) -> Any:
    """An array, a SymPy matrix, a Series or a DataArray as plain lists and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.__array__().tolist() if hasattr(value, "__array__") else value


def _number(value: Any) -> Any:
    value = unwrapped(value)
    if not isinstance(value, str):
        return value
    try:
        if math.isfinite(number := float(value)):
            return number
    except ValueError:
        pass
    from ldp.model.expressions import parse

    return float(parse(value, {}))


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else _number(value)


def _listed(value: Any) -> Any:
    """A list, whose items are joined again where YAML cut one at a comma inside brackets, as in `[max(x, 0)]`."""
    value = unwrapped(value)
    items: list[Any] = []
    for item in value if isinstance(value, list | tuple | range) else [value]:
        if items and isinstance(item, str) and isinstance(last := items[-1], str) and last.count("(") > last.count(")"):
            items[-1] = f"{last}, {item}"
        else:
            items.append(item)
    return items


def as_text(value: Any) -> str:
    """A number or a SymPy expression as a study file would hold it."""
    value = unwrapped(value)
    if hasattr(value, "free_symbols"):
        from ldp.model.printing import given_text

        return given_text(value)
    return str(value)


def _text(value: Any) -> Any:
    value = unwrapped(value)
    if callable(value) and not hasattr(value, "free_symbols"):
        raise ModelError("a function cannot stand here; give a number or an expression")
    return value if value is None or isinstance(value, bool | list | tuple | dict) else as_text(value)


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Seed = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_whole)]
Text = Annotated[str, BeforeValidator(_text)]
Many = Annotated[list[T], BeforeValidator(_listed)]


class Options(BaseModel):
    """Settings that cannot change once made, and that refuse keys they do not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if isinstance(given, dict):
            _check_keys(given, [field.alias or name for name, field in cls.model_fields.items()])
        return given


def _check_keys(given: Iterable[Any], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            raise ModelError(f"unknown key; {suggestion(str(key), known)}", (str(key),))


def checked_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """`function`, refusing a misspelt or missing keyword in the words used for a key of a study file."""
    parameters = inspect.signature(function).parameters
    keywords = {name: parameter for name, parameter in parameters.items() if parameter.kind is parameter.KEYWORD_ONLY}

    @wraps(function)
    def checked(*args: P.args, **given: P.kwargs) -> T:
        _check_keys(given, keywords)
        for name, parameter in keywords.items():
            if parameter.default is parameter.empty and name not in given:
                raise ModelError("this key is required", (name,))
        return function(*args, **given)

    return checked


def validated(kind: type[BaseModel] | Any, given: Any) -> Any:
    """`given` as the settings class `kind`, with the first fault raised as a ModelError."""
    try:
        return kind.model_validate(given)
    except ValidationError as faults:
        fault = faults.errors()[0]
    key, inner = tuple(part for part in fault["loc"] if not _is_tag(part)), fault.get("ctx", {}).get("error")
    if isinstance(inner, ModelError):
        raise ModelError(inner.cause, (*key, *inner.key))
    if fault["type"] == "missing":
        raise ModelError("this key is required", key)
    if inner is not None:
        raise ModelError(str(inner), key)
    if fault["input"] is None:
        raise ModelError("this key has no value; give one, or remove the key", key)
    wanted = "should hold keys and values" if fault["type"] in ("model_type", "dict_type") else fault["msg"]
    raise ModelError(f"{wanted.removeprefix('Input ')}, but is {str(fault['input'])[:60]}", key)


def _is_tag(part: str | int) -> bool:
    """Pydantic names the member of a union in an error's path; that is no key of the user's."""
    return isinstance(part, str) and (part.startswith(("<", "function-")) or part == "[key]")
