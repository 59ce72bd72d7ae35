"""The k-means that users call. The heavy modules load at `fit`, so that options are checked at once."""

from dataclasses import dataclass
from typing import Any

from sparkmine.cluster.kmeans.options import KMeansOptions
from sparkmine.engine.frames import distributed
from sparkmine.model.method import Method
lazy from sparkmine.cluster.kmeans.fitting import fit
lazy from sparkmine.cluster.kmeans.model import KMeansModel


@dataclass(frozen=True, kw_only=True)
class KMeans(KMeansOptions, Method):
    """Cluster rows by k-means, and describe the clusters."""

    job = "kmeans"
    result_tables = ("centers", "profiles")

    @property
    def model_class(self) -> Any:
        return KMeansModel

    def fit(self, points: Any) -> KMeansModel:
        """Cluster the rows of a Spark or pandas DataFrame, or an RDD of sequences or vectors."""
        return fit(distributed(points), self)
