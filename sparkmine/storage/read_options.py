"""The options that settle what the reader cannot tell from a file."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sparkmine.errors import OptionError
from sparkmine.options import check_types, require

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the input. What is left unset is detected."""

    format: Literal["text", "parquet", "orc", "json"] | None = None
    """The kind of file. Detected from its first bytes."""

    as_of: str | int | None = None
    """Read a Delta or Iceberg table as it was: at a version's number, or at a time such as "2026-03-01 06:00"."""

    sheet: str | None = None
    """The sheet of a workbook, or the file in a zip archive. Needed only if several hold data."""

    separator: str | None = None
    """What stands between cells or items: one character, or comma, semicolon, tab, pipe or space."""

    encoding: str = "utf-8"
    """The encoding of text files, such as windows-1252 or utf-16."""

    header: bool | None = None
    """Whether the first row, after any skipped rows, holds column names."""

    skip_below_header: int | None = None
    """Rows to skip directly below a table's header, such as units or a second header."""

    skip_rows: int | None = None
    """Lines to skip at the top of each text file, such as a title. Blank lines count."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark. Settles whether 1,234 is above a thousand or below two."""

    date_order: Literal["dmy", "mdy"] | None = None
    """Whether 01/02/2024 has the day first (dmy) or the month first (mdy)."""

    missing_values: Sequence[str] = ()
    """More cells to read as missing, in every column of a text table, such as unknown or -999."""

    text_columns: Sequence[str] = ()
    """Columns of a text table to keep as text, although they look like numbers or dates."""

    total_row: Literal["drop", "keep"] | None = None
    """What to do with a table's lone row that starts with Total."""

    def __post_init__(self) -> None:
        check_types(self)
        for name in ("skip_rows", "skip_below_header"):
            require(self, name, lambda value: value >= 0, "0 or more")
        try:
            "a".encode(codecs.lookup(self.encoding).name)
        except LookupError, TypeError:
            raise OptionError(
                f"`encoding` must name an encoding, such as utf-8 or windows-1252, not {self.encoding!r}."
            ) from None
        if self.separator is not None:
            separator = SEPARATOR_NAMES.get(str(self.separator).lower(), str(self.separator))
            if len(separator) != 1 or separator.isalnum() or separator in '"\r\n':
                raise OptionError(
                    "`separator` must be one punctuation character, or comma, semicolon, tab, pipe "
                    f"or space, not {self.separator!r}."
                )
            object.__setattr__(self, "separator", separator)
