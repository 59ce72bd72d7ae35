"""A pattern for lines whose cells have the same shapes as a table's first rows. The scan need not split those."""

import re
from collections.abc import Collection
from typing import NamedTuple

from sparkmine.storage.text import cell_types
from sparkmine.storage.text.layout import TableLayout

TOTAL = r"(?i:(?:grand |sub-?)?totals?:?)"
# Java's matcher recurses once for each cell, so a wider pattern could overflow its stack.
_MOST_COLUMNS = 200


class UsualLines(NamedTuple):
    pattern: str
    """It does not match a total, or a line that needs trimming or unquoting, has another width, or ends in a blank."""
    shapes: dict[int, set[str]]
    """The shapes that the pattern allows in each typed column. Each occurs in the first rows."""


def usual_lines(layout: TableLayout, typed: Collection[int], above: Collection[str]) -> UsualLines | None:
    """`above` has the title and header lines, which may recur among the first rows."""
    width, mark = len(layout.names), rf"\x{{{ord(layout.separator):x}}}"
    if layout.separator == " " or width > _MOST_COLUMNS:
        return None
    rows = [row.cells for row in layout.sample if len(row.cells) >= width and not re.fullmatch(TOTAL, row.cells[0])]
    skipped = "\n".join(set(above)).replace("\xa0", " ")
    shapes = {n: cell_types.shapes_of({cells[n] for cells in rows if cells[n] not in skipped}) for n in typed}
    text = rf'(?! )[^{mark}"\t\xa0]*+(?<! )'
    cells = [cell_types.pattern_of(shapes[n]) if n in shapes else text for n in range(width)]
    ends = [mark] * (width - 1) + [rf"(?<!{mark})\z"]
    # A number's pattern could take a separator for a thousands mark, so the separators are counted first.
    start = rf"\A(?!{TOTAL})(?!(?>[^{mark}]*+{mark}){{{width}}})"
    return UsualLines(start + "".join(f"(?>(?:{cell}){end})" for cell, end in zip(cells, ends, strict=True)), shapes)
