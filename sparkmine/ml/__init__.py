"""MLlib's estimators under MLlib's names, so that a pipeline changes one import."""

from sparkmine.ml.classification import DecisionTreeClassificationModel, DecisionTreeClassifier
from sparkmine.ml.clustering import KMeans, KMeansModel
from sparkmine.ml.fpm import FPGrowth, FPGrowthModel

__all__ = [
    "DecisionTreeClassificationModel",
    "DecisionTreeClassifier",
    "FPGrowth",
    "FPGrowthModel",
    "KMeans",
    "KMeansModel",
]
