"""Add up one array from each task, without sending every copy to the driver."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from sparkmine.engine.blocks import Blocks

B = TypeVar("B")

DRIVER_BYTES = 160 << 20
_PIECE_CELLS = 1 << 19


def sum_over_tasks(blocks: Blocks[B], count: Callable[[Iterator[B]], np.ndarray], cells: int) -> np.ndarray:
    """Sum, in 64 bits, the integer vector of `cells` counts that each task makes from its blocks."""
    piece_cells = _PIECE_CELLS

    def cut(task_blocks: Iterator[B]) -> Iterator[tuple[int, np.ndarray]]:
        counts = count(task_blocks)
        for piece, start in enumerate(range(0, cells, piece_cells)):
            yield piece, _narrowed(counts[start : start + piece_cells])

    def add(group: tuple[int, Iterator[np.ndarray]]) -> tuple[int, np.ndarray]:
        piece, parts = group
        return piece, _narrowed(sum(parts, np.zeros(1, np.int64)))

    pieces = blocks.stream(cut)
    if blocks.tasks * cells * 4 > DRIVER_BYTES:
        pieces = pieces.exchange(-(-cells // piece_cells)).map(add)
    total = np.zeros(cells, np.int64)
    for piece, part in pieces.collect():
        total[piece * piece_cells :][: len(part)] += part
    return total


def _narrowed(counts: np.ndarray) -> np.ndarray:
    """Most counts are small, and so travel in one or two bytes."""
    largest = int(counts.max())
    return counts.astype(np.min_scalar_type(largest) if largest < 1 << 32 else np.int64)
