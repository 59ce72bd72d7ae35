"""Write a table as CSV files that a spreadsheet opens properly."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column
from sparkmine.storage.publishing import Draft

SHEET_ROWS = 1_048_575
# A spreadsheet runs a cell that starts like a formula, and turns 007 or 1-2 into a number or a date.
_NOT_LEFT_AS_TEXT = r"^[\s=+\-@]|^[\d.,/:%Ee -]+$"
_BYTE_ORDER_MARK = "\ufeff"


def write_spreadsheet(draft: Draft, name: str, frame: DataFrame, order: list[Column]) -> None:
    """Write `name.csv`, and `name-2.csv` and so on if one sheet cannot hold the rows.

    The first column must have a plain name, since the byte-order mark is written as part of that name.
    """
    headers = [f"'{header}" if header[:1] in "=+-@\t\r" else header for header in frame.columns]
    headers[0] = _BYTE_ORDER_MARK + headers[0]
    ordered = frame.repartition(1).sortWithinPartitions(*order) if order else frame.coalesce(1)
    cells = ordered.toDF(*map(str, range(len(headers))))
    cells = cells.select(*map(_cell, cells.schema)).toDF(*headers)
    parts = draft.folder / (f"{name}.parts" if draft.folder.names_files else f"{name}.csv")
    writer = cells.write.mode("overwrite").option("maxRecordsPerFile", SHEET_ROWS)
    writer.csv(str(parts), header=True, escape='"', lineSep="\r\n", compression="none", encoding="UTF-8")
    if not parts.names_files:
        return
    files = sorted(file for file in parts.entries() if file.endswith(".csv"))
    for number, file in enumerate(files, 1):
        (parts / file).move_to(draft.folder / (f"{name}.csv" if number == 1 else f"{name}-{number}.csv"))
    parts.delete()


def _cell(field: T.StructField) -> Column:
    values = column(field.name)
    if isinstance(field.dataType, T.ArrayType):
        # The braces, as in R arules, also keep any item from being read as a formula or a number.
        return F.concat(F.lit("{"), F.array_join(values.cast("array<string>"), ", "), F.lit("}"))
    if isinstance(field.dataType, T.MapType | T.StructType | T.BinaryType):
        return F.to_json(F.array(values))
    if isinstance(field.dataType, T.StringType):
        return F.when(values.rlike(_NOT_LEFT_AS_TEXT), F.concat(F.lit("'"), values)).otherwise(values)
    return values
