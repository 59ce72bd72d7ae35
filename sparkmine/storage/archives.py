"""Workbooks and zip archives as lines of text. A task unpacks each file, and the text readers do the rest."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
lazy import python_calamine as calamine

from sparkmine.columns import folded
from sparkmine.engine.failures import shown
from sparkmine.engine.worker import map_in_arrow
from sparkmine.errors import InputError
from sparkmine.storage.input_files import InputFiles, suffix
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text.head import HEAD_BYTES, MAX_LINE_BYTES, undecodable

_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".dat", ".data", *_WORKBOOKS)
_CHUNK_ROWS, _CHUNK_LETTERS = 2000, 1 << 20

type Chunks = Iterator[str]
"""Text in pieces that each end where a line does."""


class Archives:
    def __init__(self, files: InputFiles, options: ReadOptions) -> None:
        self.spark, self.name, self.files = files.spark, files.name, files.files
        self._files, self._given = files, options
        self._heads = self._fetch_heads(None, HEAD_BYTES)
        first = self._heads[min(self._heads)]
        self.sheet: str = first.sheet
        self.options = replace(options, encoding="utf-8")
        """How to read the lines."""
        if first.is_workbook:
            self.options = replace(self.options, separator=",", decimal=options.decimal or ".")

    def head(self, file: str, size: int) -> bytes:
        heads = self._heads if size <= HEAD_BYTES else self._fetch_heads([file], size)
        return bytes(heads[_key(file)].head[:size])

    def lines(self, files: list[str] | None = None, **options: str) -> DataFrame:
        lines = map_in_arrow(self._contents(files), partial(_lines, self._given), "file string, value string")
        return lines.withColumns({"offset": F.lit(0), "folders": F.struct()})

    def _fetch_heads(self, files: list[str] | None, size: int) -> dict[str, Any]:
        schema = "file string, sheet string, is_workbook boolean, head binary"
        heads = map_in_arrow(self._contents(files), partial(_heads, self._given, size), schema)
        return {_key(unquote(row.file)): row for row in heads.collect()}

    def _contents(self, files: list[str] | None) -> DataFrame:
        return self._files.load("binaryFile", files or self.files).select("_metadata.file_path", "content")


def _key(file: str) -> str:
    """Spark spells one path as file:/a in a row, and as file:///a in a listing."""
    return re.sub(r":/+", ":/", file, count=1)


def _heads(options: ReadOptions, size: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for file, sheet, is_workbook, chunks in _unpacked(options, batches):
        head = b""
        while len(head) < size and (chunk := next(chunks, None)):
            head += chunk.encode()
        yield pa.record_batch({"file": [file], "sheet": [sheet], "is_workbook": [is_workbook], "head": [head[:size]]})


def _lines(options: ReadOptions, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for file, _, _, chunks in _unpacked(options, batches):
        for chunk in chunks:
            lines = chunk.removesuffix("\n").split("\n")
            yield pa.record_batch({"file": pa.repeat(file, len(lines)), "value": lines})


def _unpacked(options: ReadOptions, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[str, str, bool, Chunks]]:
    for batch in batches:
        for file, content in zip(batch[0].to_pylist(), batch[1].to_pylist(), strict=True):
            name = shown(unquote(file))
            try:
                yield file, *_unpack(name, content, options)
            # zipfile raises RuntimeError for a password.
            except (zipfile.BadZipFile, calamine.CalamineError, RuntimeError) as error:
                raise InputError(f"Cannot read {name} as a workbook or a zip archive: {error}.") from None


def _unpack(name: str, content: bytes, options: ReadOptions) -> tuple[str, bool, Chunks]:
    archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    if archive is None or _WORKBOOK_PARTS & set(archive.namelist()):
        return _open_workbook(name, content, options)
    members = [each for each in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX/)", each)]
    tables = [member for member in members if suffix(member) in _TABLES]
    if len(tables) == 1 and suffix(tables[0]) in _WORKBOOKS:
        return _open_workbook(name, archive.read(tables[0]), options)
    member = _chosen(name, members if options.sheet else tables or members, options.sheet)
    if suffix(member) in _WORKBOOKS:
        return _open_workbook(name, archive.read(member), replace(options, sheet=None))
    if member.lower().endswith((".parquet", ".orc", ".json", ".jsonl", ".ndjson", ".gz", ".zip")):
        raise InputError(f"{name} holds {member}, and only text and workbooks are read from a zip archive. Unpack it.")
    return member, False, _member_chunks(name, io.TextIOWrapper(archive.open(member), options.encoding))


def _member_chunks(name: str, text: io.TextIOWrapper) -> Chunks:
    try:
        while chunk := text.read(_CHUNK_LETTERS):
            yield (chunk + text.readline(MAX_LINE_BYTES + 1)).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(f"{name} {undecodable(text.encoding)}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is damaged: {error}.") from None


def _open_workbook(name: str, content: bytes, options: ReadOptions) -> tuple[str, bool, Chunks]:
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    if options.sheet:
        sheet = book.get_sheet_by_name(_chosen(name, book.sheet_names, options.sheet))
    else:
        visible = (each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible)
        filled = {sheet.name: sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height}
        sheet = filled[_chosen(name, list(filled), None)]
    return sheet.name, True, _sheet_chunks(sheet, options.decimal or ".")


def _sheet_chunks(sheet: Any, decimal: str) -> Chunks:
    def spelled(number: float) -> int | str:
        # A workbook holds every number as a double, codes too.
        return int(number) if number.is_integer() and abs(number) < 1e18 else repr(number).replace(".", decimal)

    for rows in batched(sheet.iter_rows() if sheet.height else (), _CHUNK_ROWS, strict=False):
        text = io.StringIO(newline=None)
        csv.writer(text).writerows([spelled(cell) if type(cell) is float else cell for cell in row] for row in rows)
        yield text.getvalue()


def _chosen(name: str, parts: list[str], wanted: str | None) -> str:
    matches = [part for part in parts if wanted is None or folded(part) == folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    if not parts:
        raise InputError(f"{name} is empty.")
    problem = "holds several tables" if wanted is None else f"has no sheet {wanted!r}"
    raise InputError(f"{name} {problem}. Set `sheet` to one of {', '.join(map(repr, parts[:20]))}.")
