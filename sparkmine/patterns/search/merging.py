"""Bring equal rows together across the cluster."""

from collections.abc import Iterator

from sparkmine.engine.blocks import Blocks
from sparkmine.patterns.kernels.index import merge_equal
from sparkmine.patterns.kernels.rows import Rows, by_group, concat, slice_of

_COMBINED_ITEMS = 1 << 22


def combined(blocks: Iterator[Rows]) -> Iterator[Rows]:
    """Merge the equal rows of a stream as far as a small buffer allows."""
    held: list[Rows] = []
    size = 0
    for rows in blocks:
        held.append(rows)
        size += len(rows.items)
        if size > _COMBINED_ITEMS:
            held = [merge_equal(concat(held))]
            size = len(held[0].items)
            if size > _COMBINED_ITEMS // 2:
                yield held.pop()
                size = 0
    if held:
        yield merge_equal(concat(held))


def by_content(blocks: Blocks[Rows], groups: int) -> Blocks[tuple[int, Iterator[Rows]]]:
    """Shuffle rows so that equal ones are in one group, whatever the partitioning."""
    return blocks.flat_map(lambda rows: by_group(rows, slice_of(rows, groups))).exchange(groups)


def distinct(blocks: Blocks[Rows], groups: int) -> Blocks[tuple[int, Rows]]:
    """Give each group's distinct rows, with the sums of their weights."""
    grouped = by_content(blocks.stream(combined), groups)
    return grouped.map(lambda group: (group[0], merge_equal(concat(combined(group[1])))))
