"""Small array steps that the kernels of several algorithms share."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sparkmine.engine.compiling import Int32Array, Int64Array, kernel


def offsets_of(sizes: np.ndarray) -> Int32Array:
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, dtype=np.int32, out=offsets[1:])
    return offsets


def narrowed(counts: np.ndarray) -> np.ndarray:
    """Copy integers, none negative, into the smallest type that holds them."""
    largest = int(counts.max(initial=0))
    return counts.astype(np.min_scalar_type(largest) if largest < 1 << 32 else np.int64)


def positions_by_group(group: np.ndarray) -> Iterator[tuple[int, Int64Array]]:
    """Yield each group that occurs, with the positions at which it does."""
    # NumPy radix-sorts 16-bit keys.
    order = np.argsort(group.astype(np.min_scalar_type(int(group.max(initial=0)))), kind="stable")
    edges = np.flatnonzero(np.diff(group[order].astype(np.int64), prepend=-1, append=-1))
    return ((int(group[order[start]]), order[start:stop]) for start, stop in pairwise(edges))


@kernel
def sort_range(values: Int32Array, start: int, stop: int) -> None:
    """Shell sort: for a short row that is an insertion sort, and it compiles far faster than NumPy's."""
    gap = 1
    while gap * 9 < stop - start:
        gap = gap * 3 + 1
    while gap > 0:
        for at in range(start + gap, stop):
            value, place = values[at], at
            while place - gap >= start and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
        gap //= 3


@kernel
def skip_below(values: Int32Array, start: int, stop: int, wanted: int) -> int:
    """Find the first place in an ascending range that holds `wanted` or more."""
    while start < stop:
        middle = (start + stop) >> 1
        if values[middle] < wanted:
            start = middle + 1
        else:
            stop = middle
    return start


@kernel
def enlarged(values: np.ndarray, size: int) -> np.ndarray:
    """Copy a buffer into one with room for twice `size`."""
    larger = np.empty(2 * size, values.dtype)
    for at in range(len(values)):
        larger[at] = values[at]
    return larger
