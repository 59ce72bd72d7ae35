"""From a column of vectors to the columns that MLlib's tree models add."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sparkmine.engine.batches import as_lists
from sparkmine.engine.compiling import FloatArray
from sparkmine.learners.trees.decision.tree import Tree, impurity_unit
from sparkmine.learners.trees.ensemble.predictor import Ensemble
from sparkmine.learners.trees.growing.kernels.criteria import VARIANCE, impurities
from sparkmine.learners.trees.growing.kernels.nodes import leaf_ranks
from sparkmine.table.bins import encode_values
from sparkmine.table.rows import convert
from sparkmine.table.vectors import dense_columns


def name_of(index: int) -> str:
    return f"feature {index}"


def index_of(name: str) -> int:
    return int(name.split()[1])


@dataclass(frozen=True)
class Outputs:
    """From vectors to MLlib's columns, by their parameters."""

    predictor: Tree | Ensemble
    inputs: Any
    width: int
    classes: np.ndarray | None
    """The label of each of the predictor's classes."""
    thresholds: FloatArray
    wanted: list[str]

    def values(self, vectors: pa.StructArray) -> FloatArray:
        columns = dense_columns(vectors, "features", self.width, [index_of(each.name) for each in self.inputs])
        named = {each.name: own for each, own in zip(self.inputs, columns.T, strict=True)}
        return encode_values(
            convert(pa.record_batch(named | {"rows": pa.nulls(len(vectors))}), self.inputs), self.inputs
        )

    def leaf_places(self, batch: pa.RecordBatch) -> list[np.ndarray]:
        assert isinstance(self.predictor, Tree)
        return [
            np.searchsorted(self.predictor.leaves, self.predictor.predict(self.values(batch[0]))[1]).astype(np.int32)
        ]

    def of_leaves(self) -> list[np.ndarray]:
        tree = self.predictor
        assert isinstance(tree, Tree)
        counts, ranks = tree.nodes.counts[tree.leaves], leaf_ranks(tree.nodes.parent, tree.nodes.feature)[tree.leaves]
        variances = (
            None
            if self.classes is not None
            else impurities(counts, VARIANCE) / counts.sum(axis=1) * impurity_unit(tree.target)
        )
        return self._named(tree.outputs[tree.leaves], counts, varianceCol=variances, leafCol=ranks + 0.0)

    def of_rows(self, batch: pa.RecordBatch) -> list[np.ndarray]:
        if isinstance(trees := self.predictor, Tree):
            places = self.leaf_places(batch)[0]
            return [each[places] for each in self.of_leaves()]
        scores, leaves = trees.scores(values := self.values(batch[0])), None
        if "leafCol" in self.wanted:
            leaves = (
                leaf_ranks(trees.parent.astype(np.int64), trees.feature.astype(np.int64))[trees.leaves(values)] + 0.0
            )
        raw = scores * np.array([-0.5, 0.5]) if trees.link == "logistic" else scores * len(trees.roots)
        return self._named(trees.linked(scores), raw, leafCol=leaves)

    def _named(self, outputs: FloatArray, raw: FloatArray, **others: Any) -> list[np.ndarray]:
        found = others | {"predictionCol": outputs[:, 0]}
        if self.classes is not None:
            for name, own in (("rawPredictionCol", raw), ("probabilityCol", outputs)):
                found[name] = np.zeros((len(own), len(self.thresholds)))
                found[name][:, self.classes] = own
            found["predictionCol"] = (found["probabilityCol"] / self.thresholds.clip(min=1e-300)).argmax(axis=1) + 0.0
        return [found[name] for name in self.wanted]


def as_arrow(columns: list[np.ndarray]) -> list[Any]:
    return [each if each.ndim == 1 else as_lists(each) for each in columns]


def score_rows(outputs: Outputs, batch: pa.RecordBatch) -> list[Any]:
    return as_arrow(outputs.of_rows(batch))
