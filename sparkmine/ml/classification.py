"""pyspark.ml.classification's decision tree."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml.classification import _DecisionTreeClassifierParams, _ProbabilisticClassifierParams
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import DenseVector, SparseVector, Vector
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkmine.columns import column, find_column, quoted, refuse_taken_names
from sparkmine.engine.batches import as_lists
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, OptionError
from sparkmine.learners.model import predict_batch
from sparkmine.learners.trees.decision.learner import DecisionTree
from sparkmine.learners.trees.decision.model import leaf_places
from sparkmine.ml.adapting import AdaptedModel, Adapter
from sparkmine.model.scoring import Scorer, numbered, score_frame
from sparkmine.table.features import Feature

_VALUES = "sparkmine_values"
# MLlib makes no split that gains nothing.
_LEAST_GAIN = 1e-12


class _TreeParams(_DecisionTreeClassifierParams, _ProbabilisticClassifierParams):
    def _with_elements(self, rows: DataFrame, names: list[str]) -> DataFrame:
        """Add the named elements of the feature vector as columns."""
        elements = (f"{_VALUES}[{_index(name)}] AS {quoted(name)}" for name in names)
        return rows.withColumn(_VALUES, self._values(rows)).selectExpr("*", *elements).drop(_VALUES)

    def _values(self, rows: DataFrame) -> Column:
        values = Feature(self.getFeaturesCol(), "array<double>").select(rows.schema)
        return F.col(values) if isinstance(values, str) else values


def _name(index: int) -> str:
    return f"feature {index}"


def _index(name: str) -> int:
    return int(name.split()[1])


class DecisionTreeClassifier(Adapter, _TreeParams):
    def _fit(self, dataset: DataFrame) -> DecisionTreeClassificationModel:
        weight = self.given("weightCol")
        self.refuse_changed("leafCol", "minWeightFractionPerNode", *(["minInstancesPerNode"] if weight else []))
        label = dataset.schema[find_column(dataset, self.getLabelCol(), "labelCol")]
        vector = dataset.schema[find_column(dataset, self.getFeaturesCol(), "featuresCol")]
        attributes, values = vector.metadata.get("ml_attr", {}), column(label.name)
        width = attributes.get("num_attrs") or sum(
            row[0] for row in dataset.select(F.size(self._values(dataset))).take(1)
        )
        features = list(map(_name, range(width)))
        rows = self._with_elements(dataset, features)
        others = [
            (values if isinstance(label.dataType, T.IntegralType) else values.cast("double")).alias("label"),
            *([column(weight).alias("weight")] if weight else []),
        ]
        coded = [each["idx"] for kind in ("nominal", "binary") for each in attributes.get("attrs", {}).get(kind, [])]
        fitted = DecisionTree(
            features=features,
            categorical=[_name(index) for index in coded],
            weight=weight and "weight",
            criterion=self.getImpurity(),  # type: ignore[arg-type]
            splits="binary",
            max_bins=self.getMaxBins(),
            max_depth=self.getMaxDepth(),
            min_leaf=self.getMinInstancesPerNode(),
            min_gain=max(self.getMinInfoGain(), _LEAST_GAIN),
            memory_mb=min(max(self.getMaxMemoryInMB(), 1), 512),
            pruning="none",
            smoothing=0,
        ).fit(rows.select(*map(quoted, features), *others), validation="none")
        classes = fitted.tree.classes.values.to_numpy()
        if (classes < 0).any() or (classes % 1).any():
            raise InputError(f"Labels must be 0, 1, 2 and so on, but {label.name!r} holds {classes.tolist()[:5]}.")
        known = label.metadata.get("ml_attr", {})
        n_classes = max(int(classes.max()) + 1, known.get("num_vals", len(known.get("vals", ()))))
        fitted.summary["ml"] = {"numFeatures": width, "numClasses": n_classes}
        return self._wrapped(DecisionTreeClassificationModel(), fitted)


class DecisionTreeClassificationModel(AdaptedModel, _TreeParams):
    @property
    def numFeatures(self) -> int:
        return self.fitted.summary["ml"]["numFeatures"]

    @property
    def numClasses(self) -> int:
        return self.fitted.summary["ml"]["numClasses"]

    @property
    def numNodes(self) -> int:
        return len(self.fitted.tree.thresholds)

    @property
    def depth(self) -> int:
        return self.fitted.summary["counts"]["depth"]

    @property
    def featureImportances(self) -> Vector:
        shares = {_index(name): share for name, share in self.fitted.importances.items() if share}
        return SparseVector(self.numFeatures, shares)

    @property
    def toDebugString(self) -> str:
        return self.fitted.to_text()

    def predict(self, value: Vector) -> float:
        return float(self._by_node()["predictionCol"][self._leaf(value)])

    def predictRaw(self, value: Vector) -> Vector:
        return DenseVector(self._by_node()["rawPredictionCol"][self._leaf(value)])

    def predictProbability(self, value: Vector) -> Vector:
        return DenseVector(self._by_node()["probabilityCol"][self._leaf(value)])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        self.refuse_changed("leafCol")
        wanted = {param: values for param, values in self._by_node().items() if self.given(param)}
        names, used = ([self.given(param) for param in wanted], [feature.name for feature in self.fitted.tree.features])
        refuse_taken_names(dataset, names, "Set another name for that output column.")
        leaves = self.fitted.tree.leaves
        table = {
            param: values[leaves] if values.ndim == 1 else as_lists(values[leaves]) for param, values in wanted.items()
        }
        outputs = dataset.sparkSession.createDataFrame(numbered(pa.table(table or {"none": leaves})))
        vectors = (param if wanted[param].ndim == 1 else array_to_vector(F.col(param)) for param in wanted)
        outputs = outputs.select(outputs.columns[0], *vectors)
        scorer = Scorer(self.fitted.inputs, partial(leaf_places, self.fitted.tree), T.StructType())
        rows = self._with_elements(dataset, used)
        return score_frame(rows, Shared(dataset.sparkSession, scorer, "tree's nodes"), names, outputs).drop(*used)

    def _by_node(self) -> dict[str, np.ndarray]:
        tree = self.fitted.tree
        counts = np.zeros((self.numNodes, self.numClasses))
        counts[:, tree.classes.values.to_numpy().astype(int)] = tree.nodes.counts
        shares = counts / counts.sum(axis=1, keepdims=True)
        thresholds = self.given("thresholds") or [1.0] * self.numClasses
        if len(thresholds) != self.numClasses:
            raise OptionError(f"thresholds needs one value for each of the {self.numClasses} classes.")
        predictions = (shares / np.maximum(thresholds, 1e-300)).argmax(axis=1).astype(float)
        return {"rawPredictionCol": counts, "probabilityCol": shares, "predictionCol": predictions}

    def _leaf(self, value: Any) -> int:
        features = self.fitted.tree.features
        batch = pa.record_batch({each.name: [float(value[_index(each.name)])] for each in features} | {"row": [0]})
        return int(predict_batch(self.fitted.tree, features, batch)[1][0])
