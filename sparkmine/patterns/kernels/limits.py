"""What the search may return, in the form that kernels take."""

from typing import NamedTuple

from sparkmine.engine.compiling import Int32Array, Int64Array, kernel

ALL, CLOSED, MAXIMAL = 0, 1, 2
UNBOUNDED = 1 << 60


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
