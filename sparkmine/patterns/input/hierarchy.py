"""The groups that items belong to: item, category, department and so on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.compiling import Int32Array, Int64Array
from sparkmine.engine.kernels.arrays import offsets_of
from sparkmine.engine.keys import places_in
from sparkmine.errors import InputError, LimitError

MOST_ANCESTORS = 64


@dataclass(frozen=True)
class Hierarchy:
    """Items and groups are nodes, known by name. A node may have several parents."""

    names: pa.Array
    levels: Int64Array
    """The last column in which each node stands."""
    ancestors: Int32Array
    """A row for each node, padded with -1."""

    @staticmethod
    def of_chains(chains: pa.Table) -> Hierarchy:
        """Read a table of text in which each row leads from an item up. Null cells are passed over."""
        columns = _renamed_where_repeated(chains)
        names = pc.unique(pa.chunked_array(columns)).drop_null().sort()
        nodes = [places_in(values, names) for values in columns]
        levels, links, child = np.zeros(len(names), np.int64), [], nodes[0]
        for level, parent in enumerate(nodes[1:], 1):
            levels[parent[parent >= 0]] = level
            links.append((child << 32 | parent)[(child >= 0) & (parent >= 0)])
            child = np.where(parent >= 0, parent, child)
        return Hierarchy(names, levels, _padded(_closure(np.unique(np.concatenate(links)), names), len(names)))

    @staticmethod
    def of_table(table: pa.Table) -> Hierarchy:
        """Undo `to_table`."""
        table = table.sort_by("name").combine_chunks()
        names, lists = table["name"].combine_chunks(), table["ancestors"].combine_chunks()
        links = lists.value_parent_indices().to_numpy() << 32 | places_in(lists.flatten(), names)
        return Hierarchy(names, table["level"].to_numpy(), _padded(np.sort(links), len(names)))

    def to_table(self) -> pa.Table:
        real = self.ancestors >= 0
        lists = pa.ListArray.from_arrays(offsets_of(real.sum(axis=1)), self.names.take(self.ancestors[real]))
        return pa.table({"name": self.names, "level": self.levels, "ancestors": lists})

    def levels_of(self, items: pa.Array) -> Int64Array:
        return np.append(self.levels, 0)[places_in(items, self.names)]

    def ancestors_of(self, items: pa.Array) -> Int32Array:
        """Give a row of nodes for each item. An item that the table lacks has none."""
        node = places_in(items, self.names)
        return np.where(node[:, None] >= 0, self.ancestors[node], np.int32(-1))

    def extend(self, values: pa.Array, codes: Int32Array) -> tuple[pa.Array, Int32Array]:
        """Add ancestors to dictionary-coded items. Give the larger dictionary, and a row of codes for each item."""
        ancestors = self.ancestors_of(values)
        used, number = np.unique(ancestors[ancestors >= 0], return_inverse=True)
        merged = pc.dictionary_encode(pa.concat_arrays([values.cast(self.names.type), self.names.take(used)]))
        ancestors[ancestors >= 0] = merged.indices.to_numpy()[len(values) + number]
        return merged.dictionary, np.column_stack([np.arange(len(values), dtype=np.int32), ancestors])[codes]


def _renamed_where_repeated(chains: pa.Table) -> list[pa.Array]:
    """Keep the item Coffee apart from its category Coffee, which becomes `category=Coffee`."""
    columns = [values.combine_chunks() for values in chains.columns]
    renamed = columns[:1]
    for level, values in enumerate(columns[1:], 1):
        repeats = [values.filter(pc.equal(values, lower)) for lower in columns[:level]]
        qualified = pc.binary_join_element_wise(chains.column_names[level], values, "=")
        renamed.append(pc.if_else(pc.is_in(values, pa.concat_arrays(repeats)), qualified, values))
    return renamed


def _closure(links: Int64Array, names: pa.Array) -> Int64Array:
    """Follow sorted `child << 32 | parent` links until every node is linked to all its ancestors."""
    while True:
        child, parent = links >> 32, links & 0xFFFFFFFF
        if (child == parent).any():
            looped = ", ".join(map(repr, names.take(child[child == parent][:4]).to_pylist()))
            raise InputError(f"The `hierarchy` has a cycle: each of {looped} is its own ancestor.")
        further = _padded(links, len(names))[parent]
        reached = np.union1d(links, (child[:, None] << 32 | further)[further >= 0])
        if len(reached) == len(links):
            return links
        links = reached


def _padded(links: Int64Array, n_nodes: int) -> Int32Array:
    sizes = np.bincount(links >> 32, minlength=n_nodes)
    if sizes.max(initial=0) > MOST_ANCESTORS:
        raise LimitError(
            f"A name in the `hierarchy` has more than {MOST_ANCESTORS} ancestors. "
            "Its columns must run from the item up to the widest group."
        )
    matrix = np.full((n_nodes, sizes.max(initial=0)), -1, np.int32)
    matrix[np.arange(matrix.shape[1]) < sizes[:, None]] = links & 0xFFFFFFFF
    return matrix
