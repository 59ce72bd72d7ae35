"""A decision tree on wide, sparse vectors. Each level takes a pass, whose cost follows the stored values."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from pyspark.sql import DataFrame
from scipy.sparse import csr_array

from sparkmine.engine.blocks import Blocks
from sparkmine.engine.compiling import FloatArray, Int64Array
from sparkmine.engine.progress import step
from sparkmine.engine.sharing import Shared
from sparkmine.learners.targets import fit_target
from sparkmine.learners.training import Training
from sparkmine.learners.trees.decision.model import TreeModel
from sparkmine.learners.trees.decision.options import TreeOptions
from sparkmine.learners.trees.decision.training import plan_growth
from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.learners.trees.growing.grower import Growth, stump
from sparkmine.learners.trees.growing.kernels.criteria import choose_feature
from sparkmine.learners.trees.growing.kernels.nodes import LEAF, Nodes, breadth_first
from sparkmine.learners.trees.growing.kernels.routing import route, router
from sparkmine.learners.trees.sparse.bins import SparseBins
from sparkmine.learners.trees.sparse.kernels.scoring import score_features
from sparkmine.table.bins import Examples, fit_binning
from sparkmine.table.features import Feature
from sparkmine.table.kernels.bins import MISSING
from sparkmine.table.rows import TableRows, feature_batches, row_blocks
from sparkmine.table.survey import SurveyedRows, Surveyor
from sparkmine.table.vectors import as_csr, matrix_checksum, stored_form

type Binned = tuple[csr_array, Examples]
"""Each stored value's bin plus 1, and the rows' labels and weights."""


def fit_sparse_tree(
    frame: DataFrame,
    vectors: str,
    width: int,
    categories: Mapping[int, int],
    options: TreeOptions,
    name_of: Callable[[int], str],
) -> TreeModel:
    """The options must ask for no pruning. `name_of` names the feature of each element."""
    spark, seconds, label = frame.sparkSession, dict[str, float](), frame.schema[options.label]

    def with_matrix(block: TableRows) -> tuple[csr_array, TableRows]:
        matrix = as_csr(block.carried, vectors, width)
        matrix.eliminate_zeros()
        return matrix, block._replace(carried=None)

    with ExitStack() as cleanup:
        with step(spark, "reading rows", seconds):
            labels = Feature(label.name, label.dataType.simpleString())
            batches = feature_batches(frame, [], options.weight, labels, stored_form(frame, vectors))
            rows = row_blocks(batches, []).map(with_matrix).checked_by(lambda block: matrix_checksum(block[0])).store()
            cleanup.callback(rows.release)
            survey = Surveyor([]).survey(rows.map(lambda block: block[1]))
            target, totals = fit_target(spark, survey, label, options)
            binning = fit_binning(survey, [], target, options.max_bins, (), options.weight is not None)
        with step(spark, "binning", seconds):
            bins = SparseBins.fit(rows.map(lambda block: block[0]), width, categories, options.max_bins, options.seed)
            shared = Shared(spark, bins, "bins")

            def encode(block: tuple[csr_array, TableRows]) -> Binned:
                matrix, own = block
                found = (shared.value.bins(matrix.indices, matrix.data) + 1).astype(np.uint16)
                return csr_array((found, matrix.indices, matrix.indptr), matrix.shape), binning.encode(
                    SurveyedRows([], own.weights, own.labels)
                )

            binned = rows.balanced().flat_map(lambda block: [encode(block)] if block[0].shape[0] else []).store()
            cleanup.close()
            cleanup.callback(binned.release)
        training = Training.of_all(binned, binning, options, seconds, survey.rows, totals)
        with step(spark, "growing the tree", seconds):
            tree = plan_growth(training, options)[0]
            tree.params = tree.params._replace(n_bins=bins.sizes.astype(np.int32), categorical=bins.categorical)
            zero_bins = bins.bins(np.arange(width), np.zeros(width))
            while len(leaves := np.flatnonzero(tree.waiting)):
                tree.tried[leaves] = True
                tree.graft(_split_level(binned, tree, leaves, zero_bins))
    nodes, used = _renumbered(breadth_first(tree.nodes))
    training = replace(training, binning=replace(binning, bins=[bins.of_element(n, name_of(n)) for n in used.tolist()]))
    return TreeModel.of_training(training, Tree.of_bins(nodes, training, 0, 0), survey.skipped, {})


def _renumbered(nodes: Nodes) -> tuple[Nodes, Int64Array]:
    """Number the elements that the tree uses from 0, and list them."""
    used, number = np.unique(np.append(nodes.feature, LEAF), return_inverse=True)
    return nodes._replace(feature=number[:-1] - 1), used[1:]


def _split_level(
    blocks: Blocks[Binned], tree: Growth, leaves: Int64Array, zero_bins: Int64Array
) -> list[tuple[int, Nodes]]:
    """Tasks count the bins of each leaf's stored values. Then each leaf's counts meet in one task, which splits it."""
    nodes, used = _renumbered(tree.nodes)
    slot_of = np.full(len(nodes.parent), -1)
    slot_of[leaves] = np.arange(len(leaves))
    state = router(nodes), used, slot_of, zero_bins, tree.params, nodes.counts[leaves]
    shared, n_leaves, width = Shared(blocks.spark, state, "tree's nodes"), len(leaves), nodes.counts.shape[1]

    def count(task_blocks: Iterator[Binned]) -> Iterator[tuple[int, csr_array]]:
        routes, used, slot_of, zero_bins, params, _ = shared.value
        first_cell = np.append(0, params.n_bins.cumsum())

        def table(matrix: csr_array, rows: Examples) -> csr_array:
            known = matrix[:, used].toarray()
            slots = slot_of[
                route(
                    np.where(known, known - 1, zero_bins[used]).astype(np.uint16, order="C"), routes, float(MISSING), 0
                )
            ]
            totals = rows.totals(width, np.arange(len(slots)), len(slots)) * (slots >= 0)[:, None] * params.row_weight
            row, label = np.nonzero(totals)
            by_leaf = csr_array((totals[row, label], (slots[row] * width + label, row)), (n_leaves * width, len(slots)))
            cells = np.ones(matrix.nnz), first_cell[matrix.indices] + matrix.data - 1, matrix.indptr
            return by_leaf @ csr_array(cells, (len(slots), first_cell[-1]))

        whole = reduce(add, (table(*block) for block in task_blocks), csr_array((n_leaves * width, first_cell[-1])))
        return ((slot, whole[slot * width : (slot + 1) * width]) for slot in range(n_leaves))

    def split(group: tuple[int, Iterator[csr_array]]) -> Iterator[tuple[int, Nodes]]:
        *_, zero_bins, params, node_totals = shared.value
        first_cell, table, node = np.append(0, params.n_bins.cumsum()), reduce(add, group[1]), node_totals[group[0]]
        cells = np.unique(table.indices).astype(np.int64)
        totals: FloatArray = np.ascontiguousarray(table[:, cells].toarray().T)
        owners = np.searchsorted(first_cell, cells, side="right") - 1
        (features, starts), bins = np.unique(owners, return_index=True), cells - first_cell[owners]
        gains, scores = score_features(np.append(starts, len(cells)), features, bins, totals, node, zero_bins, params)
        if (best := choose_feature(gains, scores, params.criterion)) >= 0:
            feature, avc = features[best], np.zeros((params.n_bins[features[best]], width))
            avc[bins[owners == feature]] = totals[owners == feature]
            if (rest := node - avc.sum(axis=0)).sum() > 1e-9 * node.sum():
                avc[zero_bins[feature]] += rest
            yield group[0], stump(avc / params.row_weight, feature, params)

    found = blocks.stream(count).exchange(n_leaves).flat_map(split).collect()
    return [(leaves[slot], nodes) for slot, nodes in sorted(found, key=lambda pair: pair[0])]
