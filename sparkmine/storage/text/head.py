"""The first lines of a text file, from which its layout is judged."""

import codecs
import csv
import re
import unicodedata
from dataclasses import dataclass

from sparkmine.engine.failures import shown
from sparkmine.errors import InputError, LimitError
from sparkmine.storage.input_files import TextFiles

HEAD_BYTES = 64 * 1024
MAX_LINE_BYTES = 8 * 1024 * 1024
LINE_TOO_LONG = f"has a line of more than {MAX_LINE_BYTES >> 20} MiB, which is the limit"


def has_cells(line: str, separators: str) -> bool:
    return bool(line.strip(f' \xa0\t"{separators}'))


def undecodable(encoding: str) -> str:
    return f"is not valid {encoding} text. Set `encoding`, for example to windows-1252 or utf-16"


@dataclass(frozen=True)
class Row:
    cells: list[str]
    """Trimmed and unquoted."""
    start: int
    """The number of lines above it."""
    stop: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def width(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell), default=0)


@dataclass(frozen=True)
class Head:
    file: str
    lines: list[str]

    @property
    def name(self) -> str:
        return shown(self.file)

    def rows(self, separator: str, skip: int = 0) -> list[Row]:
        """Parse the lines below the first `skip`, leaving out empty rows."""
        lines = [line.replace("\xa0", " ") for line in self.lines[skip:]]
        if separator == " ":
            lines = [line.replace("\t", " ").strip() for line in lines]
        # The csv module refuses a longer cell. Clipping is safe, since these rows only serve to detect the layout.
        clipped = (line[: csv.field_size_limit() // 2] + "\n" for line in lines)
        reader = csv.reader(clipped, delimiter=separator, skipinitialspace=True)
        rows, start = [], skip
        try:
            for cells in reader:
                rows.append(Row([cell.strip() for cell in cells], start, skip + reader.line_num))
                start = rows[-1].stop
        except csv.Error:
            raise InputError(f"{self.name} has a quote on line {start + 1} that is never closed.") from None
        return [row for row in rows if row.filled]


def read_head(files: TextFiles, file: str, encoding: str, size: int = HEAD_BYTES) -> Head:
    """Fetch about `size` bytes of whole lines, or more where the lines are long."""
    data = files.head(file, size)
    is_whole = len(data) < size
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=is_whole)
    except UnicodeError:
        raise InputError(f"{shown(file)} {undecodable(encoding)}.") from None
    if "\0" in text[:2]:
        raise InputError(f"{shown(file)} {undecodable(encoding)}.")
    lines = re.split(r"\r\n?|\n", unicodedata.normalize("NFC", text.removeprefix("\ufeff")))
    if is_whole:
        return Head(file, lines)
    if sum(bool(line.strip()) for line in lines) > 3 or (size > MAX_LINE_BYTES and len(lines) > 1):
        return Head(file, lines[:-1])
    if size > MAX_LINE_BYTES:
        raise LimitError(f"{shown(file)} {LINE_TOO_LONG}.")
    return read_head(files, file, encoding, min(size * 8, MAX_LINE_BYTES + 1))


def first_head(files: TextFiles, encoding: str) -> Head:
    """Return the head of the first file that is not blank."""
    for file in files.files:
        head = read_head(files, file, encoding)
        if any(has_cells(line, ",;|") for line in head.lines):
            return head
    raise InputError(f"{files.name} is empty.")
