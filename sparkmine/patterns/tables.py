"""Between blocks of codes and the DataFrames that users see and folders hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.columns import column
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.keys import ITEM
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError
from sparkmine.patterns.input.packing import code_lists, codes_by_segment
from sparkmine.patterns.input.preparation import segment_names
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules
from sparkmine.patterns.kernels.rows import Rows, recode
from sparkmine.patterns.measures import MEASURES, STANDARD
from sparkmine.patterns.rules.generation import rule_columns

RESERVED_NAMES = {"items", "item", "antecedent", "consequent", "count", "min_count", *STANDARD, *MEASURES}


@dataclass(frozen=True)
class Tables:
    vocabulary: Shared[Vocabulary]
    item_type: T.DataType
    by: tuple[T.StructField, ...]

    def itemset_frame(self, itemsets: Blocks[Rows]) -> DataFrame:
        shared = self.vocabulary

        def spell(rows: Rows) -> list[Any]:
            vocabulary = shared.value
            support = rows.weights / vocabulary.baskets_of(rows)
            return [*vocabulary.segment_columns(rows), vocabulary.item_lists(rows), rows.weights, support]

        return itemsets.map(spell).to_frame(self._schema(["items"], ["support"]))

    def rule_frame(self, rules: Blocks[Rules], measures: Sequence[str]) -> DataFrame:
        shared, names = self.vocabulary, [*STANDARD, *measures]
        columns = rules.map(lambda block: rule_columns(block, shared.value, names))
        return columns.to_frame(self._schema(["antecedent", "consequent"], names))

    def itemset_blocks(self, frame: DataFrame) -> Blocks[Rows]:
        shared = self.vocabulary
        batches = self._batches(frame, "items", "count")
        return batches.map(lambda batch: _encoded(batch, "items", _numbers(batch, "count"), shared.value))

    def rule_blocks(self, frame: DataFrame) -> Blocks[Rules]:
        shared = self.vocabulary

        def encode(batch: pa.RecordBatch) -> Rules:
            counts, support, confidence, lift = (_numbers(batch, name) for name in ("count", *STANDARD))
            left = np.rint(counts / confidence).astype(np.int64)
            right = np.rint(confidence / lift * counts / support).astype(np.int64)
            antecedents = _encoded(batch, "antecedent", left, shared.value)
            return Rules(antecedents, _encoded(batch, "consequent", right, shared.value), counts)

        return self._batches(frame, "antecedent", "consequent", "count", *STANDARD).map(encode)

    def _schema(self, lists: list[str], measures: list[str]) -> T.StructType:
        return T.StructType(
            [
                *self.by,
                *(T.StructField(name, T.ArrayType(self.item_type, False), False) for name in lists),
                T.StructField("count", T.LongType(), False),
                *(T.StructField(name, T.DoubleType(), False) for name in measures),
            ]
        )

    def _batches(self, frame: DataFrame, *names: str) -> Blocks[pa.RecordBatch]:
        keys = [column(key.name).alias(alias) for key, alias in zip(self.by, segment_names(len(self.by)), strict=True)]
        return Blocks.of_frame(frame.select(*keys, *names))


def _numbers(batch: pa.RecordBatch, name: str) -> np.ndarray:
    return batch[name].to_numpy(zero_copy_only=False, writable=True)


def _encoded(batch: pa.RecordBatch, name: str, counts: np.ndarray, vocabulary: Vocabulary) -> Rows:
    coded = code_lists(batch[name])
    keys, codes = {ITEM: coded.values}, coded.codes
    if by := vocabulary.keys.column_names[:-1]:
        keys, _, codes = codes_by_segment(batch, by, coded)
    new_code = vocabulary.index.find(pa.table(keys)).astype(np.int32)
    if (new_code < 0).any():
        raise InputError("The model's tables name an item that it does not know. Its folder is damaged.")
    return recode(Rows(coded.offsets, codes, counts), new_code)
