"""Spark's simple conditions as calls of pyarrow's functions, with Spark's meaning of null and NaN."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

_CONNECTIVES = {"And": "and_kleene", "Or": "or_kleene", "Not": "invert"}
_NULL_TESTS = {"IsNull": "is_null", "IsNotNull": "is_valid"}
_COMPARISONS = {
    "EqualTo": ("equal", "equal"),
    "LessThan": ("less", "greater"),
    "LessThanOrEqual": ("less_equal", "greater_equal"),
    "GreaterThan": ("greater", "less"),
    "GreaterThanOrEqual": ("greater_equal", "less_equal"),
}
"""The function with the column on the left of the sign, and with the column on its right."""
_MOST_LISTED = 100


class NotPlain(Exception):
    """pyarrow might give other rows than Spark."""


class Call(NamedTuple):
    function: str
    arguments: tuple[Predicate | pa.Scalar, ...]


type Predicate = Call | str
"""Text names a column."""


def elements(sequence: Any) -> Iterator[Any]:
    """Iterate over a Scala collection."""
    iterator = sequence.iterator()
    while iterator.hasNext():
        yield iterator.next()


def translate(condition: Any, type_of: Callable[[str], pa.DataType]) -> Predicate:
    """Take one of Catalyst's expressions."""
    kind, children = condition.nodeName(), list(elements(condition.children()))
    if kind in _CONNECTIVES:
        return Call(_CONNECTIVES[kind], tuple(translate(child, type_of) for child in children))
    if kind in _NULL_TESTS:
        return Call(_NULL_TESTS[kind], (column_name(children[0]),))
    if kind in _COMPARISONS:
        flipped = children[0].nodeName() == "Literal"
        name, literal = column_name(children[flipped]), _literal(children[not flipped])
        return _compared(_COMPARISONS[kind][flipped], name, scalar(literal, type_of(name)))
    if kind in ("In", "InSet"):
        name = column_name(children[0])
        if not 0 < (len(children) - 1 if kind == "In" else condition.hset().size()) <= _MOST_LISTED:
            raise NotPlain
        values = map(_literal, children[1:]) if kind == "In" else elements(condition.hset())
        tests = (_compared("equal", name, scalar(value, type_of(name))) for value in values)
        return reduce(lambda either, other: Call("or_kleene", (either, other)), tests)
    return column_name(condition)


def column_name(expression: Any) -> str:
    if expression.nodeName() != "AttributeReference":
        raise NotPlain
    return expression.name()


def scalar(value: Any, kind: pa.DataType) -> pa.Scalar:
    """Take a value as Catalyst holds it."""
    if value is None:
        return pa.scalar(None, kind)
    if pa.types.is_list(kind) or value != value or (pa.types.is_string(kind) and not value.isValid()):
        raise NotPlain
    if pa.types.is_string(kind):
        value = value.toString()
    elif pa.types.is_decimal(kind):
        value = Decimal(value.toString())
    elif pa.types.is_date(kind):
        return pa.scalar(value, pa.int32()).cast(kind)
    return pa.scalar(value, kind)


def _literal(expression: Any) -> Any:
    if expression.nodeName() != "Literal":
        raise NotPlain
    return expression.value()


def _compared(function: str, name: str, value: pa.Scalar) -> Call:
    test = Call(function, (name, value))
    # To Spark, NaN is greater than any number.
    if function.startswith("greater") and pa.types.is_floating(value.type):
        return Call("or_kleene", (test, Call("is_nan", (name,))))
    return test


def evaluate(predicate: Predicate | pa.Scalar, columns: Mapping[str, pa.Array]) -> Any:
    if isinstance(predicate, Call):
        return pc.call_function(predicate.function, [evaluate(each, columns) for each in predicate.arguments])
    return columns[predicate] if isinstance(predicate, str) else predicate


def may_hold(predicate: Predicate | pa.Scalar, bounds: Callable[[str], tuple[Any, Any] | None]) -> bool:
    """Say whether any row could pass, given the least and the greatest value of each column."""
    match predicate:
        case Call("and_kleene" | "or_kleene" as connective, sides):
            return (all if connective == "and_kleene" else any)(may_hold(side, bounds) for side in sides)
        case Call(function, (str(name), pa.Scalar() as limit)) if limit.is_valid and (ends := bounds(name)):
            too_high, too_low = ends[0] > limit.as_py(), ends[1] < limit.as_py()
            return not ((too_high and "greater" not in function) or (too_low and "less" not in function))
    return True
