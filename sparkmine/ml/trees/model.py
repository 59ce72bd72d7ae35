"""The members of MLlib's fitted trees, forests and boosting."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import DenseVector, SparseVector, Vector
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import refuse_taken_names
from sparkmine.engine.sharing import Shared
from sparkmine.errors import OptionError
from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.ml.adapting import AdaptedModel
from sparkmine.ml.trees.outputs import Outputs, as_arrow, index_of, score_rows
from sparkmine.model.scoring import Scorer, numbered, score_frame
from sparkmine.table.vectors import stored_form, stored_vector

_OUTPUTS = ("rawPredictionCol", "probabilityCol", "predictionCol", "varianceCol", "leafCol")


class TreeAdaptedModel(AdaptedModel):
    @property
    def numFeatures(self) -> int:
        return self.fitted.summary["ml"]["numFeatures"]

    @property
    def featureImportances(self) -> Vector:
        shares = {index_of(name): share for name, share in self.fitted.importances.items() if share}
        return SparseVector(self.numFeatures, shares)

    def predict(self, value: Vector) -> float:
        return self._of_one(value, "predictionCol")

    def predictLeaf(self, value: Vector) -> Any:
        return self._of_one(value, "leafCol")

    def _of_one(self, value: Vector, param: str) -> Any:
        found = self._outputs([param]).of_rows(pa.record_batch({"value": stored_vector(value)}))[0][0]
        return DenseVector(found) if found.ndim else float(found)

    def _outputs(self, wanted: list[str]) -> Outputs:
        fitted, n_classes = self.fitted, self.fitted.summary["ml"].get("numClasses", 0)
        thresholds = np.array((n_classes and self.given("thresholds")) or [1.0] * n_classes)
        if len(thresholds) != n_classes:
            raise OptionError(f"thresholds needs one value for each of the {n_classes} classes.")
        classes = fitted.target.values.to_numpy().astype(int) if n_classes else None
        return Outputs(fitted.predictor, fitted.inputs, self.numFeatures, classes, thresholds, wanted)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        wanted = [param for param in _OUTPUTS if self.hasParam(param) and self.given(param)]
        if not (names := [self.given(param) for param in wanted]):
            return dataset
        refuse_taken_names(dataset, names, "Set another name for that output column.")
        outputs, spark = self._outputs(wanted), dataset.sparkSession
        example = outputs.of_rows(pa.record_batch({"value": stored_vector(np.zeros(self.numFeatures))}))
        plain, inputs = [f"sparkmine_{param}" for param in wanted], [stored_form(dataset, self.given("featuresCol"))]
        made = [
            F.col(name) if own.ndim == 1 else array_to_vector(F.col(name))
            for name, own in zip(plain, example, strict=True)
        ]
        if isinstance(outputs.predictor, Tree):
            known = spark.createDataFrame(numbered(pa.table(as_arrow(outputs.of_leaves()), plain)))
            scorer = Shared(spark, Scorer([], outputs.leaf_places, T.StructType()), "tree's nodes")
            scored = score_frame(dataset, scorer, names, known.select(known.columns[0], *made), inputs)
        else:
            kinds = (T.DoubleType() if own.ndim == 1 else T.ArrayType(T.DoubleType()) for own in example)
            scorer = Shared(
                spark,
                Scorer(
                    [], partial(score_rows, outputs), T.StructType(list(map(T.StructField, plain, kinds, strict=True)))
                ),
                "trees",
            )
            scored = score_frame(dataset, scorer, plain, None, inputs).withColumns(dict(zip(plain, made, strict=True)))
            scored = scored.toDF(*dataset.columns, *names)
        return self._with_metadata(
            scored, dict(zip(names, map(self._attributes, wanted, example, strict=True), strict=True))
        )

    def _attributes(self, param: str, example: np.ndarray) -> dict[str, Any]:
        if example.ndim > 1:
            return {"num_attrs": example.shape[1]}
        counts = {
            "predictionCol": self.fitted.summary["ml"].get("numClasses"),
            "leafCol": self.fitted.summary["counts"]["leaves"],
        }
        return {"type": "nominal", "num_vals": counts[param]} if counts.get(param) else {}


class Probabilistic(TreeAdaptedModel):
    @property
    def numClasses(self) -> int:
        return self.fitted.summary["ml"]["numClasses"]

    def predictRaw(self, value: Vector) -> Vector:
        return self._of_one(value, "rawPredictionCol")

    def predictProbability(self, value: Vector) -> Vector:
        return self._of_one(value, "probabilityCol")


class OneTree(TreeAdaptedModel):
    @property
    def numNodes(self) -> int:
        return len(self.fitted.tree.thresholds)

    @property
    def depth(self) -> int:
        return self.fitted.summary["counts"]["depth"]

    @property
    def toDebugString(self) -> str:
        return f"{self!r}\n{self.fitted.to_text()}"

    def __repr__(self) -> str:
        return f"{super().__repr__()}, depth={self.depth}, numNodes={self.numNodes}, numFeatures={self.numFeatures}"


class ManyTrees(TreeAdaptedModel):
    @property
    def getNumTrees(self) -> Any:
        return self.fitted.trees

    @property
    def totalNumNodes(self) -> int:
        return len(self.fitted.ensemble.parent)

    @property
    def treeWeights(self) -> list[float]:
        return [1.0] + [self.fitted.summary["metrics"].get("learning_rate", 1.0)] * (self.fitted.trees - 1)

    @property
    def toDebugString(self) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"{super().__repr__()}, numTrees={self.fitted.trees}, numFeatures={self.numFeatures}"
