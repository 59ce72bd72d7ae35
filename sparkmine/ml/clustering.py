"""pyspark.ml.clustering's k-means."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.ml.clustering import _KMeansParams
from pyspark.sql import DataFrame

from sparkmine.cluster.kmeans import method
from sparkmine.cluster.points import batch_of_points
from sparkmine.columns import refuse_taken_names
from sparkmine.engine.sharing import Shared
from sparkmine.ml.adapting import AdaptedModel, Adapter
from sparkmine.model.scoring import score_frame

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
        fitted = method.KMeans(
            k=self.getK(),
            features=[self.getFeaturesCol()],
            weight=self.given("weightCol"),
            distance=self.getDistanceMeasure(),  # type: ignore[arg-type]
            max_iter=self.getMaxIter(),
            tolerance=self.getTol(),
            # MLlib's default seed is a hash that changes from one Python process to the next.
            seed=self.getSeed() % (1 << 62) if self.isSet("seed") else 0,
        ).fit(dataset)
        model = self._wrapped(KMeansModel(), fitted)
        model._training = dataset
        return model


class KMeansModel(AdaptedModel, _KMeansParams):
    _training: DataFrame | None = None

    def clusterCenters(self) -> list[np.ndarray]:
        return list(self.fitted.clusters.centers.copy())

    @property
    def numFeatures(self) -> int:
        return len(self.fitted.clusters.axes)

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
        return self.fitted.scorer_of_arrays("value").score(batch_of_points([value]))[0][0].as_py()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        refuse_taken_names(dataset, [self.getPredictionCol()], "Set another predictionCol.")
        scorer = Shared(dataset.sparkSession, self.fitted.scorer_of_arrays(self.getFeaturesCol()), "centers")
        return score_frame(dataset, scorer, [self.getPredictionCol(), _DISTANCE], None).drop(_DISTANCE)
