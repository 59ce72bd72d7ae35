"""pyspark.ml.regression's tree, forest and boosting."""

from pyspark.ml.regression import _DecisionTreeRegressorParams, _GBTRegressorParams, _RandomForestRegressorParams

from sparkmine.ml.trees.estimator import BoostingAdapter, DecisionTreeAdapter, ForestAdapter
from sparkmine.ml.trees.model import ManyTrees, OneTree


class DecisionTreeRegressionModel(OneTree, _DecisionTreeRegressorParams):
    pass


class DecisionTreeRegressor(DecisionTreeAdapter, _DecisionTreeRegressorParams):
    task, model_class = "regression", DecisionTreeRegressionModel


class RandomForestRegressionModel(ManyTrees, _RandomForestRegressorParams):
    pass


class RandomForestRegressor(ForestAdapter, _RandomForestRegressorParams):
    task, model_class = "regression", RandomForestRegressionModel


class GBTRegressionModel(ManyTrees, _GBTRegressorParams):
    pass


class GBTRegressor(BoostingAdapter, _GBTRegressorParams):
    task, model_class = "regression", GBTRegressionModel
