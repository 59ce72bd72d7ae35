"""Fitted k-means: its centers, its profiles and its assignments."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.cluster.kmeans.clusters import Clusters
from sparkmine.cluster.kmeans.page import page
from sparkmine.cluster.kmeans.quality import holds_only_outliers
from sparkmine.cluster.kmeans.tables import center_table, profile_table, read_clusters, saved_state
from sparkmine.cluster.points import RDD_POINTS, batch_of_points
from sparkmine.engine.classic import RDD
from sparkmine.engine.sharing import Shared
from sparkmine.model.scoring import Scorer, score_points
from sparkmine.model.table_model import TableModel, saved_features
from sparkmine.report.parts import Page
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable


class KMeansModel(TableModel):
    def __init__(self, spark: SparkSession, options: Any, clusters: Clusters, summary: dict[str, Any]) -> None:
        super().__init__(spark, options, clusters.features, summary)
        self.clusters, metrics = clusters, summary["metrics"]
        self.k: int = metrics["k"]
        self.sse: float = metrics["sse"]
        """Over all rows, in scaled units: the sum of squared distances, or of cosine distances."""
        self.n_iter: int = metrics["n_iter"]
        self.converged: bool = metrics["converged"]
        self.features = [feature.name for feature in clusters.features]

    @classmethod
    def read(cls, result: SavedResult, options: Any) -> Self:
        return cls(result.folder.spark, options, read_clusters(result, saved_features(result)), result.summary)

    @cached_property
    def centers(self) -> DataFrame:
        """`cluster`, `size` and `center`, in the input's units."""
        return center_table(self.clusters, bool(self.options.weight)).frame(self.spark)

    @cached_property
    def profiles(self) -> DataFrame:
        """`cluster`, `size`, `share`, `spread`, the `traits` that set it apart, and each feature's `standing`."""
        return profile_table(self.clusters, bool(self.options.weight)).frame(self.spark)

    @cached_property
    def choices(self) -> DataFrame:
        """For each k that was tried: `sse`, `silhouette`, `calinski_harabasz` and `davies_bouldin`."""
        schema = "k int, sse double, silhouette double, calinski_harabasz double, davies_bouldin double"
        return self.spark.createDataFrame(self.summary["choices"], schema)

    @property
    def notes(self) -> list[str]:
        notes, empty = super().notes, self.summary["counts"]["incomplete_rows"]
        if self.options.scale == "auto" and self.summary["scale"] == "robust":
            notes.append(
                "The columns were scaled robustly, as their spreads differ widely. To avoid that, set `scale` to none."
            )
        if self.summary["scale"] != "robust" and holds_only_outliers(self.clusters.sizes).any():
            notes.append("Long tails give outliers clusters of their own. To tame them, set `scale` to robust.")
        if empty:
            notes.append(f"Left out {empty:,} rows for missing values.")
        if not self.converged:
            notes.append(f"The centers had not settled after {self.n_iter} updates. Raise `max_iter`.")
        return notes

    def page(self) -> Page:
        return page(self.clusters, self.summary, self.notes)

    def transform(self, rows: Any) -> Any:
        """Add `cluster` and `distance`, and with an `outlier_threshold` also `outlier`.

        An RDD gives tuples of the point and those values.
        """
        if not isinstance(rows, RDD):
            return super().transform(rows)
        scorer = Shared(self.spark, self.scorer_of_arrays(RDD_POINTS.name), "centers")
        return score_points(rows, scorer, batch_of_points)

    def scorer_of_arrays(self, column: str) -> Scorer:
        """Read each point from one array or vector, whatever columns the fit had."""
        whole = replace(RDD_POINTS, name=column, width=len(self.clusters.axes))
        return self._make_scorer(replace(self.clusters, features=[whole]))

    def __repr__(self) -> str:
        return f"<KMeansModel: {self.k:,} clusters of {self.summary['counts']['rows']:,} rows>"

    def _make_scorer(self, clusters: Clusters | None = None) -> Scorer:
        clusters, threshold = clusters or self.clusters, self.options.outlier_threshold
        added = T.StructType().add("cluster", "integer").add("distance", "double")
        added = added if threshold is None else added.add("outlier", "boolean")
        return Scorer(clusters.features, partial(clusters.locate, outlier_threshold=threshold), added)

    def _state(self) -> tuple[dict[str, SmallTable], dict[str, Any]]:
        return saved_state(self.clusters, bool(self.options.weight))

    def _sheets(self) -> dict[str, DataFrame]:
        values = (F.col("center")[n].alias(axis) for n, axis in enumerate(self.clusters.axes))
        return {"centers": self.centers.select("cluster", "size", *values), "profiles": self.profiles.drop("standing")}
