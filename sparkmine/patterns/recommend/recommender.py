"""Recommend items for baskets, from the rules that match them and then from what is popular."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.engine.appending import append_columns
from sparkmine.engine.blocks import in_batches
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.kernels.arrays import offsets_of
from sparkmine.engine.keys import COUNT, ITEM, KeyIndex, places_in
from sparkmine.engine.sharing import Shared
from sparkmine.engine.worker import task
from sparkmine.errors import InputError
from sparkmine.patterns.input.conversion import check_numbers_can_name
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.input.packing import code_lists, with_ancestors
from sparkmine.patterns.input.preparation import BASKETS, Preparation, batch_of_lists
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules, concat_rules, take_rules
from sparkmine.patterns.kernels.rows import Rows, concat, first_items, lengths, recode, take, unweighted
from sparkmine.patterns.kernels.trie import build_trie
from sparkmine.patterns.recommend.kernels.ranking import Offers, best_offers

SHRINKAGE = 20
"""Baskets added to each antecedent's count, so that 3 of 3 ranks below 80 of 100."""
_MOST_PLACES = 1 << 22


@dataclass(frozen=True)
class Recommender:
    """Items are indices into `values`. The trie has a root for each segment, and a last one for unseen ones."""

    offers: Offers
    scores: FloatArray
    because: Rows
    values: pa.Array
    segments: KeyIndex
    n_segments: int
    hierarchy: Hierarchy | None

    @staticmethod
    def build(blocks: list[Rules], vocabulary: Vocabulary, preparation: Preparation, popular: bool) -> Recommender:
        """Index the rules with one plain item on the right. A root offers its segment's popular items."""
        plain, n_segments = preparation.is_plain_item(vocabulary.keys[ITEM]), vocabulary.segments.num_rows
        rules = concat_rules(blocks)
        rules = take_rules(
            rules, np.flatnonzero((lengths(rules.consequents) == 1) & plain[first_items(rules.consequents)])
        )
        right, place = rules.consequents.items, vocabulary.place
        antecedents = recode(rules.antecedents, place)
        trie, node = build_trie(antecedents, vocabulary.segment[right], n_segments + 1)

        baskets, codes = vocabulary.segments[COUNT].to_numpy(), np.flatnonzero(plain & popular)
        overall = np.bincount(place[codes], vocabulary.counts[codes], len(vocabulary.values))
        anywhere = np.flatnonzero(overall)
        item = np.concatenate([place[right], place[codes], anywhere]).astype(np.int32)
        node = np.concatenate([node, vocabulary.segment[codes], np.full(len(anywhere), n_segments)])
        popularity = np.concatenate([vocabulary.counts[right], vocabulary.counts[codes], overall[anywhere]])
        scores = np.concatenate(
            [
                rules.counts / (rules.antecedents.weights + SHRINKAGE),
                vocabulary.counts[codes] / baskets[vocabulary.segment[codes]],
                overall[anywhere] / baskets.sum(),
            ]
        )
        order = np.lexsort((node, item, -popularity, -scores, node <= n_segments))
        item, node = item[order], node[order]
        starts = offsets_of(np.bincount(node, minlength=len(trie.item)))
        offers = Offers(trie, starts, np.argsort(node, kind="stable").astype(np.int32), item)
        no_reasons = unweighted(np.zeros(len(item) - len(right) + 1, np.int32), right[:0])
        because, values = take(concat([antecedents, no_reasons]), order), vocabulary.values
        return Recommender(
            offers, scores[order], because, values, vocabulary.segment_index, n_segments, preparation.hierarchy
        )

    def recommend(self, batch: pa.RecordBatch, top: int) -> pa.Array:
        top = max(1, min(top, len(self.values)))
        step = max(1, _MOST_PLACES // top)
        return pa.concat_arrays(
            [self._recommend(batch.slice(at, step), top) for at in range(0, batch.num_rows or 1, step)]
        )

    def _recommend(self, batch: pa.RecordBatch, top: int) -> pa.Array:
        coded = with_ancestors(code_lists(batch[BASKETS]), self.hierarchy)
        try:
            places = places_in(coded.values, self.values).astype(np.int32)
        except pa.ArrowInvalid:
            raise InputError("The model's items are integers, but these baskets hold other text.") from None
        segment = self.segments.find(batch)
        null = batch[BASKETS].is_null()
        root = np.where(np.asarray(null, np.bool_), -1, np.where(segment < 0, self.n_segments, segment))
        starts, offer = best_offers(
            self.offers, recode(unweighted(coded.offsets, coded.codes), places), root, len(self.values), top
        )
        because = take(self.because, offer.astype(np.int64))
        fields = {
            "item": self.values.take(self.offers.item[offer]),
            "score": pa.array(self.scores[offer]),
            "because": pa.ListArray.from_arrays(because.offsets, self.values.take(because.items)),
        }
        entries = pa.StructArray.from_arrays(list(fields.values()), list(fields))
        return pa.ListArray.from_arrays(starts, entries, mask=null)


def recommend_frame(
    frame: DataFrame,
    recommender: Shared[Recommender],
    preparation: Preparation,
    item_type: T.DataType,
    name: str,
    top: int,
) -> DataFrame:
    if preparation.items is not None:
        given, kind = preparation.items_column(frame, scoring=True)
        if isinstance(kind, T.NumericType):
            check_numbers_can_name(recommender.value.values, given)
    entry = T.StructType().add("item", item_type).add("score", T.DoubleType()).add("because", T.ArrayType(item_type))
    added, inputs = T.StructType().add(name, T.ArrayType(entry)), preparation.columns(frame, item_type)
    return append_columns(frame, inputs, lambda batch: [recommender.value.recommend(batch, top)], added)


def recommend_rdd(baskets: RDD[Any], recommender: Shared[Recommender], top: int) -> RDD[Any]:
    """Pair each basket with a list of dicts, which have the fields of the DataFrame's column."""

    def pair(rows: Iterator[Any]) -> Iterator[Any]:
        for batch in in_batches(rows):
            lists = batch_of_lists(batch)
            if pa.types.is_integer(lists[BASKETS].type.value_type):
                check_numbers_can_name(recommender.value.values, "the RDD")
            yield from zip(batch, recommender.value.recommend(lists, top).to_pylist(), strict=True)

    return baskets.mapPartitions(task(pair))
