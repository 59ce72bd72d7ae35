"""How programs write the items of a basket: as a list in one cell, or in numbered columns."""

import re
from collections.abc import Collection, Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F

YES, NO = ("1", "1.0", "true", "t", "yes", "y", "x"), ("0", "0.0", "false", "f", "no", "n", "", "?")
PADDING = ("", "NA", "NaN", "nan", "None", "null", "NULL")
"""What fills the unused item columns of a short basket."""

# The patterns are read by both Python and Java.
_QUOTED = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
BRACKETED = (
    rf"""(?s)^\s*(?:frozenset\(\{{(.*)\}}\)|\[(.*)\]|\{{(.*)\}}|(?:c|set)?\(((?:{_QUOTED}|[^()"']++)*+)\))\s*$"""
)
_ITEM_WORD = r"(?:item|product|sku|article)"
ITEMS_NAME = re.compile(rf"{_ITEM_WORD}(?:s|\(s\)|[ _]?(?:list|ids))", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)[ _#.-]*(\d+)", re.DOTALL)


def is_bracketed(cell: str) -> bool:
    return bool(re.match(BRACKETED, cell))


def bare_lists(cells: Collection[str]) -> list[str]:
    """Take off each cell's brackets, and replace each quoted item by a digit, so that only separators remain."""
    return [re.sub(rf"(?<![^\s,;|])(?:{_QUOTED})", "0", re.sub(BRACKETED, r"\1\2\3\4", cell)) for cell in cells]


def list_separator(cells: Collection[str]) -> str | None:
    """Find what stands between the items of these cells. Spaces count only between codes or quoted items."""
    lists = bare_lists(cells)
    found = {mark: sum(mark in each for each in lists) for mark in "|;,"}
    words = [each.split() for each in lists]
    if not any(found.values()) and all(re.search(r"\d", word) for each in words for word in each):
        return " " if any(len(each) > 1 for each in words) else None
    found["\n"] = sum("\n" in each for each in lists)
    return max(found, key=found.__getitem__) if any(found.values()) else None


def split_list(cell: Column, separator: str) -> Column:
    """Split a cell into its items. A quoted item may hold the separator."""
    between = r"\s" if separator == " " else f"\\Q{separator}\\E"
    text = F.regexp_replace(cell, BRACKETED, "$1$2$3$4")
    parts = F.regexp_extract_all(text, F.lit(rf"\s*({_QUOTED}|(?:(?!{between})[\s\S])*+)\s*(?:{between}|$)"), 1)
    return F.array_remove(F.transform(parts, _unquote), "")


def _unquote(item: Column) -> Column:
    # JSON and Python write \" and \u00e9 inside quotes.
    escaped = F.from_json(F.concat(F.lit("["), item, F.lit("]")), "array<string>")
    plain = F.regexp_replace(item, r"""(?s)^\s*(["'])(.*)\1\s*$|^\s+|\s+$""", "$2")
    return F.coalesce(F.when(item.contains("\\"), F.get(escaped, 0)), plain)


def are_codes(items: Collection[str]) -> bool:
    """Say whether the items are mostly whole numbers, so that 12.0 among them is the item 12."""
    wholes = sum(bool(re.fullmatch(r"\d+(\.0)?", item)) for item in items)
    return 2 * wholes > len(items) and not any(re.fullmatch(r"\d*\.\d*[1-9]\d*", item) for item in items)


def whole_codes(items: Column) -> Column:
    """pandas writes 12 as 12.0 in a column that has gaps."""
    return F.transform(items, lambda item: F.regexp_replace(item, r"^(\d+)\.0$", "$1"))


def item_slots(names: Sequence[str], rows: Sequence[Sequence[str]]) -> range:
    """Find the positions of columns such as `Item 1, Item 2`, whose cells are the items of one basket a row.

    Numbered columns with another name, such as `V1, V2`, count only if some baskets leave the last ones unused.
    """
    numbered = [(match[1].casefold(), int(match[2])) if (match := _NUMBERED.fullmatch(n)) else None for n in names]
    for start, first in enumerate(numbered):
        if first is None or first[1] > 1:
            continue
        stem, stop = first[0], start + 1
        while numbered[stop : stop + 1] == [(stem, first[1] + stop - start)]:
            stop += 1
        baskets = [[cell for cell in row[start:stop] if cell not in PADDING] for row in rows]
        is_packed = all(list(row[start : start + len(each)]) == each for row, each in zip(rows, baskets, strict=True))
        is_padded = is_packed and any(len(each) < stop - start for each in baskets)
        # Where the items themselves are named Item 1 and Item 2, the first row is a basket.
        are_items = stem and any(
            (match := _NUMBERED.fullmatch(item)) and match[1].casefold() == stem for each in baskets for item in each
        )
        is_pandas = first == ("", 0)
        items = [item for each in baskets for item in each]
        are_flags = 2 * sum(item.lower() in (*YES, *NO) for item in items) > len(items)
        is_named = (re.fullmatch(_ITEM_WORD, stem) or (stem and is_padded)) and not are_flags
        if stop - start > 1 and (is_pandas or is_named) and not are_items:
            return range(start, stop)
    return range(0)
