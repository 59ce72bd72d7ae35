"""The k most frequent itemsets of each segment: higher count first, then shorter, then first in order."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkmine.engine.blocks import Blocks, Note, Stored
from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.sharing import Shared
from sparkmine.errors import LimitError
from sparkmine.patterns.fpgrowth.mining import growing, open_bar
from sparkmine.patterns.fpgrowth.sharding import Shard, shard_rounds
from sparkmine.patterns.input.preparation import Preparation
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.kernels.rows import Rows, by_group, concat, lengths, pieces, ranks_within, recode, take, where
from sparkmine.patterns.kernels.trie import build_trie
from sparkmine.patterns.search.planning import ItemsetSearch

MOST_COMPARED = 100_000_000
_TOO_MANY_TIES = (
    f"More than {MOST_COMPARED:,} itemsets tie for the last of the `top_k` places. "
    "Use `kind` closed, lower `min_length`, or set `max_basket_size`."
)
_TASK_ROWS = 5_000_000


@dataclass(frozen=True)
class Best:
    """The chosen itemsets, and for each segment their number, highest and lowest count and longest length."""

    itemsets: Stored[Rows]
    found: Int64Array
    highest: Int64Array
    lowest: Int64Array
    longest: Int64Array


def search_best(search: ItemsetSearch, k: int, preparation: Preparation) -> Best:
    """Run FP-growth, with each task raising its threshold to the count of its k-th best itemset so far."""
    vocabulary = search.vocabulary
    itemset_filter = Shared(search.baskets.spark, search.itemset_filter, "frequent items")
    # Tasks need only the names of the `by` columns, and not the hierarchy.
    blaming = Preparation(None, preparation.by).blaming

    def best_of_task(shards: Iterator[Shard]) -> Iterator[Rows]:
        bar, held, compared = open_bar(vocabulary.value.segments.num_rows), concat([]), 0
        for shard in shards:
            own_bar = bar.copy()
            with closing(growing(shard, False, own_bar, min(max(k, 1024), 1 << 20))) as batches:
                for rows, _ in batches:
                    if not len(rows.weights):
                        continue
                    current = vocabulary.value.segment_of(rows)[-1]
                    if (compared := compared + len(rows.weights)) > max(MOST_COMPARED, 20 * k * len(bar)):
                        raise blaming(LimitError(_TOO_MANY_TIES), vocabulary.value.segments, current)
                    rows = itemset_filter.value(recode(rows, np.arange(len(vocabulary.value), dtype=np.int32)))
                    held, segment, rank = _ranked(concat([held, rows]), vocabulary.value, k)
                    last = rank == k - 1
                    bar[segment[last]] = np.column_stack([held.weights[last], lengths(held)[last]])
                    own_bar[segment[last]] = bar[segment[last]]
                    # The kernel takes one segment after another, so only the current one can still change.
                    yield where(held, segment != current)
                    held = where(held, segment == current)
        yield held

    with ExitStack() as cleanup:
        rounds = cleanup.enter_context(closing(shard_rounds(search)))
        parts = []
        for shards in rounds:
            parts.append(shards.stream(best_of_task).store())
            cleanup.callback(parts[-1].release)
        return choose_best(Stored.union(parts), vocabulary, k)


def choose_best(itemsets: Blocks[Rows], vocabulary: Shared[Vocabulary], k: int) -> Best:
    n_segments = vocabulary.value.segments.num_rows
    groups = min(n_segments, max(itemsets.slots, n_segments * k // _TASK_ROWS))

    def choose(group: tuple[int, Iterator[Rows]]) -> Iterator[Any]:
        held, waiting, n_waiting = concat([]), [], 0
        for rows in group[1]:
            waiting.append(rows)
            n_waiting += len(rows.weights)
            if n_waiting > _TASK_ROWS:
                held, waiting, n_waiting = _ranked(concat([held, *waiting]), vocabulary.value, k)[0], [], 0
        held, segment, rank = _ranked(concat([held, *waiting]), vocabulary.value, k)
        yield from pieces(held, 1 << 16)
        first = np.flatnonzero(rank == 0)
        last = np.append(first[1:], len(rank)) - 1
        longest = np.maximum.reduceat(lengths(held), first)
        yield Note((segment[first], np.array([rank[last] + 1, held.weights[first], held.weights[last], longest])))

    by_segment = itemsets.flat_map(lambda rows: by_group(rows, vocabulary.value.segment_of(rows) % groups))
    chosen = by_segment.exchange(groups).flat_map(choose).store()
    figures = np.zeros((4, n_segments), np.int64)
    for segments, own in chosen.notes:
        figures[:, segments] = own
    return Best(chosen, *figures)


def _ranked(rows: Rows, vocabulary: Vocabulary, k: int) -> tuple[Rows, np.ndarray, Int64Array]:
    """Sort and cut each segment's rows. Also give each row's segment, and its rank there."""
    segment = vocabulary.segment_of(rows)
    # A trie numbers its nodes by length, then in lexical order.
    _, tie_order = build_trie(recode(rows, vocabulary.place), np.zeros(len(segment)), 1)
    order = np.lexsort((tie_order, -rows.weights, segment))
    segment = segment[order]
    rank = ranks_within(segment)
    return take(rows, order[rank < k]), segment[rank < k], rank[rank < k]
