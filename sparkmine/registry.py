"""The one list of methods. The command line, `load` and the option reference all read it."""

from sparkmine.cluster.kmeans.method import KMeans
from sparkmine.learners.trees.boosting.learner import GradientBoosting
from sparkmine.learners.trees.decision.learner import DecisionTree
from sparkmine.learners.trees.forest.learner import RandomForest
from sparkmine.model.method import Method
from sparkmine.patterns.miners import Apriori, FPGrowth

METHODS: list[type[Method]] = [FPGrowth, Apriori, DecisionTree, RandomForest, GradientBoosting, KMeans]


def methods_of(job: str) -> list[type[Method]]:
    """Give the methods that a job runs, its default first."""
    return [method for method in METHODS if method.job == job]
