"""What every job shares: its input, its output and its Spark."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Literal

from pyspark.errors import AnalysisException, PySparkException

from sparkmine.cli.session import start_spark
from sparkmine.columns import folded
from sparkmine.engine.progress import log, step
from sparkmine.engine.tasks import is_classic
from sparkmine.errors import OptionError, QualityError, without_secrets
from sparkmine.options import check_types, pick, require
from sparkmine.storage.catalog import CatalogTables
from sparkmine.storage.publishing import Destination, Draft, held_result
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import Source, open_table
from sparkmine.storage.results import open_result


class AlreadyDone(Exception):
    """The output is there, and `skip_existing` says to leave it."""


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    input: str = ""
    """A file, folder or glob of Parquet, ORC, JSON Lines, text, workbooks or zips; a Delta table; or table:db.name."""
    output: str = ""
    """The result folder to make."""
    where: str | None = None
    """A SQL condition that input rows must meet, such as "Quantity > 0"."""
    overwrite: bool = False
    """Replace an earlier result of the same kind, once the new one is complete."""
    skip_existing: bool = False
    """Do nothing, and succeed, if the output already holds a complete result."""
    output_table: str | None = None
    """Also name the result's tables in the catalog: db.name gives db.name_rules and so on."""
    table_format: Literal["parquet", "delta", "iceberg"] | None = None
    """The format of the tables of `output_table`. Unless given, that of the table to be replaced, or the input's."""
    csv: bool = False
    """Also write the result's tables as files for a spreadsheet."""
    min_rows: int = 0
    """Fail, and publish nothing, if fewer rows (for baskets: fewer baskets) were used."""
    master: str | None = None
    """The Spark master. Local with all cores, unless spark-submit names one."""
    remote: str | None = None
    """A Spark Connect server, such as sc://host:15002, in place of a master. Paths are then the server's."""
    verbose: bool = False
    """Show Spark's own log."""

    def __post_init__(self) -> None:
        check_types(self)
        for name in ("input", "output"):
            if not getattr(self, name).strip():
                raise OptionError(f"`{name}` is required.")
        require(self, "output_table", lambda name: all(part.isidentifier() for part in name.split(".")), "like db.name")
        require(self, "table_format", lambda _: self.output_table, "given with `output_table`")
        if self.master and self.remote:
            raise OptionError("Give `master` or `remote`, not both.")
        if self.overwrite and self.skip_existing:
            raise OptionError("Give `overwrite` or `skip_existing`, not both.")


class Job:
    """One run. Making it starts Spark and checks the output, so check the job's own options first."""

    def __init__(self, kind: str, given: dict[str, Any], tables: Sequence[str], sources: Sequence[str] = ()) -> None:
        self.options, self.reading = pick(JobOptions, given), pick(ReadOptions, given)
        options, self.seconds, self._kind, self._sources = self.options, dict[str, float](), kind, [*sources]
        self.spark = start_spark(kind, options.master, options.remote, verbose=options.verbose)
        prefix = options.output_table
        self._catalog = CatalogTables(self.spark, prefix, tables, options.table_format) if prefix else None
        if options.skip_existing and (result := held_result(self.spark, options.output, kind)):
            if self._catalog:
                self._catalog.publish(result)
            raise AlreadyDone(f"Skipped: {without_secrets(options.output)} already holds a complete result.")
        self._destination([] if options.input.startswith("table:") else [options.input])

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        with self._blaming_where(), step(self.spark, name, self.seconds):
            yield

    def compile_ahead(self, rehearsal: str | None) -> None:
        """Only local tasks share the driver's compiled code."""
        if rehearsal and is_classic(self.spark) and str(self.spark.sparkContext.master).startswith("local"):
            from sparkmine.engine.compiling import compile_ahead

            compile_ahead(import_module(rehearsal).rehearse)

    def open_table(
        self, columns: Collection[str] | None, text: Collection[str] = (), *, like: dict[str, Any] | None = None
    ) -> Source:
        """Open the input. Of a text file only `columns`, and those that `where` may name, get a type; never `text`.

        `like` is a fitted model's `summary["input"]["detected"]`. What is ambiguous is then read as at fitting.
        """
        path, where = self.options.input, self.options.where
        wanted = None if columns is None else set(map(folded, columns))

        def is_typed(name: str) -> bool:
            return name not in map(folded, text) and (wanted is None or name in wanted or name in folded(where or ""))

        return self.filtered(open_table(self.spark, path, self.reading, is_typed, like))

    def filtered(self, source: Source) -> Source:
        log.info(
            "Read as %s", ", ".join(f"{key} {value!r}" for key, value in source.detected.items() if key != "columns")
        )
        if self.options.where is None:
            return source
        try:
            return replace(source, frame=source.frame.where(self.options.where))
        except AnalysisException as error:
            raise _bad_condition(error) from None

    def record(self, summary: dict[str, Any], source: Source, rows: int, **shape: Any) -> None:
        """Add the input and the job's own times to a result's summary, and hold it to `min_rows`."""
        summary["input"] = {
            "path": without_secrets(self.options.input),
            "where": self.options.where,
            "detected": source.detected,
            **shape,
        }
        summary["seconds"] = self.seconds | summary.get("seconds", {})
        gate("min_rows", self.options.min_rows, rows, "rows or baskets used")

    @contextmanager
    def publishing(self, source: Source) -> Iterator[Draft]:
        destination = self._destination(source.paths)
        with self._blaming_where(), destination.draft() as draft:
            yield draft
        if self._catalog:
            with open_result(self.spark, self.options.output) as result:
                self._catalog.publish(result)

    def say_where(self) -> None:
        print(f"\nThe result is in {without_secrets(self.options.output)}")

    @contextmanager
    def _blaming_where(self) -> Iterator[None]:
        """A condition can pass analysis and still fail on a row, as "store > 0" does on text."""
        try:
            yield
        except PySparkException as error:
            if self.options.where and error.getCondition() in ("CAST_INVALID_INPUT", "DIVIDE_BY_ZERO"):
                raise _bad_condition(error) from None
            raise

    def _destination(self, inputs: Sequence[str]) -> Destination:
        sources = [path for path in (*inputs, *self._sources) if not path.startswith("table:")]
        return Destination(
            self.spark, self.options.output, self._kind, overwrite=self.options.overwrite, sources=sources
        )


def _bad_condition(error: PySparkException) -> OptionError:
    cause = str(error).strip().splitlines()[0].partition(" SQLSTATE")[0]
    return OptionError(f"`where` is not a condition on this input: {cause}")


def gate(option: str, least: float | None, found: float | None, what: str) -> None:
    if least and (found is None or found < least):
        shown = "unknown" if found is None else f"{found:,}" if isinstance(found, int) else f"{found:.4f}"
        raise QualityError(f"Nothing was published: `{option}` asks for {least:,}, but the {what} came to {shown}.")
