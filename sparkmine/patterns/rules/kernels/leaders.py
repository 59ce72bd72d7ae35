"""Cluster itemsets by the baskets that they cover, from counts alone."""

from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array, kernel
from sparkmine.patterns.kernels.rows import Rows
from sparkmine.patterns.kernels.trie import Trie, queue_children

LEAST_SIZE = 0.25
"""A member that predicts an item outside its leader has at least this share of the leader's number of baskets."""


class Implications(NamedTuple):
    """Rules with one item on the right, by antecedent: node n's are at `starts[n]:starts[n + 1]`."""

    trie: Trie
    starts: Int32Array
    item: Int32Array
    least_count: FloatArray
    """A superset of the antecedent with this many baskets is sure to hold the item in most of them."""


@kernel
def find_leaders(
    itemsets: Rows, predicted: Int32Array, segment: Int32Array, implied: Implications, n_items: int
) -> Int64Array:
    """Give the row of each itemset's leader. The itemsets come by segment, and then from best to worst.

    An itemset joins an earlier leader all of whose items it holds or implies: of several, the one with the
    fewest baskets. If there is none, it leads a family of its own. `predicted` is the consequent of each
    itemset's best rule.
    """
    offsets, items, counts = itemsets.offsets, itemsets.items, itemsets.weights
    leader, leaders = np.empty(len(counts), np.int64), np.empty(len(counts), np.int64)
    implied_by, queue = np.zeros(n_items, np.int64), np.empty((len(implied.trie.item), 2), np.int32)
    n_leaders = 0
    for row in range(len(counts)):
        if row and segment[row] != segment[row - 1]:
            n_leaders = 0
        for place in range(offsets[row], offsets[row + 1]):
            implied_by[items[place]] = row + 1
        queue[0, 0], queue[0, 1] = 0, offsets[row]
        at, end = np.int64(0), np.int64(1)
        while at < end:
            for rule in range(implied.starts[queue[at, 0]], implied.starts[queue[at, 0] + 1]):
                if counts[row] >= implied.least_count[rule]:
                    implied_by[implied.item[rule]] = row + 1
            end = queue_children(implied.trie, items, np.int64(offsets[row + 1]), queue, at, end)
            at += 1
        best = row
        for other in leaders[:n_leaders]:
            place, repeats = offsets[other], False
            while place < offsets[other + 1] and implied_by[items[place]] == row + 1:
                repeats |= items[place] == predicted[row]
                place += 1
            fits = place == offsets[other + 1] and (repeats or counts[row] >= LEAST_SIZE * counts[other])
            if fits and (best == row or counts[other] < counts[best]):
                best = other
        leader[row], leaders[n_leaders] = best, row
        n_leaders += best == row
    return leader
