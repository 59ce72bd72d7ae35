"""What every job shares: its input, its output and its Spark."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from sparkmine.engine.progress import log
from sparkmine.errors import OptionError
from sparkmine.options import check_types
from sparkmine.storage.publishing import Destination, without_secrets
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import Source, open_table


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    input: str = ""
    """A file, folder or glob of Parquet, ORC, JSON Lines or delimited text; or `table:db.name`."""
    output: str = ""
    """The result folder to make."""
    where: str | None = None
    """A SQL condition that input rows must meet, such as "Quantity > 0"."""
    overwrite: bool = False
    """Replace an earlier result of the same kind, once the new one is complete."""
    master: str | None = None
    """The Spark master. Local with all cores, unless spark-submit names one."""
    verbose: bool = False
    """Show Spark's own log."""

    def __post_init__(self) -> None:
        check_types(self)
        for name in ("input", "output"):
            if not getattr(self, name).strip():
                raise OptionError(f"`{name}` is required.")

    @property
    def shown_output(self) -> str:
        return without_secrets(self.output)

    def destination(self, spark: SparkSession, kind: str, sources: Sequence[str] = ()) -> Destination:
        read = [path for path in (self.input, *sources) if not path.startswith("table:")]
        return Destination(spark, self.output, kind, overwrite=self.overwrite, sources=read)

    def open_table(
        self,
        spark: SparkSession,
        reading: ReadOptions,
        columns: Collection[str] | None,
        text: Collection[str] = (),
    ) -> Source:
        """Open the input. Of a text file only `columns`, and those that `where` may name, get a type."""
        if columns is not None and self.where:
            names = open_table(spark, self.input, reading, columns=()).frame.columns
            columns = [*columns, *(name for name in names if name.casefold() in self.where.casefold())]
        return self.filtered(open_table(spark, self.input, reading, columns=columns, text_columns=text))

    def filtered(self, source: Source) -> Source:
        log.info(
            "Reading %s", ", ".join(f"{key} {value!r}" for key, value in _brief(source.detected).items())
        )
        if self.where is None:
            return source
        try:
            return replace(source, frame=source.frame.where(self.where))
        except AnalysisException as error:
            cause = str(error).strip().splitlines()[0].partition(" SQLSTATE")[0]
            raise OptionError(f"`where` is not a condition on this input: {cause}") from None

    def described(self, source: Source) -> dict[str, Any]:
        """What `run.json` says of the input."""
        return {"path": self.input, "where": self.where, "detected": source.detected}


def _brief(detected: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in detected.items() if not isinstance(value, dict | list | None)}
