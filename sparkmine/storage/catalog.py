"""Name a result's tables in Spark's catalog: as pointers to the result folder, or as Delta or Iceberg tables."""

import re
from collections.abc import Sequence

from pyspark.sql import SparkSession

from sparkmine.columns import quoted
from sparkmine.engine.failures import explaining
from sparkmine.engine.progress import log
from sparkmine.errors import InputError
from sparkmine.storage.results import SavedResult, table_bytes
from sparkmine.storage.versioned import format_of_table

_MARK = "A sparkmine result"
_COPY_OF = "sparkmine.result"
_NEEDS_MAPPING = re.compile(r"[ ,;{}()\n\t=]")


class CatalogTables:
    """`db.name` gives `db.name_rules` and so on. Making one checks the names, so do that before any work."""

    def __init__(self, spark: SparkSession, prefix: str, tables: Sequence[str], format: str | None) -> None:
        self._spark, self._format = spark, format
        *database, stem = prefix.split(".")
        self._names = {table: ".".join(map(quoted, [*database, f"{stem}_{table}"])) for table in tables}
        if database and not spark.catalog.databaseExists(".".join(map(quoted, database))):
            raise InputError(f"There is no database {'.'.join(database)!r}. (`output_table`)")
        for name in self._names.values():
            if spark.catalog.tableExists(name) and spark.catalog.getTable(name).description != _MARK:
                raise InputError(f"The table {name} exists, and is not a sparkmine result. (`output_table`)")
        if spark.conf.get("spark.sql.catalogImplementation") == "in-memory" and len(database) < 2:
            log.warning("Spark has no metastore here, so the tables of `output_table` last only as long as it runs.")

    def publish(self, result: SavedResult) -> None:
        """Unless a format was asked for, a Delta or Iceberg table stays one, and a new table follows the input."""
        inputs_format = result.run.get("input", {}).get("detected", {}).get("table_format")
        for table, name in self._names.items():
            with explaining(f"The result is saved, but {name} could not be made", " (`output_table`)"):
                present = format_of_table(self._spark, name) if self._spark.catalog.tableExists(name) else None
                wanted = self._format or present or inputs_format or "parquet"
                if wanted != present:
                    self._spark.sql(f"DROP TABLE IF EXISTS {name}")
                if wanted == "parquet":
                    self._spark.catalog.createTable(name, f"{result.folder}/{table}", "parquet", description=_MARK)
                else:
                    self._replace(name, wanted, result, table, exists=wanted == present)

    def _replace(self, name: str, format: str, result: SavedResult, table: str, *, exists: bool) -> None:
        """Copy the rows in one commit, unless an earlier try of this run has done so."""
        stamp = f"{result.folder.name} {result.run['created']} {table_bytes(result.folder / table)}"
        own = self._spark.sql(f"SHOW TBLPROPERTIES {name}").collect() if exists else []
        if (_COPY_OF, stamp) not in own:
            rows, properties = result.table(table), {"comment": _MARK, _COPY_OF: stamp}
            if format == "delta" and any(map(_NEEDS_MAPPING.search, rows.columns)):
                properties["delta.columnMapping.mode"] = "name"
            writer = rows.writeTo(name).using(format)
            for key, value in properties.items():
                writer = writer.tableProperty(key, value)
            writer.createOrReplace()
