"""One pattern for the lines that look like a table's first rows. Such a line has nothing new to tell the scan."""

import re
from collections.abc import Collection
from typing import NamedTuple

from sparkmine.storage import cell_types
from sparkmine.storage.table_layout import TableLayout

TOTAL = r"(?i:(?:grand |sub-?)?totals?:?)"
# Java matches each further cell deeper in its stack.
_MOST_COLUMNS = 200


class UsualLines(NamedTuple):
    pattern: str
    """Matches no total, and no line that needs trimming or unquoting, has another width, or ends in a blank."""
    shapes: dict[int, set[str]]
    """All that such lines can hold in each typed column. The first rows prove that each occurs."""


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
