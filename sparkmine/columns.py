"""Users' column names: finding them, quoting them and adding ours beside them."""

import re
from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType, StructType

from sparkmine.errors import InputError, did_you_mean

_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^(index|rid|row_?(id|num|number|names?)|unnamed: 0|)$)|[a-z]I[dD]$")
_PREFIX_ADVICE = "Set `output_prefix` to give the added columns other names."


def column(name: str) -> Column:
    """Refer to a column whose name may hold dots, spaces or backticks."""
    return F.col(quoted(name))


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def folded(name: str) -> str:
    """Names match whatever their letter case and outer spaces."""
    return name.strip().casefold()


def comparable_columns(frame: DataFrame) -> list[Column]:
    """Spark can neither hash nor compare a map."""
    return [column(field.name) for field in frame.schema if "map<" not in field.dataType.simpleString()]


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))


def find_column(frame: DataFrame | StructType, wanted: str, option: str) -> str:
    """Return the frame's own spelling of a name, which may differ in letter case or outer spaces."""
    names = _names(frame)
    if names.count(wanted) == 1:
        return wanted
    matches = [name for name in names if folded(name) == folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"The input has several columns named {wanted!r}. Rename one. (`{option}`)")
    hint = did_you_mean(wanted, names) or f" Its columns are {', '.join(map(repr, names[:20]))}."
    raise InputError(f"The input has no column {wanted!r}.{hint} (`{option}`)")


def refuse_taken_names(frame: DataFrame | StructType, added: Iterable[str], advice: str = _PREFIX_ADVICE) -> None:
    """Spark ignores letter case, so an added column would hide an input column of a like name."""
    taken = {name.casefold(): name for name in _names(frame)}
    for name in added:
        if name.casefold() in taken:
            raise InputError(f"The input already has a column {taken[name.casefold()]!r}. {advice}")


def _names(frame: DataFrame | StructType) -> list[str]:
    return (frame if isinstance(frame, StructType) else frame.schema).names


def weight_column(frame: DataFrame, wanted: str) -> Column:
    field = frame.schema[find_column(frame, wanted, "weight")]
    if not isinstance(field.dataType, NumericType):
        raise InputError(f"The `weight` must be a number, but {field.name!r} is {field.dataType.simpleString()}.")
    return column(field.name)
