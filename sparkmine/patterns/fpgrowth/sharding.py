"""Cut a search into shards that each fit in a task, as in PFP (Li and others, 2008)."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pyspark import TaskContext

from sparkmine.engine.blocks import Blocks, Note, Stored
from sparkmine.engine.compiling import BoolArray, Int32Array, Int64Array
from sparkmine.engine.kernels.arrays import offsets_of
from sparkmine.engine.sharing import Shared
from sparkmine.engine.summing import sum_over_tasks
from sparkmine.patterns.fpgrowth.kernels.pairs import SATURATED, PairFilter, add_loads, count_beside, count_pairs, shard
from sparkmine.patterns.kernels.index import merge_equal
from sparkmine.patterns.kernels.projection import occurrences, project
from sparkmine.patterns.kernels.rows import Rows, by_group, concat, first_items, lengths, pieces, take, where
from sparkmine.patterns.search.kernels.limits import ALL, CLOSED, Limits, SearchSpace
from sparkmine.patterns.search.merging import distinct
from sparkmine.patterns.search.planning import ItemsetSearch

SHARD_ITEMS = 16_000_000
"""The most items in one projection, which is one item's conditional baskets. A shard holds at most twice as many."""
SMALL_ITEMS = 3_000_000
"""Up to here, sending every task all the baskets costs less than a pass to find out what it needs."""
TABLE_CELLS = 1 << 24
_FEWEST_GROUPS = 63
"""Many groups own few items each, so the rows sent are short and often equal, and a shard fits the CPU cache."""
_MOST_COPIES = 64
_PIECE_ITEMS = 1 << 21


class Shard(NamedTuple):
    baskets: Rows
    owned: BoolArray
    space: SearchSpace
    limits: Limits


