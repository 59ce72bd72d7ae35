"""A prefix tree over sets of items, to find those that are subsets of another set."""

from typing import NamedTuple

import numpy as np

from sparkmine.engine.compiling import FloatArray, Int32Array, Int64Array, kernel
from sparkmine.engine.kernels.arrays import offsets_of, skip_below
from sparkmine.patterns.kernels.rows import Rows, lengths


class Trie(NamedTuple):
    """Nodes are numbered by depth, then in lexical order. The roots come first."""

    item: Int32Array
    parent: Int32Array
    children: Int32Array
    """Node n's children are `children[n]` up to `children[n + 1]`, in ascending order of item."""


def build_trie(rows: Rows, root: np.ndarray, n_roots: int) -> tuple[Trie, Int64Array]:
    """Hang each row below its root. Also return the node at which each row ends."""
    node, sizes = root.astype(np.int64), lengths(rows)
    items, parents = [np.full(n_roots, -1)], [np.full(n_roots, -1)]
    n_nodes, going_on = n_roots, np.arange(len(node))
    for depth in range(sizes.max(initial=0)):
        going_on = going_on[sizes[going_on] > depth]
        edges = node[going_on] << 32 | rows.items[rows.offsets[going_on] + depth]
        distinct, number = np.unique(edges, return_inverse=True)
        node[going_on] = n_nodes + number
        n_nodes += len(distinct)
        items.append(distinct & 0xFFFFFFFF)
        parents.append(distinct >> 32)
    parent = np.concatenate(parents).astype(np.int32)
    children = offsets_of(np.bincount(parent[n_roots:], minlength=n_nodes)) + np.int32(n_roots)
    return Trie(np.concatenate(items).astype(np.int32), parent, children), node


@kernel
def queue_children(trie: Trie, items: Int32Array, stop: int, queue: Int32Array, at: int, end: int) -> int:
    """Queue the children of the node at `queue[at]` whose item is in the set. Return the queue's new end.

    An entry is a node and the place in `items`, up to `stop`, from which its children's items may come.
    """
    node, place = queue[at, 0], np.int64(queue[at, 1])
    child, last = np.int64(trie.children[node]), np.int64(trie.children[node + 1])
    while child < last and place < stop:
        if trie.item[child] < items[place]:
            child = skip_below(trie.item, child + 1, last, items[place])
        elif trie.item[child] > items[place]:
            place = skip_below(items, place + 1, stop, trie.item[child])
        else:
            queue[end, 0], queue[end, 1] = child, place + 1
            child, place, end = child + 1, place + 1, end + 1
    return end


@kernel
def has_subset_as_strong(
    trie: Trie, strength: FloatArray, rows: Rows, root: Int64Array, node: Int64Array
) -> np.ndarray:
    """For each row of the trie, tell whether another node on a subset of it has at least its strength."""
    beaten = np.zeros(len(node), np.bool_)
    queue = np.empty((len(trie.item), 2), np.int32)
    for row in range(len(node)):
        queue[0, 0], queue[0, 1] = root[row], rows.offsets[row]
        at, end = np.int64(0), np.int64(1)
        while at < end and not beaten[row]:
            beaten[row] = queue[at, 0] != node[row] and strength[queue[at, 0]] >= strength[node[row]]
            end = queue_children(trie, rows.items, np.int64(rows.offsets[row + 1]), queue, at, end)
            at += 1
    return beaten
