"""Send columns of one type from the JVM as one array a row.

After each row, Spark adds up the size of every Arrow column. With twenty columns that takes longer than writing them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

_FEWEST_BUNDLED = 4


@dataclass(frozen=True)
class Bundles:
    places: list[list[int]]
    """For each column that is sent, the places of those that it holds."""
    names: list[str]

    @staticmethod
    def of(fields: Sequence[T.StructField]) -> Bundles:
        alike = defaultdict(list)
        for place, field in enumerate(fields):
            is_plain = isinstance(field.dataType, T.NumericType | T.BooleanType) or field.dataType == T.StringType()
            alike[field.dataType if is_plain else place].append(place)
        groups = ([own] if len(own) >= _FEWEST_BUNDLED else [[place] for place in own] for own in alike.values())
        return Bundles([places for group in groups for places in group], [field.name for field in fields])

    def expressions(self, plain_names: Sequence[str]) -> list[str]:
        """Give the SQL of what is sent, from names that need no quotes."""
        listed = ([plain_names[place] for place in places] for places in self.places)
        return [f"array({', '.join(names)})" if len(names) > 1 else names[0] for names in listed]

    def unpack(self, sent: Sequence[pa.Array]) -> pa.RecordBatch:
        columns = {}
        for places, values in zip(self.places, sent, strict=True):
            if len(places) == 1:
                columns[places[0]] = values
            else:
                flat, firsts = values.flatten(), pa.array(np.arange(len(values), dtype=np.int32) * len(places))
                columns |= {place: flat.slice(at).take(firsts) for at, place in enumerate(places)}
        return pa.record_batch([columns[place] for place in range(len(columns))], names=self.names)
