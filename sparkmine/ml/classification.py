"""pyspark.ml.classification's tree, forest and boosting."""

from pyspark.ml.classification import (
    _DecisionTreeClassifierParams,
    _GBTClassifierParams,
    _ProbabilisticClassifierParams,
    _RandomForestClassifierParams,
)

from sparkmine.ml.trees.estimator import BoostingAdapter, DecisionTreeAdapter, ForestAdapter
from sparkmine.ml.trees.model import ManyTrees, OneTree, Probabilistic


class DecisionTreeClassificationModel(
    OneTree, Probabilistic, _DecisionTreeClassifierParams, _ProbabilisticClassifierParams
):
    pass


class DecisionTreeClassifier(DecisionTreeAdapter, _DecisionTreeClassifierParams, _ProbabilisticClassifierParams):
    task, model_class = "classification", DecisionTreeClassificationModel


class RandomForestClassificationModel(
    ManyTrees, Probabilistic, _RandomForestClassifierParams, _ProbabilisticClassifierParams
):
    pass


class RandomForestClassifier(ForestAdapter, _RandomForestClassifierParams, _ProbabilisticClassifierParams):
    task, model_class = "classification", RandomForestClassificationModel


class GBTClassificationModel(ManyTrees, Probabilistic, _GBTClassifierParams, _ProbabilisticClassifierParams):
    pass


class GBTClassifier(BoostingAdapter, _GBTClassifierParams, _ProbabilisticClassifierParams):
    task, model_class = "classification", GBTClassificationModel
