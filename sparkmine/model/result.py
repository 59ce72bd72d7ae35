"""What every result can do: be saved, be closed, and be shown."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pyspark.sql import SparkSession

from sparkmine.engine.progress import step
from sparkmine.errors import without_secrets
from sparkmine.report.parts import Page
from sparkmine.storage.publishing import Destination, Draft
lazy from sparkmine.report.rendering import render, render_brief


class Result(ABC):
    kind: str
    """The job that makes such a result, as `run.json` names it."""

    def __init__(self, spark: SparkSession, summary: dict[str, Any]) -> None:
        self.spark = spark
        self.summary = summary
        """What `run.json` holds: the options, row counts, metrics and seconds a step."""
        self.sources: list[str] = []
        """Paths that the result was made from, which saving must not overwrite."""

    def save(self, path: str | PathLike[str], *, overwrite: bool = False, csv: bool = False) -> None:
        """Write a result folder that `sparkmine.load` opens. With `csv`, also files for a spreadsheet."""
        with Destination(self.spark, str(path), self.kind, overwrite=overwrite, sources=self.sources).draft() as draft:
            self.write(draft, csv=csv)

    def write(self, draft: Draft, *, csv: bool = False) -> None:
        """Fill a folder that the caller will publish."""
        model = self._write_tables(draft, csv=csv)
        with step(self.spark, "making the report", self.summary["seconds"]):
            draft.write_text("report.html", self._html())
        draft.run = {**self.summary, "model": model}

    def report(self, path: str | PathLike[str]) -> None:
        """Write the report, one HTML file that works offline, to the driver's own disk."""
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(self._html(), encoding="utf-8")

    @abstractmethod
    def page(self) -> Page:
        """Say what the report shows."""

    def _html(self) -> str:
        return render(self.page(), without_secrets(self.summary))

    def _repr_html_(self) -> str:
        return render_brief(self.page())

    @abstractmethod
    def _write_tables(self, draft: Draft, *, csv: bool) -> dict[str, Any]:
        """Also return what else, fit for JSON, is needed to open the result again."""

    def close(self) -> None:  # noqa: B027 - only a result that keeps data on the cluster has work to do
        """Free what the result has persisted."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
