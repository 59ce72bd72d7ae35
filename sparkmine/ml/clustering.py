"""pyspark.ml.clustering's k-means."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml.clustering import _KMeansParams
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.cluster.kmeans import method
from sparkmine.cluster.kmeans.clusters import Clusters
from sparkmine.cluster.kmeans.sparse import fit_sparse, nearest, placed
from sparkmine.cluster.points import batch_of_points
from sparkmine.columns import refuse_taken_names
from sparkmine.engine.sharing import Shared
from sparkmine.ml.adapting import AdaptedModel, Adapter
from sparkmine.model.scoring import Scorer, score_frame
from sparkmine.table.vectors import as_csr, is_sparse, stored_form, stored_vector, width_of

_DISTANCE = "sparkmine_distance"


@dataclass(frozen=True)
class KMeansSummary:
    predictions: DataFrame
    predictionCol: str
    featuresCol: str
    k: int
    numIter: int
    trainingCost: float

    @property
    def cluster(self) -> DataFrame:
        return self.predictions.select(self.predictionCol)

    @property
    def clusterSizes(self) -> list[int]:
        sizes = dict(map(tuple, self.cluster.groupBy(self.predictionCol).count().collect()))
        return [sizes.get(cluster, 0) for cluster in range(self.k)]


class KMeans(Adapter, _KMeansParams):
    def _fit(self, dataset: DataFrame) -> KMeansModel:
        self.refuse_changed("initMode", "initSteps")
        name, width = self.getFeaturesCol(), width_of(dataset, self.getFeaturesCol())
        options = method.KMeans(
            k=self.getK(),
            features=[name],
            weight=self.given("weightCol"),
            distance=self.getDistanceMeasure(),  # type: ignore[arg-type]
            max_iter=self.getMaxIter(),
            tolerance=self.getTol(),
            seed=self.fixed_seed(),
        )
        if sparse := is_sparse(dataset, name, width):
            fitted = fit_sparse(dataset, name, width, options)
        else:
            fitted = options.fit(dataset)
        fitted.summary["ml"] = {"sparse": sparse}
        model = self._wrapped(KMeansModel(), fitted)
        model._training = dataset
        return model


class KMeansModel(AdaptedModel, _KMeansParams):
    _training: DataFrame | None = None

    def clusterCenters(self) -> list[np.ndarray]:
        return list(self.fitted.clusters.centers.copy())

    @property
    def numFeatures(self) -> int:
        return self.fitted.clusters.centers.shape[1]

    @property
    def hasSummary(self) -> bool:
        return self._training is not None

    @property
    def summary(self) -> KMeansSummary:
        if self._training is None:
            raise RuntimeError("A loaded KMeansModel has no training summary.")
        names = self.getPredictionCol(), self.getFeaturesCol()
        return KMeansSummary(self.transform(self._training), *names, self.fitted.k, self.fitted.n_iter, self.fitted.sse)

    def predict(self, value: Any) -> int:
        if self._is_sparse:
            return _locate(self.fitted.clusters, pa.record_batch({"value": stored_vector(value)}))[0][0].as_py()
        return self.fitted.scorer_of_arrays("value").score(batch_of_points([value]))[0][0].as_py()

    @property
    def _is_sparse(self) -> bool:
        return self.fitted.summary.get("ml", {}).get("sparse", False)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, spark = self.getPredictionCol(), dataset.sparkSession
        refuse_taken_names(dataset, [name], "Set another predictionCol.")
        if self._is_sparse:
            scorer = Scorer([], partial(_locate, self.fitted.clusters), T.StructType().add(name, "integer"))
            scored = score_frame(
                dataset, Shared(spark, scorer, "centers"), [name], None, [stored_form(dataset, self.getFeaturesCol())]
            )
        else:
            scorer = self.fitted.scorer_of_arrays(self.getFeaturesCol())
            scored = score_frame(dataset, Shared(spark, scorer, "centers"), [name, _DISTANCE], None).drop(_DISTANCE)
        return self._with_metadata(scored, {name: {"type": "nominal", "num_vals": self.fitted.k}})


def _locate(clusters: Clusters, batch: pa.RecordBatch) -> list[pa.Array]:
    """Under cosine the centers have length 1, so a row's own length does not change its nearest."""
    matrix = placed(as_csr(batch[0], clusters.features[0].name, clusters.centers.shape[1]), False)
    found = clusters.tie_order[nearest(matrix, clusters.centers[clusters.tie_order])[0]]
    return [pa.array(found.astype(np.int32), mask=np.asarray(batch[0].is_null(), np.bool_))]
