"""Pick each basket's best items from the rules that match it."""

from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import Int32Array, Int64Array, kernel
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.kernels.trie import Trie, queue_children


class Offers(NamedTuple):
    """A trie of antecedents. An offer is a rule's consequent, or at a root a popular item. The best is number 0."""

    trie: Trie
    starts: Int32Array
    of_node: Int32Array
    """Node n's offers, best first, are `of_node[starts[n]:starts[n + 1]]`."""
    item: Int32Array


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
