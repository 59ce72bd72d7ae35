"""Combine the summaries of all tasks, without sending every copy to the driver."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.kernels.arrays import narrowed

DRIVER_BYTES = 160 << 20
_PIECE_CELLS = 1 << 19


def merge_by_key[S](
    summaries: Blocks[tuple[int, S]], merge: Callable[[S, S], S], keys: int, task_bytes: int
) -> dict[int, S]:
    """Merge the summaries of each key: on the executors, if at `task_bytes` a task they are too much."""
    if summaries.tasks * task_bytes > DRIVER_BYTES:
        summaries = summaries.exchange(keys).map(lambda group: (group[0], reduce(merge, group[1])))
    by_key = defaultdict(list)
    for key, summary in summaries.collect():
        by_key[key].append(summary)
    return {key: reduce(merge, parts) for key, parts in by_key.items()}


def sum_over_tasks[B](blocks: Blocks[B], count: Callable[[Iterator[B]], np.ndarray], cells: int) -> np.ndarray:
    """Sum, in 64 bits, the vector of `cells` floats or counts that each task makes from its blocks."""
    piece_cells = _PIECE_CELLS

    def cut(task_blocks: Iterator[B]) -> Iterator[tuple[int, np.ndarray]]:
        counts = count(task_blocks)
        for piece, start in enumerate(range(0, cells, piece_cells)):
            yield piece, _compact(counts[start : start + piece_cells])

    def add(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return _compact(_wide(left) + right)

    pieces = merge_by_key(blocks.stream(cut), add, -(-cells // piece_cells), 4 * cells)
    return np.concatenate([_wide(pieces[piece]) for piece in sorted(pieces)])


def _compact(values: np.ndarray) -> np.ndarray:
    return values if values.dtype.kind == "f" else narrowed(values)


def _wide(values: np.ndarray) -> np.ndarray:
    return values if values.dtype.kind == "f" else values.astype(np.int64)
