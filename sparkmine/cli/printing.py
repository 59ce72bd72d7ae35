"""Print a job's summary. Users' text is never taken for markup or for terminal codes."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sparkmine.cli.flags import Groups, respell
from sparkmine.report import parts
from sparkmine.report.parts import Page, spelled

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WIDTH_IN_A_LOG = 160


def printable(text: object) -> str:
    return _CONTROL.sub(" ", str(text))


def print_page(page: Page, groups: Groups) -> None:
    """Print what the first screen of a report says."""
    facts = "; ".join(f"{spelled(value)} {label}" for label, value in page.facts)
    for line in filter(None, [page.warning, page.finding, facts, *page.notes]):
        print(printable(respell(line, groups)))
    for section in page.printed:
        for table in (part for part in section.parts if isinstance(part, parts.Table)):
            print_table(printable(section.title), table.headers, table.rows, table.digits)


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 3) -> None:
    rows = list(rows)
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header, *cells in zip(headers, *rows, strict=True):
        number = any(isinstance(cell, int | float) for cell in cells)
        table.add_column(Text(printable(header)), justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(spelled(value, digits))) for value in row))
    print(f"\n{title}")
    Console(width=None if sys.stdout.isatty() else _WIDTH_IN_A_LOG).print(table)
