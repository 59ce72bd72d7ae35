"""Fast data mining on Apache Spark."""

from importlib.util import find_spec

# It is no requirement, since pip would put it in the place of a platform's own.
if not find_spec("pyspark"):
    raise ImportError(
        "sparkmine needs Spark 4.3: pip install pyspark, or pyspark-client for Spark Connect alone.", name="pyspark"
    )

# `describe` is a function to users. A subpackage takes its name here on its first import, so that must come first.
import sparkmine.describe  # noqa: F401

# isort: split

# Names load on first use, so that a worker imports only the modules that its task needs.
lazy from sparkmine.cluster.kmeans.method import KMeans
lazy from sparkmine.cluster.kmeans.model import KMeansModel
lazy from sparkmine.describe.description import Description, describe
lazy from sparkmine.errors import InputError, LimitError, OptionError, SparkmineError
lazy from sparkmine.learners.trees.boosting.learner import GradientBoosting
lazy from sparkmine.learners.trees.decision.learner import DecisionTree
lazy from sparkmine.learners.trees.decision.model import TreeModel
lazy from sparkmine.learners.trees.ensemble.model import EnsembleModel
lazy from sparkmine.learners.trees.forest.learner import RandomForest
lazy from sparkmine.loading import load
lazy from sparkmine.patterns.input.grouping import to_baskets
lazy from sparkmine.patterns.miners import Apriori, FPGrowth
lazy from sparkmine.patterns.model import BasketModel
lazy from sparkmine.storage.basket_shapes import flags_to_baskets, split_items
lazy from sparkmine.storage.reading import read_baskets, read_table
lazy from sparkmine.table.resampling import resample
lazy from sparkmine.table.trends import add_trends
lazy from sparkmine.version import __version__

__all__ = [
    "Apriori",
    "BasketModel",
    "DecisionTree",
    "Description",
    "EnsembleModel",
    "FPGrowth",
    "GradientBoosting",
    "InputError",
    "KMeans",
    "KMeansModel",
    "LimitError",
    "OptionError",
    "RandomForest",
    "SparkmineError",
    "TreeModel",
    "__version__",
    "add_trends",
    "describe",
    "flags_to_baskets",
    "load",
    "read_baskets",
    "read_table",
    "resample",
    "split_items",
    "to_baskets",
]
