"""Fitted k-means: its centers, its profiles and its assignments."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from sparkmine.cluster.features import feature_columns
from sparkmine.cluster.fitted import Clusters
from sparkmine.cluster.page import page
from sparkmine.cluster.points import batch_of_points
from sparkmine.cluster.tables import center_table, profile_table
from sparkmine.columns import refuse_taken_names
from sparkmine.engine.appending import append_columns
from sparkmine.engine.blocks import in_batches
from sparkmine.engine.sharing import Shared
from sparkmine.engine.worker import task
from sparkmine.model.result import Result
from sparkmine.report.parts import Page
from sparkmine.storage.publishing import Draft

if TYPE_CHECKING:
    from pyspark import RDD


class KMeansModel(Result):
    kind = "kmeans"

    def __init__(self, spark: SparkSession, clusters: Clusters, summary: dict[str, Any]) -> None:
        super().__init__(spark, summary)
        self.clusters = clusters
        metrics = summary["metrics"]
        self.k: int = metrics["k"]
        self.sse: float = metrics["sse"]
        """Over all rows, in scaled units: the sum of squared distances, or of cosine distances."""
        self.n_iter: int = metrics["n_iter"]
        self.converged: bool = metrics["converged"]
        self.features: list[str] = clusters.names
        self.is_weighted = bool(summary["options"]["weight"])

    @cached_property
    def centers(self) -> DataFrame:
        """`cluster`, `size` and `center`, in the input's units."""
        return center_table(self.clusters, self.is_weighted).frame(self.spark)

    @cached_property
    def profiles(self) -> DataFrame:
        """`cluster`, `size`, `share`, `spread`, the `traits` that set it apart, and each feature's `standing`."""
        return profile_table(self.clusters, self.is_weighted).frame(self.spark)

    @cached_property
    def choices(self) -> DataFrame:
        """For each k that was tried: `sse`, `silhouette`, `calinski_harabasz` and `davies_bouldin`."""
        schema = "k int, sse double, silhouette double, calinski_harabasz double, davies_bouldin double"
        return self.spark.createDataFrame(self.summary["choices"], schema)

    @property
    def input_types(self) -> dict[str, str]:
        """The columns that `transform` needs, each with a Spark type that suits it."""
        pairs = zip(self.features, self.clusters.widths, strict=True)
        return {name: "double" if width == 1 else "array<double>" for name, width in pairs}

    def page(self) -> Page:
        return page(self)

    def transform(self, points: DataFrame | RDD[Any]) -> Any:
        """Add `cluster` and `distance`, and with an `outlier_threshold` also `outlier`.

        An RDD gives tuples of the point and those values.
        """
        shared, options = self._shared, self.summary["options"]
        threshold = options["outlier_threshold"]
        if not isinstance(points, DataFrame):

            def locate(rows: Iterator[Any]) -> Iterator[Any]:
                flat = replace(shared.value, names=["features"], widths=[len(shared.value.axes)])
                for batch in in_batches(rows):
                    columns = flat.locate(batch_of_points(batch), threshold)
                    yield from zip(batch, *(values.to_pylist() for values in columns), strict=True)

            return points.mapPartitions(task(locate))
        fields = [("cluster", T.IntegerType()), ("distance", T.DoubleType()), ("outlier", T.BooleanType())]
        added = T.StructType(
            [
                T.StructField(options["output_prefix"] + name, kind)
                for name, kind in fields[: 2 + (threshold is not None)]
            ]
        )
        refuse_taken_names(points, added.names)
        inputs = feature_columns(points, self.features)
        return append_columns(points, inputs, lambda batch: shared.value.locate(batch, threshold), added)

    def __repr__(self) -> str:
        return f"<KMeansModel: {self.k:,} clusters of {self.summary['counts']['rows']:,} rows>"

    def _write_tables(self, draft: Draft) -> dict[str, Any]:
        from sparkmine.cluster.saving import write

        return write(self, draft)

    @cached_property
    def _shared(self) -> Shared[Clusters]:
        return Shared(self.spark, self.clusters, "centers")
