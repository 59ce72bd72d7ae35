"""Users' column names: finding them, quoting them and adding ours beside them."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkmine.errors import InputError, did_you_mean


def column(name: str) -> Column:
    """Refer to a column whose name may hold dots, spaces or backticks."""
    return F.col("`" + name.replace("`", "``") + "`")


def find_column(frame: DataFrame, wanted: str, option: str) -> str:
    """Return the frame's own spelling of a name, which may differ in letter case or outer spaces."""
    names = frame.columns
    matches = [name for name in names if name == wanted] or [
        name for name in names if name.strip().casefold() == wanted.strip().casefold()
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"The input has several columns named {wanted!r}. Rename one. (`{option}`)")
    hint = did_you_mean(wanted, names) or f" Its columns are {', '.join(map(repr, names[:20]))}."
    raise InputError(f"The input has no column {wanted!r}.{hint} (`{option}`)")


def refuse_taken_names(frame: DataFrame, added: Iterable[str]) -> None:
    """Spark ignores letter case, so an added column would hide an input column of a like name."""
    taken = {name.casefold(): name for name in frame.columns}
    for name in added:
        if name.casefold() in taken:
            raise InputError(
                f"The input already has a column {taken[name.casefold()]!r}. "
                "Set `output_prefix` to give the added columns other names."
            )