def shard_rounds(search: ItemsetSearch) -> Generator[Blocks[Shard]]:
    """Yield rounds of shards. Run each round before taking the next, which may free its baskets."""
    space, limits, slots = search.space, search.limits, search.baskets.slots
    length = lengths(space.prefixes)[space.problem] + 1
    owned = search.owned & (length <= limits.max_length) & (space.baskets >= space.min_count)
    needs_baskets = owned & ((length < limits.max_length) | (limits.kind != ALL))
    if search.size <= SMALL_ITEMS or not needs_baskets.any():
        groups = min(slots, _MOST_COPIES)
        receivers = range(groups if needs_baskets.any() else 0)
        group_of = _balanced(np.arange(len(owned)), owned, groups)
        yield _shards(search, group_of, lambda rows: ((group, rows) for group in receivers))
        return
    sizes = np.bincount(space.problem, space.baskets)
    if sizes.max() <= min(SMALL_ITEMS, search.size / (4 * slots)):
        yield _whole_problems(search, sizes, owned)
        return

    pairs, loads = _count_pairs(search)
    loads[~needs_baskets] = 0
    oversized = loads > SHARD_ITEMS
    batch = max(1, TABLE_CELLS // len(owned))
    for start in range(0, oversized.sum(), batch):
        parents = np.flatnonzero(oversized)[start : start + batch]
        yield from _split(search, parents, int(loads[parents].sum()), owned)
    loads[oversized] = 0
    waves = max(int(loads.sum()) // SHARD_ITEMS, _FEWEST_GROUPS) // slots + 1
    group_of = _balanced(loads, owned, slots * waves)
    sent_to = np.where(needs_baskets & ~oversized, group_of, np.int32(-1))
    routing = Shared(search.baskets.spark, (sent_to, slots * waves, pairs, limits.kind != ALL), "frequent pairs")
    yield _shards(search, group_of, lambda baskets: _filtered(baskets, *routing.value))


def _whole_problems(search: ItemsetSearch, sizes: np.ndarray, owned: BoolArray) -> Blocks[Shard]:
    """Many small segments balance the tasks by themselves, so each basket is sent just once."""
    groups = search.baskets.slots * (search.size // (search.baskets.slots * SHARD_ITEMS) + 2)
    group_of = _balanced(sizes, sizes >= 0, groups)[search.space.problem]
    shared = Shared(search.baskets.spark, group_of, "frequent items")

    def route(baskets: Rows) -> Iterator[tuple[int, Rows]]:
        baskets = where(baskets, lengths(baskets) > 1)
        return by_group(baskets, shared.value[first_items(baskets)])

    return _shards(search, np.where(owned, group_of, np.int32(-1)), route)


def _filtered(
    baskets: Rows, sent_to: Int32Array, groups: int, pairs: PairFilter, whole: bool
) -> Iterator[tuple[int, Rows]]:
    row = 0
    while row < len(baskets.weights):
        rows, group, row = shard(baskets, sent_to, groups, pairs, whole, _PIECE_ITEMS, row)
        yield from ((number, merge_equal(own)) for number, own in by_group(rows, group))


def _balanced(loads: np.ndarray, owned: BoolArray, groups: int) -> Int32Array:
    """Assign the owned codes to groups, heaviest first, in the order 0, 1, 2, 2, 1, 0 and so on."""
    codes = np.flatnonzero(owned)
    turn = np.arange(len(codes)) % (2 * groups)
    group_of = np.full(len(owned), -1, np.int32)
    group_of[codes[np.argsort(-loads[codes], kind="stable")]] = np.minimum(turn, 2 * groups - 1 - turn)
    return group_of


def _shards(
    search: ItemsetSearch, group_of: Int32Array, route: Callable[[Rows], Iterable[tuple[int, Rows]]]
) -> Blocks[Shard]:
    """Give each group its codes, and the baskets that `route` sends it."""
    groups = int(group_of.max(initial=0)) + 1
    plan = Shared(search.baskets.spark, (group_of, search.space, search.limits), "frequent items")

    def send(blocks: Iterator[Rows]) -> Iterator[tuple[int, Rows]]:
        context = TaskContext.get()
        if context is None or context.partitionId() == 0:
            # A group that gets no basket must still list its single items.
            yield from ((group, concat([])) for group in range(groups))
        for baskets in blocks:
            yield from route(baskets)

    def receive(group: tuple[int, Iterator[Rows]]) -> Shard:
        group_of, space, limits = plan.value
        return Shard(concat(group[1]), group_of == group[0], space, limits)

    return search.baskets.stream(send).exchange(groups).map(receive)


def _count_pairs(search: ItemsetSearch) -> tuple[PairFilter, Int64Array]:
    """Find the pairs that may be frequent, and bound the size of each code's projection."""
    space, whole = search.space, search.limits.kind != ALL
    codes = np.arange(len(space.item))
    widths = np.searchsorted(space.problem, space.problem, side="right") - codes - 1
    first_cell = np.cumsum(widths) - widths
    row_start, exact = first_cell - codes - 1, widths.sum() <= TABLE_CELLS
    cells, mask = (int(widths.sum()) + 1, -1) if exact else (TABLE_CELLS, TABLE_CELLS - 1)
    shared = Shared(search.baskets.spark, row_start, "frequent items")

    def count(blocks: Iterator[Rows]) -> np.ndarray:
        table, loads = np.zeros(cells + len(shared.value), np.uint32), np.zeros(len(shared.value), np.int64)
        for baskets in blocks:
            count_pairs(baskets, shared.value, mask, table)
            add_loads(baskets, whole, loads)
        table[cells:] = np.minimum(loads, SATURATED)
        return table

    table, loads = np.split(sum_over_tasks(search.baskets, count, cells + len(codes)), [cells])
    frequent = table >= min(space.min_count[search.owned].min(), SATURATED)
    if exact:
        cell = np.flatnonzero(frequent)
        first = np.searchsorted(first_cell, cell, side="right") - 1
        frequent[cell] = kept = table[cell] >= np.minimum(space.min_count[first], SATURATED)
        cell, first = cell[kept], first[kept]
        partners = np.bincount(first, table[cell], len(codes))
        if whole:
            partners += np.bincount(cell - row_start[first], table[cell], len(codes))
        loads = np.minimum(loads, (partners + np.minimum(partners, space.baskets)).astype(np.int64))
    return PairFilter(row_start, mask, np.packbits(frequent, bitorder="little")), loads


def _split(search: ItemsetSearch, parents: Int64Array, load: int, owned: BoolArray) -> Iterator[Blocks[Shard]]:
    """Make each oversized projection a problem of its own, to be sharded on its next item.

    `parents` are the codes of those projections. One stays in `owned` only if its own itemset is wanted.
    """
    space, kind = search.space, search.limits.kind
    counts = _count_beside(search, parents)
    frequent = counts >= space.min_count[parents, None]
    if kind != ALL:
        covering = counts == space.baskets[parents, None]
        owned[parents] = ~(covering if kind == CLOSED else frequent).any(axis=1)
        frequent[(covering & (np.arange(len(owned)) < parents[:, None])).any(axis=1)] = False
    problem, child = np.nonzero(frequent)
    if not len(child):
        return
    new_code = np.full(counts.shape, -1, np.int32)
    new_code[problem, child] = np.arange(len(child))
    above = take(space.prefixes, space.problem[parents].astype(np.int64))
    prefix_items = np.insert(above.items, above.offsets[1:], space.item[parents])
    parent = parents[problem]
    children = SearchSpace(
        space.item[child],
        counts[problem, child],
        space.min_count[parent],
        space.segment[parent],
        problem.astype(np.int32),
        Rows(offsets_of(lengths(above) + 1), prefix_items, above.weights),
    )
    projections = _projections(search, parents, new_code, load)
    try:
        size = sum(projections.notes)
        yield from shard_rounds(replace(search, baskets=projections, size=size, space=children, owned=child > parent))
    finally:
        projections.release()


def _count_beside(search: ItemsetSearch, parents: Int64Array) -> Int64Array:
    shape, whole = (len(parents), len(search.owned)), search.limits.kind != ALL

    def count(blocks: Iterator[Rows]) -> np.ndarray:
        row_of, table = np.full(shape[1], -1, np.int64), np.zeros(shape, np.int64)
        row_of[parents] = np.arange(len(parents))
        for baskets in blocks:
            count_beside(baskets, row_of, whole, table)
        return table.ravel()

    return sum_over_tasks(search.baskets, count, shape[0] * shape[1]).reshape(shape)


def _projections(search: ItemsetSearch, parents: Int64Array, new_code: Int32Array, load: int) -> Stored[Rows]:
    shared = Shared(search.baskets.spark, new_code, "frequent pairs")

    def cut(baskets: Rows) -> Iterator[Rows]:
        wanted = np.zeros(shared.value.shape[1], np.bool_)
        wanted[parents] = True
        starts, holders = occurrences(baskets, wanted)
        for parent, codes in zip(parents, shared.value, strict=True):
            yield project(baskets, holders[starts[parent] : starts[parent + 1]], 0, codes)

    def keep(group: tuple[int, Rows]) -> Iterator[Any]:
        yield from pieces(group[1], 1 << 17)
        yield Note(len(group[1].items))

    groups = max(search.baskets.slots, load // SHARD_ITEMS)
    return distinct(search.baskets.flat_map(cut), groups).flat_map(keep).store()
