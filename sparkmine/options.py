"""Options are fields of frozen dataclasses. Their annotations check keywords, flags and TOML keys alike."""

import ast
import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import pairwise
from numbers import Integral, Real
from os import PathLike, fspath
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from sparkmine.errors import OptionError, did_you_mean

_WORDS = {int: "a whole number", float: "a number", str: "text", bool: "true or false"}


class _WrongTypeError(Exception):
    pass


def check_types(options: Any) -> None:
    """Refuse a value of the wrong type, and store the rest in plain form: lists become tuples."""
    for name, annotation in field_types(type(options)).items():
        value = getattr(options, name)
        try:
            object.__setattr__(options, name, _as_type(value, annotation))
        except _WrongTypeError:
            raise OptionError(f"`{name}` must be {describe_type(annotation)}, not {value!r}.") from None


def require(options: Any, name: str, holds: Any, expected: str) -> None:
    """Refuse a value for which `holds` is false. An option that is None passes."""
    value = getattr(options, name)
    if value is not None and not holds(value):
        raise OptionError(f"`{name}` must be {expected}, not {value!r}.")


def refuse_unknown(given: Mapping[str, Any], known: Sequence[str], place: str) -> None:
    for name in given:
        if name not in known:
            raise OptionError(f"{place} has no option {name!r}.{did_you_mean(name, known)}")


def pick[T](options_class: type[T], values: Mapping[str, Any]) -> T:
    """Build options from those of the values that are its fields."""
    return options_class(**{name: values[name] for name in field_types(options_class) if name in values})


def plain_values(options: Any) -> dict[str, Any]:
    """Give the options as JSON can hold them. A table is named by its type."""
    plain = (NoneType, bool, int, float, str, tuple, dict)
    values = {field.name: getattr(options, field.name) for field in fields(options)}
    return {name: v if isinstance(v, plain) else f"<{type(v).__name__}>" for name, v in values.items()}


def field_types(options_class: Any) -> dict[str, Any]:
    hints = get_type_hints(options_class)
    return {field.name: hints[field.name] for field in fields(options_class)}


def help_texts(options_class: type) -> dict[str, str]:
    """Read the docstring below each field."""
    texts = {}
    for declared in filter(is_dataclass, reversed(options_class.__mro__)):
        body = ast.parse(inspect.getsource(declared)).body[0].body  # type: ignore[attr-defined]
        for field, after in pairwise(body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                texts[ast.unparse(field.target)] = " ".join(ast.literal_eval(after.value).split())
    return texts


def alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _as_type(value: Any, annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        for alternative in arguments:
            try:
                return _as_type(value, alternative)
            except _WrongTypeError:
                continue
    elif origin is Literal:
        if isinstance(value, str) and value.lower() in arguments:
            return value.lower()
    elif origin is Sequence:
        # One name may stand for a list of one.
        if isinstance(value, str | Integral) and str in alternatives(arguments[0]):
            return (_as_type(value, arguments[0]),)
        if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
            return tuple(_as_type(each, arguments[0]) for each in value)
    elif origin is Mapping:
        if isinstance(value, Mapping):
            return {_as_type(key, arguments[0]): _as_type(v, arguments[1]) for key, v in value.items()}
    elif annotation in (int, float):
        kind = Integral if annotation is int else Real
        if isinstance(value, kind) and not isinstance(value, bool) and math.isfinite(value):
            return annotation(value)
    elif annotation is str and isinstance(value, PathLike):
        return fspath(value)
    elif isinstance(value, annotation):
        return value
    raise _WrongTypeError


def describe_type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(describe_type(each) for each in arguments if each is not NoneType)
    if origin is Literal:
        return "one of " + ", ".join(each if each.isidentifier() else repr(each) for each in arguments)
    if origin is Sequence:
        return f"a list, each {describe_type(arguments[0])}"
    if origin is Mapping:
        return f"a mapping from names to values, each {describe_type(arguments[1])}"
    return _WORDS.get(annotation, f"a {annotation.__name__}")
