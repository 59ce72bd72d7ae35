"""Tell the columns that only say which row it is.

There are two signs: the name, and values that differ from row to row. A learner leaves out a column that shows both,
since a code that repeats can predict. A distance leaves out one that shows either, since no code is an amount.
"""

from collections.abc import Sequence

import numpy as np

from sparkmine.columns import is_named_like_an_id
from sparkmine.table.survey import Survey

IDENTIFIER = "an identifier"
"""The reason that a summary gives for leaving such a column out."""
_UNNAMED = {"c1": "c2", "_c0": "_c1"}
"""What readers call a first column with no name, and the second if it has none either."""
_FEWEST_ROWS = 30


def named_like_ids(columns: Sequence[str]) -> set[str]:
    """Give those of a table's columns whose name is an id's, and a first one that alone has no name."""
    unnamed = [name for name in columns[:1] if name in _UNNAMED and len(columns) > 1 and columns[1] != _UNNAMED[name]]
    return {*unnamed, *(name for name in columns if is_named_like_an_id(name))}


def differs_by_row(survey: Survey, axis: int, *, named: bool) -> bool:
    """Under an id's name, nearly every row needs a number of its own. Otherwise they must be 1, 2, 3 and so on."""
    n = survey.rows
    if named:
        sketch = survey.sketches[axis]
        spread_out = len(sketch.low) > 0 and sketch.high[-1] - sketch.low[0] + 1 >= 0.9 * n
        return bool(spread_out and (sketch.dropped_bits or len(sketch.low) >= 0.9 * n))
    assert survey.moments
    even = np.isclose(survey.moments.deviation[axis] ** 2, (n * n - 1) / 12, rtol=1e-9)
    return bool(even and n >= _FEWEST_ROWS and survey.moments.high[axis] - survey.moments.low[axis] == n - 1)
