"""Names that only the full pyspark has. With pyspark-client alone, no such object can exist."""

from typing import TYPE_CHECKING

from pyspark.util import is_remote_only

__all__ = ["RDD", "Py4JError", "Py4JJavaError"]

if TYPE_CHECKING or not is_remote_only():
    from py4j.protocol import Py4JError, Py4JJavaError
    from pyspark import RDD
else:

    class RDD[T]: ...

    class Py4JError(Exception): ...

    class Py4JJavaError(Py4JError): ...
