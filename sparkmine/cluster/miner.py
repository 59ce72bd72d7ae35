"""The k-means that users call. The heavy modules load at `fit`, so that options are checked at once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from sparkmine.cluster.options import KMeansOptions

if TYPE_CHECKING:
    from pyspark import RDD

    from sparkmine.cluster.model import KMeansModel


@dataclass(frozen=True, kw_only=True)
class KMeans(KMeansOptions):
    """k-means that searches a sample for the best start, and finishes on all rows."""

    def fit(self, points: DataFrame | RDD[Any]) -> KMeansModel:
        """Cluster the rows of a DataFrame, or an RDD of sequences or vectors."""
        from sparkmine.cluster.fitting import fit

        return fit(points, self)
