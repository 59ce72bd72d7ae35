"""Text files as a DataFrame of records, split into cells by Spark's JVM.

Spark's CSV reader hides invalid bytes and the true width of a row, and cannot skip a title, so the
files are read as lines and split with SQL functions.
"""

import codecs
from collections.abc import Collection
from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparkmine.engine.failures import CLOSING, OPENING
from sparkmine.engine.settings import setting
from sparkmine.errors import OptionError
from sparkmine.storage.input_files import TextFiles
from sparkmine.storage.text.head import LINE_TOO_LONG, MAX_LINE_BYTES, undecodable

OPEN_QUOTE = "has a quote that is not closed where its cell ends"
SKIPPED_LINE_RECURS = (
    "has rows with the same text as a skipped line, and they cannot be told apart. "
    "Remove that line from the top of the file. (`skip_rows`)"
)

_QUOTED = r'"(?:[^"]++|"")*+"'
_CHANGED_BY_NFC = (
    r"[\p{M}\u0374\u037e\u0387\u0958-\u0fff\u1161-\u11c2\u1f71-\u2001\u2126-\u212b\u2329\u232a\u2adc\uf900-\ufb4e"
    r"\x{16d67}\x{1d15e}-\x{1d1c0}\x{2f800}-\x{2fa1d}]"
)
_JAVA_CHARSETS = {
    "utf-16": "UTF-16LE",
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
    "cp932": "windows-31j",
    "cp949": "x-windows-949",
    "mac-roman": "x-MacRoman",
}
_ANY_CHARSET = ("spark.sql.legacy.javaCharsets", "spark.sql.legacy.codingErrorAction")


def read_lines(files: TextFiles, encoding: str, only: list[str] | None = None, *, compose: bool) -> DataFrame:
    """Return `file`, `offset`, `folders`, `line` and `problem` (null for a good line). `compose` gives Unicode NFC."""
    codec = codecs.lookup(encoding).name
    if codec in ("utf-8", "utf-8-sig"):
        decoded = files.lines(only).withColumn("valid", F.is_valid_utf8("value"))
    else:
        decoded = _decode(files, codec, only)
    line = F.col("value")
    problem = F.when(~F.col("valid"), undecodable(encoding)).when(F.octet_length(line) > MAX_LINE_BYTES, LINE_TOO_LONG)
    if compose:
        # Spark SQL has no function for this, but Spark ships ICU.
        composed = F.reflect(F.lit("com.ibm.icu.text.Normalizer"), F.lit("compose"), line, F.lit(False))
        line = F.when(may_be_decomposed(line), composed).otherwise(line)
    return decoded.select("file", "offset", "folders", line.alias("line"), problem.alias("problem"))


def may_be_decomposed(text: Column) -> Column:
    """Hold for all text that NFC would change. ASCII text is ruled out without a regular expression."""
    return (F.octet_length(text) != F.length(text)) & text.rlike(_CHANGED_BY_NFC)


def _decode(files: TextFiles, codec: str, only: list[str] | None) -> DataFrame:
    spark = files.spark
    charset = _JAVA_CHARSETS.get(codec, codec.replace("_", "-"))
    if codec == "utf-16" and files.head(files.files[0], 2) == codecs.BOM_UTF16_BE:
        charset = "UTF-16BE"
    is_known = F.reflect(*map(F.lit, ("java.nio.charset.Charset", "isSupported", charset)))
    if codec.startswith("utf-32") or spark.range(1).select(is_known).collect()[0][0] != "true":
        raise OptionError(f"Spark cannot read {codec} text. Save {files.name} as UTF-8. (`encoding`)")
    raw = files.lines(only, encoding=charset, lineSep="\n") if "UTF" in charset else files.lines(only)
    text = F.decode(F.col("value").cast("binary"), charset)
    # `decode` knows few charsets without these settings. It reads them when the plan is built, not when it runs.
    with setting(spark, _ANY_CHARSET[0], "true"), setting(spark, _ANY_CHARSET[1], "true"):
        decoded = raw.withColumn("value", F.btrim(text, F.lit("\ufeff\r")))
    return decoded.withColumn("valid", ~F.col("value").contains("\ufffd"))


