"""Open any result folder as its model."""

from os import PathLike
from typing import Any

from pyspark.sql import SparkSession

from sparkmine.describe.description import Description
from sparkmine.errors import InputError, without_secrets
from sparkmine.model.migration import migrated
from sparkmine.options import field_types, pick
from sparkmine.registry import methods_of
from sparkmine.storage.results import open_result


def load(spark: SparkSession, path: str | PathLike[str]) -> Any:
    """Open a folder that a job or `model.save` wrote. Its large tables are read when they are used."""
    with open_result(spark, str(path)) as saved:
        result, kind = migrated(saved), saved.run["kind"]
        if kind == Description.kind:
            model = Description(spark, result.summary)
        elif methods := methods_of(kind):
            # Where a job has several methods, the names of the options tell which one ran.
            method = min(methods, key=lambda each: len(field_types(each).keys() ^ result.run["options"].keys()))
            options = pick(method, result.run["options"])
            model = options.model_class.read(result, options)
        else:
            raise InputError(f"{without_secrets(str(path))} is a {kind} result, which holds no model.")
        model.sources = [str(result.folder)]
        return model
