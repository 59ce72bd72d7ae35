"""pyspark.ml.regression's tree, forest and boosting."""

from pyspark.ml.base import _PredictorParams
from pyspark.ml.regression import _DecisionTreeRegressorParams, _GBTRegressorParams, _RandomForestRegressorParams

from sparkmine.ml.trees.estimator import BoostingAdapter, DecisionTreeAdapter, ForestAdapter
from sparkmine.ml.trees.model import ManyTrees, OneTree


class DecisionTreeRegressionModel(OneTree, _DecisionTreeRegressorParams, _PredictorParams):
    pass


class DecisionTreeRegressor(DecisionTreeAdapter, _DecisionTreeRegressorParams, _PredictorParams):
    task, model_class = "regression", DecisionTreeRegressionModel


class RandomForestRegressionModel(ManyTrees, _RandomForestRegressorParams, _PredictorParams):
    pass


class RandomForestRegressor(ForestAdapter, _RandomForestRegressorParams, _PredictorParams):
    task, model_class = "regression", RandomForestRegressionModel


class GBTRegressionModel(ManyTrees, _GBTRegressorParams, _PredictorParams):
    pass


class GBTRegressor(BoostingAdapter, _GBTRegressorParams, _PredictorParams):
    task, model_class = "regression", GBTRegressionModel
