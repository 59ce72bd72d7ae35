"""Name a result's tables in Spark's catalog. They point at the result folder, so no data is copied or deleted."""

from collections.abc import Sequence

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from sparkmine.columns import quoted
from sparkmine.engine.progress import log
from sparkmine.errors import InputError

_MARK = "A sparkmine result"


class CatalogTables:
    """`db.name` gives `db.name_rules` and so on. Making one checks the names, so do that before any work."""

    def __init__(self, spark: SparkSession, prefix: str, tables: Sequence[str]) -> None:
        self._spark = spark
        *database, stem = prefix.split(".")
        self._names = {table: ".".join(map(quoted, [*database, f"{stem}_{table}"])) for table in tables}
        if database and not spark.catalog.databaseExists(".".join(map(quoted, database))):
            raise InputError(f"There is no database {'.'.join(database)!r}. (`output_table`)")
        for name in self._names.values():
            if spark.catalog.tableExists(name) and spark.catalog.getTable(name).description != _MARK:
                raise InputError(f"The table {name} exists, and is not a sparkmine result. (`output_table`)")
        if spark.conf.get("spark.sql.catalogImplementation") == "in-memory" and len(database) < 2:
            log.warning("Spark has no metastore here, so the tables of `output_table` last only as long as it runs.")

    def point_at(self, folder: str) -> None:
        for table, name in self._names.items():
            try:
                self._spark.sql(f"DROP TABLE IF EXISTS {name}")
                self._spark.catalog.createTable(name, f"{folder}/{table}", "parquet", description=_MARK)
            except AnalysisException as error:
                raise InputError(
                    f"The result is saved, but {name} could not be made: {error.getMessage()} (`output_table`)"
                ) from None
