"""Open any result folder as its model."""

from importlib import import_module
from os import PathLike
from typing import Any

from pyspark.sql import SparkSession

from sparkmine.errors import InputError
from sparkmine.options import pick
from sparkmine.storage.results import open_result
lazy from sparkmine.patterns.miners import MINERS
lazy from sparkmine.patterns.model import BasketModel

_READERS = {
    "describe": "sparkmine.describe.description",
    "tree": "sparkmine.tree.saving",
    "kmeans": "sparkmine.cluster.saving",
}


def load(spark: SparkSession, path: str | PathLike[str]) -> Any:
    """Open a folder that a job or `model.save` wrote. Its large tables are read when they are used."""
    with open_result(spark, str(path)) as result:
        kind = result.run["kind"]
        if kind == "baskets":
            model = BasketModel.read(result, pick(MINERS[result.run["algorithm"]], result.run["options"]))
        elif kind not in _READERS:
            raise InputError(f"{path} is a {kind} result, which holds no model.")
        else:
            model = import_module(_READERS[kind]).read(result)
        model.sources = [str(result.folder)]
        return model
