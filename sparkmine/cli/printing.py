"""Print a job's summary. Users' text is never taken for markup or for terminal codes."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sparkmine.report.parts import spelled

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WIDTH_IN_A_LOG = 160


def printable(text: object) -> str:
    return _CONTROL.sub(" ", str(text))


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    rows = list(rows)
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header, first in zip(headers, rows[0], strict=True):
        number = isinstance(first, int | float)
        table.add_column(Text(printable(header)), justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(spelled(value))) for value in row))
    print(f"\n{title}")
    Console(width=None if sys.stdout.isatty() else _WIDTH_IN_A_LOG).print(table)
