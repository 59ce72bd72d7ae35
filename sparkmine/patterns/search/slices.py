"""Compare stored itemsets with other blocks, by broadcasting one slice of the itemsets at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks, Note, Stored
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.patterns.kernels.counting import count_itemsets
from sparkmine.patterns.kernels.rows import Rows, concat, first_items, pieces, slice_of, take, where

SLICE_BYTES = 48 << 20
"""As stored. In memory a slice is up to four times as large."""
_PIECE_ROWS = 1 << 15


def slices_of(itemsets: Blocks[Rows], size: int) -> Iterator[tuple[int, int, Rows]]:
    """Fetch itemsets of `size` bytes in bounded slices, by content: its number, of how many, and its rows."""
    parts = size // SLICE_BYTES + 1
    for part in range(parts):
        yield part, parts, concat((itemsets if parts == 1 else _one_slice(itemsets, part, parts)).collect())


def _one_slice(itemsets: Blocks[Rows], part: int, parts: int) -> Blocks[Rows]:
    return itemsets.map(lambda rows: where(rows, slice_of(rows, parts) == part))


def tally[T](blocks: Blocks[Rows], held: T, cells: int, count: Callable[[T, Rows], Int64Array]) -> Int64Array:
    """Ship `held` to every task, and sum what `count` makes of it and each block."""
    shared = Shared(blocks.spark, held, "itemsets of one slice")

    def add_up(task_blocks: Iterator[Rows]) -> np.ndarray:
        return sum((count(shared.value, rows) for rows in task_blocks), np.zeros(cells, np.int64))

    return sum_over_tasks(blocks, add_up, cells) if cells else np.zeros(0, np.int64)


def counted(itemsets: Rows, baskets: Blocks[Rows], n_items: int) -> Rows:
    """Count one slice of itemsets exactly, in one pass over the baskets."""
    itemsets = take(itemsets, np.argsort(first_items(itemsets), kind="stable"))
    counts = tally(baskets, itemsets, len(itemsets.weights), lambda sets, rows: count_itemsets(rows, sets, n_items))
    return itemsets._replace(weights=counts)


def scatter(itemsets: Rows, beside: Blocks[Any]) -> Stored[Rows]:
    """Store itemsets from the driver on the cluster that `beside` is on. The notes add up to its number of rows."""
    shared = Shared(beside.spark, itemsets, "itemsets of one slice")
    tasks = min(beside.slots, len(itemsets.weights) // _PIECE_ROWS + 1)

    def own_share(task: int) -> Iterator[Any]:
        for rows in list(pieces(shared.value, _PIECE_ROWS))[task::tasks]:
            yield rows
            yield Note(len(rows.weights))

    return beside.numbered_tasks(tasks).flat_map(own_share).store()
