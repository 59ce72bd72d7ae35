"""Fast, exact data mining on Apache Spark."""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparkmine.baskets.grouping import to_baskets
    from sparkmine.baskets.miners import Apriori, FPGrowth
    from sparkmine.baskets.model import BasketModel
    from sparkmine.baskets.shapes import flags_to_baskets, split_items
    from sparkmine.cluster.miner import KMeans
    from sparkmine.cluster.model import KMeansModel
    from sparkmine.describe.description import Description, describe
    from sparkmine.errors import InputError, LimitError, OptionError, SparkmineError
    from sparkmine.loading import load
    from sparkmine.prepare.resampling import resample
    from sparkmine.prepare.trends import add_trends
    from sparkmine.storage.reading import read_baskets, read_table
    from sparkmine.tree.miner import DecisionTree
    from sparkmine.tree.model import TreeModel

# Names load on first use, so that a worker imports only the modules that its task needs.
_MODULES = {
    "baskets.grouping": ["to_baskets"],
    "baskets.miners": ["Apriori", "FPGrowth"],
    "baskets.model": ["BasketModel"],
    "cluster.miner": ["KMeans"],
    "cluster.model": ["KMeansModel"],
    "prepare.resampling": ["resample"],
    "prepare.trends": ["add_trends"],
    "tree.miner": ["DecisionTree"],
    "tree.model": ["TreeModel"],
    "baskets.shapes": ["flags_to_baskets", "split_items"],
    "describe.description": ["Description", "describe"],
    "errors": ["InputError", "LimitError", "OptionError", "SparkmineError"],
    "loading": ["load"],
    "storage.reading": ["read_baskets", "read_table"],
}
__all__ = [
    "Apriori",
    "BasketModel",
    "DecisionTree",
    "Description",
    "FPGrowth",
    "InputError",
    "KMeans",
    "KMeansModel",
    "LimitError",
    "OptionError",
    "SparkmineError",
    "TreeModel",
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


# `describe` is a function to users. A subpackage takes its name here only on its first import, so that is now.
import_module(f"{__name__}.describe")
del globals()["describe"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return metadata.version(__name__)
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
