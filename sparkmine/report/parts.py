"""What a page is made of. Each part holds plain values, and the template escapes all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]
    searchable: bool = False
    filters: Sequence[str] = ()
    """Headers of numeric columns that get a box for a least value."""
    digits: int = 3


@dataclass(frozen=True)
class Bars:
    labels: Sequence[Any]
    values: Sequence[float]
    percent: bool = False


@dataclass(frozen=True)
class HeatMap:
    corner: str
    columns: Sequence[str]
    rows: Sequence[str]
    shades: Sequence[Sequence[float | None]]
    """From -1, blue, to 1, orange."""
    values: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Plot:
    x_label: str
    y_label: str
    lines: Sequence[tuple[str, Sequence[Sequence[float]]]] = ()
    """Named runs of (x, y). Any after the first is a dashed baseline."""
    dots: Sequence[Sequence[float]] = ()
    """Rows of x, y and a colour: a number of the `groups`, or else a value on the `scale`."""
    groups: Sequence[str] = ()
    scale: str = ""
    log_x: bool = False


@dataclass(frozen=True)
class Links:
    """Arrows from labels on the left to labels on the right, each with a strength."""

    links: Sequence[tuple[str, str, float]]


@dataclass(frozen=True)
class Branch:
    text: str
    verdict: str
    share: float
    children: list[Branch] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    parts: Sequence[Table | Bars | HeatMap | Plot | Links | Branch]
    wide: bool = False


@dataclass(frozen=True)
class Page:
    title: str
    finding: str
    facts: Sequence[tuple[str, Any]]
    sections: Sequence[Section]
    notes: Sequence[str] = ()
    """What the fit has left out or changed."""
    printed: Sequence[Section] = ()
    """The tables that a job prints."""
    warning: str = ""
    """A reason to distrust the result. It comes first."""


def spelled(value: Any, digits: int = 3) -> str:
    """Write a value for a reader: a few digits, with separators."""
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        # Four digits go without a separator, so that a year looks like one.
        return f"{value:,.0f}" if 9999.5 <= abs(value) < 1e15 else f"{value:.{max(digits, 4 * (abs(value) > 999))}g}"
    return f"{value:,}" if type(value) is int else "" if value is None else str(value)
