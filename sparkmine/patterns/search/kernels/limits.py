"""What a search ranges over and what it may return, in the form that kernels take."""

from typing import NamedTuple

from sparkmine.engine.compiling import Int32Array, Int64Array, kernel
from sparkmine.patterns.kernels.rows import Rows

ALL, CLOSED, MAXIMAL = 0, 1, 2
UNBOUNDED = 1 << 60


class SearchSpace(NamedTuple):
    """For each code in the baskets: its item, count, threshold, segment and problem.

    A problem is mined apart from all others: a segment, or the conditional baskets of an item that were too
    many for one task. Its codes are consecutive, and each of its itemsets also holds its row of `prefixes`.
    """

    item: Int32Array
    baskets: Int64Array
    min_count: Int64Array
    segment: Int32Array
    problem: Int32Array
    prefixes: Rows


class Limits(NamedTuple):
    kind: int
    min_length: int
    max_length: int
    min_value: int
    max_value: int
    values: Int64Array
    """Each item's value, in whole units so that sums are exact."""
    ancestors: Int32Array
    """A row for each item, padded with -1. It has no columns without a hierarchy."""


@kernel
def related(ancestors: Int32Array, item: int, others: Int32Array, n_others: int) -> bool:
    """Tell whether the item is an ancestor or a descendant of one of the first `n_others`."""
    for at in range(n_others):
        for step in range(ancestors.shape[1]):
            if ancestors[item, step] == others[at] or ancestors[others[at], step] == item:
                return True
    return False
