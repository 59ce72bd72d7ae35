"""A hash table over rows, to find equal ones."""

from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import Int32Array, Int64Array, kernel
from sparkmine.patterns.kernels.rows import Rows, row_hashes, take


class RowIndex(NamedTuple):
    rows: Rows
    table: Int32Array
    """Open addressing. A slot holds a row's number plus one, or 0."""


def index_rows(rows: Rows) -> RowIndex:
    index = RowIndex(rows, empty_table(len(rows.weights)))
    probe(index, rows, True)
    return index


def first_equal(rows: Rows) -> Int64Array:
    """Give, for each row, the number of the first row that equals it."""
    return probe(RowIndex(rows, empty_table(len(rows.weights))), rows, True)


def find_rows(index: RowIndex, wanted: Rows) -> Int64Array:
    """Give the number of each wanted row in the index, or -1."""
    return probe(index, wanted, False)


@kernel
def empty_table(n_rows: int) -> Int32Array:
    size = 4
    while size < 2 * n_rows:
        size *= 2
    return np.zeros(size, np.int32)


@kernel
def probe(index: RowIndex, wanted: Rows, insert: bool) -> Int64Array:
    """Find each wanted row. With `insert` they are the index's own rows, and the first copy is entered."""
    table, offsets, items = index.table, index.rows.offsets, index.rows.items
    wanted_offsets, wanted_items = wanted.offsets, wanted.items
    hashes = row_hashes(wanted)
    found = np.empty(len(hashes), np.int64)
    mask = len(table) - 1
    for row in range(len(hashes)):
        start = wanted_offsets[row]
        size = wanted_offsets[row + 1] - start
        slot = np.int64(hashes[row]) & mask
        while table[slot]:
            other = offsets[table[slot] - 1]
            if offsets[table[slot]] - other == size:
                same = 0
                while same < size and items[other + same] == wanted_items[start + same]:
                    same += 1
                if same == size:
                    break
            slot = (slot + 1) & mask
        if insert and table[slot] == 0:
            table[slot] = row + 1
        found[row] = table[slot] - 1
    return found


@kernel
def merge_equal(rows: Rows) -> Rows:
    """Keep the first of each set of equal rows, with the sum of their weights."""
    first = probe(RowIndex(rows, empty_table(len(rows.weights))), rows, np.bool_(True))
    sums = np.zeros(len(first), np.int64)
    picks = np.empty(len(first), np.int64)
    kept = 0
    for row in range(len(first)):
        sums[first[row]] += rows.weights[row]
        picks[kept] = row
        kept += first[row] == row
    return take(Rows(rows.offsets, rows.items, sums), picks[:kept])