def join_quoted_lines(lines: DataFrame) -> DataFrame:
    """Put together the lines of each record that has a line break inside quotes. Each file goes to one task."""
    line = F.make_valid_utf8("line")
    in_file = Window.partitionBy("file").orderBy("offset", "position")
    quotes = F.regexp_count(line, F.lit('"'))
    starts_record = (F.sum(quotes).over(in_file) - quotes) % 2 == 0
    numbered = (
        lines.withColumn("position", F.monotonically_increasing_id())
        .withColumn("starts", starts_record.cast("long"))
        .withColumn("record", F.sum("starts").over(in_file))
    )
    # An unclosed quote would gather the rest of the file. Cut short, the record is still found malformed.
    size = F.sum(F.octet_length("line") + 1).over(Window.partitionBy("file", "record").orderBy("offset", "position"))
    bounded = numbered.withColumn("size", size).where((F.col("size") <= MAX_LINE_BYTES) | (F.col("starts") == 1))
    parts = F.sort_array(F.collect_list(F.struct("offset", "position", "line")))
    records = bounded.groupBy("file", "record").agg(
        F.first("folders").alias("folders"),
        F.array_join(parts["line"], "\n").alias("line"),
        F.max("problem").alias("problem"),
    )
    return records.sortWithinPartitions("file", "record")


def split_records(
    lines: DataFrame, separator: str, above: Collection[str] = (), *, plain: bool = False, unsplit: str | None = None
) -> DataFrame:
    """Add `cells`, trimmed and unquoted, and `above`: whether the line is a title or a header.

    Empty rows are dropped. A task that reads part of a file does not know line numbers, so the lines in `above`
    are matched by their text. With `plain`, a scan has shown that no cell needs trimming or unquoting.
    A line that matches the pattern `unsplit` gets null for its cells.
    """
    line = F.col("line")
    blanks = " \xa0" if separator == "\t" else " \xa0\t"
    mark = r" \t" if separator == " " else rf"\x{{{ord(separator):x}}}"
    padding = f"[{blanks}]*+"
    cleaned = F.btrim(F.replace(line, F.lit("\xa0"), F.lit(" ")), F.lit(blanks))

    has_quote = line.contains('"')
    ended = F.concat(cleaned, F.lit(separator))
    end = f"[{mark}]" if separator == " " else f"{padding}[{mark}]"
    cell = rf'{padding}({_QUOTED}|(?!")[^{mark}\n]*+){end}'
    quoted_cells = F.transform(F.regexp_extract_all(ended, F.lit(cell), 1), _unquote)
    is_malformed = has_quote & ~ended.rlike(rf"\A(?:{cell})*+\z")

    # Most lines need no regular expression: Java splits on one escaped character without one.
    escaped = "\\" + separator
    signs_of_padding = sorted({f"{separator} ", f" {separator}", *blanks[1:]})
    is_padded = reduce(or_, map(line.contains, signs_of_padding))
    gap = f"[{mark}]+" if separator == " " else f"{padding}[{mark}]{padding}"
    tight = F.when(is_padded, F.regexp_replace(cleaned, gap, escaped)).otherwise(F.trim(line))
    starts_empty = F.ascii(line).isin(0, *map(ord, f'{blanks}{separator}"'))
    is_empty = starts_empty & line.rlike(rf'\A(?:[{blanks}{mark}]|""(?!"))*+\z')

    cells = F.split(line, escaped) if plain else F.when(has_quote, quoted_cells).otherwise(F.split(tight, escaped))
    return lines.where(~is_empty).select(
        "file",
        "folders",
        "line",
        (F.when(~line.rlike(unsplit), cells) if unsplit else cells).alias("cells"),
        F.coalesce("problem", F.when(is_malformed, OPEN_QUOTE)).alias("problem"),
        line.isin(list(above)).alias("above"),
    )


def leading_cells(separator: str, count: int) -> str:
    """Give a pattern, for Python and Java, for the first cells of a line with their separators."""
    mark = f"\\{separator}"
    return rf"\A(?: *+(?:{_QUOTED}|[^{mark}]*+) *{mark}){{{count}}} *"


def _unquote(cell: Column) -> Column:
    inside = F.replace(cell.substr(F.lit(2), F.length(cell) - 2), F.lit('""'), F.lit('"'))
    return F.btrim(F.when(cell.startswith('"'), inside).otherwise(cell), F.lit(" \t"))


def describe_problem(problem: Column) -> Column:
    """Spell out a record's problem with its file and its text. Null where the problem is."""
    file = F.url_decode(F.replace(F.regexp_replace("file", "^file:/+", "/"), F.lit("+"), F.lit("%2B")))
    excerpt = F.translate(F.make_valid_utf8(F.substring("line", 1, 120)), "\n`", " '")
    return F.when(problem.isNotNull(), F.concat(file, F.lit(" "), problem, F.lit(". The line: "), excerpt))


def fail(message: Column) -> Column:
    """Stop the job that reads this row. `plain_errors` turns the message into an InputError."""
    return F.raise_error(F.concat(F.lit(OPENING), message, F.lit(CLOSING)))
