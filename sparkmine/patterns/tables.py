"""Between blocks of codes and the DataFrames that users see and folders hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.columns import column
from sparkmine.engine.blocks import Blocks
from sparkmine.engine.keys import COUNT
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError
from sparkmine.patterns.input.packing import code_lists, codes_by_segment
from sparkmine.patterns.input.preparation import segment_names
from sparkmine.patterns.input.vocabulary import ITEM, NAME, NAMES_OF, VALUE, Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules
from sparkmine.patterns.kernels.rows import Rows, recode
from sparkmine.patterns.measures import MEASURES, STANDARD
from sparkmine.patterns.recommend.recommender import INTERCEPT, NEIGHBORS, WEIGHTS
from sparkmine.patterns.rules.families import EXCESS, EXCESS_VALUE, N_RULES, RANK
from sparkmine.patterns.rules.generation import rule_columns
from sparkmine.storage.small_tables import SmallTable

TOO_SMALL = "too_small"
_TYPES: dict[str, T.DataType] = {
    **dict.fromkeys((COUNT, "min_count", RANK, N_RULES), T.LongType()),
    **dict.fromkeys((*STANDARD, *MEASURES, EXCESS, EXCESS_VALUE, VALUE, INTERCEPT), T.DoubleType()),
    **dict.fromkeys(NAMES_OF.values(), T.ArrayType(T.StringType())),
    NAME: T.StringType(),
    TOO_SMALL: T.BooleanType(),
    NEIGHBORS: T.ArrayType(T.IntegerType()),
    WEIGHTS: T.ArrayType(T.DoubleType()),
}
RESERVED_NAMES = {ITEM, *NAMES_OF, *_TYPES}


@dataclass(frozen=True)
class Tables:
    vocabulary: Shared[Vocabulary]
    item_type: T.DataType
    by: tuple[T.StructField, ...]

    def itemset_frame(self, itemsets: Blocks[Rows]) -> DataFrame:
        def columns(rows: Rows, vocabulary: Vocabulary) -> dict[str, Any]:
            figures = {COUNT: rows.weights, "support": rows.weights / vocabulary.baskets_of(rows)}
            return vocabulary.segment_columns(rows) | vocabulary.spelled("items", rows) | figures

        return self._frame(itemsets, columns, ["items", COUNT, "support"])

    def rule_frame(self, rules: Blocks[Rules], measures: Sequence[str]) -> DataFrame:
        measures = [*STANDARD, *measures]
        return self._frame(
            rules, partial(rule_columns, measures=measures), ["antecedent", "consequent", COUNT, *measures]
        )

    def small(self, table: pa.Table) -> SmallTable:
        """Give a table of the driver's the user's types, and the user's `by` columns in front."""
        keys = segment_names(len(self.by))
        own = [name for name in table.column_names if name not in keys]
        schema = self._schema(own).toNullable()
        return SmallTable(table.select(keys + own).rename_columns(schema.names), schema)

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

    def _frame[B](
        self, blocks: Blocks[B], spell: Callable[[B, Vocabulary], dict[str, Any]], names: list[str]
    ) -> DataFrame:
        shared = self.vocabulary
        names = names + [NAMES_OF[name] for name in names if name in NAMES_OF and NAME in shared.value.details]
        pick = itemgetter(*segment_names(len(self.by)), *names)
        return blocks.map(lambda block: list(pick(spell(block, shared.value)))).to_frame(self._schema(names))

    def _schema(self, names: list[str]) -> T.StructType:
        types = _TYPES | dict.fromkeys(NAMES_OF, T.ArrayType(self.item_type, False)) | {ITEM: self.item_type}
        return T.StructType([*self.by, *(T.StructField(name, types[name], False) for name in names)])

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
