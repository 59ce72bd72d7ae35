"""A label that is an amount."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

from sparkmine.engine.batches import as_floats
from sparkmine.engine.compiling import FloatArray
from sparkmine.table.categories import codes_of
from sparkmine.table.features import Feature


@dataclass(frozen=True)
class Quantity:
    """Learners work on standardised amounts, so that no sum of squares loses its digits."""

    label: T.StructField
    mean: float
    deviation: float
    low: float

    width = 3
    """The totals that sum up a set of rows. See `table.kernels.bins.tally`."""

    @property
    def unit(self) -> float:
        """A power of two. Dividing by it is exact, and the rounding of sums hardly ever changes it."""
        return 2.0 ** math.floor(math.log2(self.deviation) + 0.37) if self.deviation else 1.0

    @property
    def center(self) -> float:
        return math.floor(self.mean / self.unit + 0.37) * self.unit

    @property
    def feature(self) -> Feature:
        return Feature(self.label.name, self.label.dataType.simpleString())

    def standardised(self, amounts: FloatArray) -> FloatArray:
        return (amounts - self.center) / self.unit

    def amounts(self, standardised: FloatArray) -> FloatArray:
        return standardised * self.unit + self.center

    def totals(self, weight: float) -> FloatArray:
        """Give those of all the rows."""
        first = (self.mean - self.center) / self.unit
        second = first**2 + (self.deviation / self.unit) ** 2
        return weight * np.array([first, second, 1 - first - second])


def label_amounts(labels: pa.DictionaryArray) -> FloatArray:
    return as_floats(labels.dictionary)[codes_of(labels)]
