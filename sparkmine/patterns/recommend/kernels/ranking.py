"""Pick each basket's best items from the rules that match it, or from its items' neighbors."""

from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array, kernel
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.kernels.trie import Trie, queue_children


class Offers(NamedTuple):
    """A trie of antecedents. An offer is a rule's consequent, or at a root a popular item. The best is number 0."""

    trie: Trie
    starts: Int32Array
    of_node: Int32Array
    """Node n's offers, best first, are `of_node[starts[n]:starts[n + 1]]`."""
    item: Int32Array
    score: FloatArray


@kernel
def best_offers(
    offers: Offers, baskets: Rows, root: Int64Array, n_items: int, top: int
) -> tuple[Int32Array, Int32Array]:
    """Give each basket its `top` best offers, of distinct items that it lacks. Return offsets and offers.

    A basket whose root is -1 gets none.
    """
    starts, of_node, offered = offers.starts, offers.of_node, offers.item
    offsets, chosen = np.zeros(len(root) + 1, np.int32), np.empty(len(root) * top, np.int32)
    queue = np.empty((len(offers.trie.item), 2), np.int32)
    last_basket = np.zeros(n_items, np.int32)
    for row in range(len(root)):
        for place in range(baskets.offsets[row], baskets.offsets[row + 1]):
            last_basket[baskets.items[place]] = row + 1
        queue[0, 0], queue[0, 1] = root[row], baskets.offsets[row]
        at, end, held, best = np.int64(0), np.int64(root[row] >= 0), 0, chosen[offsets[row] :]
        while at < end:
            for each in range(starts[queue[at, 0]], starts[queue[at, 0] + 1]):
                offer = of_node[each]
                if held == top and offer > best[top - 1]:
                    break
                if last_basket[offered[offer]] == row + 1:
                    continue
                # It takes the place of an offer of the same item, a free place, or else the last one.
                place = 0
                while place < min(held, top - 1) and offered[best[place]] != offered[offer]:
                    place += 1
                if place < held and best[place] < offer:
                    continue
                held = max(held, place + 1)
                while place > 0 and best[place - 1] > offer:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = offer
            end = queue_children(offers.trie, baskets.items, np.int64(baskets.offsets[row + 1]), queue, at, end)
            at += 1
        offsets[row + 1] = offsets[row] + held
    return offsets, chosen[: offsets[-1]]


@kernel
def keep_best(keys: Int32Array, scores: FloatArray, held: int, key: int, score: float) -> int:
    """Insert a key into a list that is sorted by falling score, then by key. Return the list's new length."""
    place = held
    while place > 0 and (scores[place - 1] < score or (scores[place - 1] == score and keys[place - 1] > key)):
        if place < len(keys):
            keys[place], scores[place] = keys[place - 1], scores[place - 1]
        place -= 1
    if place < len(keys):
        keys[place], scores[place] = key, score
    return min(held + 1, len(keys))


@kernel
def best_sums(
    offers: Offers, intercept: FloatArray, baskets: Rows, root: Int64Array, n_items: int, top: int
) -> tuple[Int32Array, Int32Array, FloatArray]:
    """Like `best_offers`, but an item scores its intercept plus all its offers. Each item's best offer stands for it.

    `intercept` is that of each offer's item. Also return the scores.
    """
    starts, of_node, offered = offers.starts, offers.of_node, offers.item
    offsets, chosen = np.zeros(len(root) + 1, np.int32), np.empty(len(root) * top, np.int32)
    scores = np.empty(len(root) * top)
    queue = np.empty((len(offers.trie.item), 2), np.int32)
    held_by, seen_by = np.zeros(n_items, np.int32), np.zeros(n_items, np.int32)
    total, strongest, seen = np.empty(n_items), np.empty(n_items, np.int32), np.empty(n_items, np.int32)
    for row in range(len(root)):
        offsets[row + 1] = offsets[row]
        if root[row] < 0:
            continue
        for place in range(baskets.offsets[row], baskets.offsets[row + 1]):
            held_by[baskets.items[place]] = row + 1
        queue[0, 0], queue[0, 1] = root[row], baskets.offsets[row]
        end = queue_children(
            offers.trie, baskets.items, np.int64(baskets.offsets[row + 1]), queue, np.int64(0), np.int64(1)
        )
        n_seen = 0
        for at in range(1, end):
            for each in range(starts[queue[at, 0]], starts[queue[at, 0] + 1]):
                offer = of_node[each]
                item = offered[offer]
                if seen_by[item] != row + 1:
                    seen_by[item], total[item], strongest[item], seen[n_seen] = row + 1, intercept[offer], offer, item
                    n_seen += 1
                total[item] += offers.score[offer]
                strongest[item] = min(strongest[item], offer)
        best, best_scores = chosen[offsets[row] : offsets[row] + top], scores[offsets[row] : offsets[row] + top]
        held = np.int64(0)
        for item in seen[:n_seen]:
            if held_by[item] != row + 1 and (held < top or total[item] >= best_scores[top - 1]):
                held = keep_best(best, best_scores, held, strongest[item], total[item])
        # The root offers every item at its intercept alone, best first.
        for offer in of_node[starts[root[row]] : starts[root[row] + 1]]:
            if held == top and offers.score[offer] <= best_scores[top - 1]:
                break
            if held_by[offered[offer]] != row + 1 and seen_by[offered[offer]] != row + 1:
                held = keep_best(best, best_scores, held, offer, offers.score[offer])
        offsets[row + 1] += held
    return offsets, chosen[: offsets[-1]], scores[: offsets[-1]]
