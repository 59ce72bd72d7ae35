"""MLlib's parameters as the options of a tree, a forest or boosting."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.columns import column, find_column
from sparkmine.errors import InputError, LimitError, OptionError
from sparkmine.learners.reading import MOST_FEATURES
from sparkmine.learners.trees.boosting.learner import GradientBoosting
from sparkmine.learners.trees.decision.learner import DecisionTree
from sparkmine.learners.trees.forest.learner import RandomForest
from sparkmine.learners.trees.sparse.training import fit_sparse_tree
from sparkmine.ml.adapting import Adapter
from sparkmine.ml.trees.model import TreeAdaptedModel
from sparkmine.ml.trees.outputs import name_of
from sparkmine.table.features import vector_values
from sparkmine.table.vectors import is_sparse, width_of

# MLlib makes no split that gains nothing.
_LEAST_GAIN = 1e-12
_LOSSES = {"logistic": "log", "squared": "squared", "absolute": "absolute"}


class TreeAdapter(Adapter):
    task: ClassVar[str]
    model_class: ClassVar[type[TreeAdaptedModel]]

    def _learner(self, width: int, **shared: Any) -> Any:
        raise NotImplementedError

    def _fit(self, dataset: DataFrame) -> Any:
        label = dataset.schema[find_column(dataset, self.given("labelCol"), "labelCol")]
        vector = dataset.schema[find_column(dataset, self.given("featuresCol"), "featuresCol")]
        attributes, weight, values = vector.metadata.get("ml_attr", {}), self.given("weightCol"), column(label.name)
        width, kinds = attributes.get("num_attrs") or width_of(dataset, vector.name), attributes.get("attrs", {})
        codes = {each["idx"]: each.get("num_vals", len(each.get("vals", ()))) for each in kinds.get("nominal", [])}
        labels = (values if isinstance(label.dataType, T.IntegralType) else values.cast("double")).alias("label")
        rows = dataset.select(
            column(vector.name).alias("vector"), labels, *([column(weight).alias("weight")] if weight else [])
        )
        shared = {"task": self.task, "weight": weight and "weight", "min_leaf": self._min_leaf(rows)}
        learner = self._learner(width, max_bins=self.given("maxBins"), max_depth=self.given("maxDepth"), **shared)
        fitted: Any
        if isinstance(learner, DecisionTree) and (width > MOST_FEATURES or is_sparse(rows, "vector", width)):
            fitted = fit_sparse_tree(
                rows, "vector", width, {n: count for n, count in codes.items() if count}, learner, name_of
            )
        elif width > MOST_FEATURES:
            raise LimitError(f"{type(self).__name__} takes vectors of up to {MOST_FEATURES:,} values, not {width:,}.")
        else:
            arrays = rows.withColumn(
                "vector",
                vector_values(column("vector")) if vector.dataType.simpleString() == "vector" else column("vector"),
            )
            elements = arrays.selectExpr(*(f"vector[{n}] AS `{name_of(n)}`" for n in range(width)), *rows.columns[1:])
            coded = [*codes, *(each["idx"] for each in kinds.get("binary", []))]
            fitted = replace(
                learner, features=list(map(name_of, range(width))), categorical=list(map(name_of, coded))
            ).fit(elements, "none")
        fitted.summary["ml"] = {"numFeatures": width}
        if self.task == "classification":
            classes, known = fitted.target.values.to_numpy(), label.metadata.get("ml_attr", {})
            if (classes < 0).any() or (classes % 1).any():
                raise InputError(f"Labels must be 0, 1, 2 and so on, but {label.name!r} holds {classes.tolist()[:5]}.")
            fitted.summary["ml"]["numClasses"] = max(
                int(classes.max()) + 1, known.get("num_vals", len(known.get("vals", ())))
            )
        return self._wrapped(self.model_class(), fitted)

    def _min_leaf(self, rows: DataFrame) -> int:
        weighted, least = bool(self.given("weightCol")), self.given("minInstancesPerNode")
        self.refuse_changed(*["minInstancesPerNode"] * weighted)
        if share := self.given("minWeightFractionPerNode"):
            # Weights that average under 1 are scaled to average 1.
            total = rows.selectExpr(f"greatest(count(*), {'sum(weight)' if weighted else 0})").collect()[0][0]
            least = max(least, math.ceil(share * float(total) - 1e-9))
        return least


class DecisionTreeAdapter(TreeAdapter):
    def _learner(self, width: int, **shared: Any) -> DecisionTree:
        return DecisionTree(
            criterion="entropy" if self.given("impurity") == "entropy" else "gini",
            splits="binary",
            min_gain=max(self.given("minInfoGain"), _LEAST_GAIN),
            memory_mb=min(max(self.given("maxMemoryInMB"), 1), 512),
            pruning="none",
            smoothing=0,
            **shared,
        )


class ForestAdapter(TreeAdapter):
    def _learner(self, width: int, **shared: Any) -> RandomForest:
        self.refuse_changed("bootstrap", "impurity", "minInfoGain")
        usual = "all" if self.given("numTrees") == 1 else "sqrt" if self.task == "classification" else "onethird"
        return RandomForest(trees=self.given("numTrees"), **_sampling(self, usual, width), **shared)


@dataclass(frozen=True, kw_only=True)
class _BoostingAsInMllib(GradientBoosting):
    first_rate = 1.0


class BoostingAdapter(TreeAdapter):
    def _learner(self, width: int, **shared: Any) -> GradientBoosting:
        self.refuse_changed("validationIndicatorCol", "minInfoGain")
        loss: Any = _LOSSES[self.given("lossType").lower()]
        own = {"trees": self.given("maxIter"), "learning_rate": self.given("stepSize"), "l2": 1e-3 * (loss == "log")}
        leaves = max(2, 2 ** min(shared["max_depth"], 12))
        return _BoostingAsInMllib(loss=loss, leaves=leaves, **own, **_sampling(self, "all", width), **shared)


def _sampling(adapter: Adapter, usual: str, width: int) -> dict[str, Any]:
    strategy = adapter.given("featureSubsetStrategy").lower().replace("auto", usual)
    named = {"all": width, "sqrt": width**0.5, "log2": math.log2(width), "onethird": width / 3}
    try:
        tried = (
            named[strategy] if strategy in named else int(strategy) if strategy.isdigit() else float(strategy) * width
        )
    except ValueError:
        raise OptionError(
            f"featureSubsetStrategy must be a number or one of {', '.join(named)}, not {strategy!r}."
        ) from None
    share = min(1.0, max(1, tried) / width)
    return {"feature_share": share, "row_share": adapter.given("subsamplingRate"), "seed": adapter.fixed_seed()}
