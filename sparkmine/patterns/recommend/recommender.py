"""Recommend items for baskets, from matching rules or from item neighbors, and then from what is popular."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkmine.engine.appending import append_columns
from sparkmine.engine.blocks import in_batches
from sparkmine.engine.classic import RDD
from sparkmine.engine.compiling import FloatArray
from sparkmine.engine.kernels.arrays import offsets_of
from sparkmine.engine.keys import COUNT, KeyIndex, places_in
from sparkmine.engine.sharing import Shared
from sparkmine.engine.worker import task
from sparkmine.errors import InputError
from sparkmine.patterns.input.conversion import check_numbers_can_name
from sparkmine.patterns.input.hierarchy import Hierarchy
from sparkmine.patterns.input.packing import code_lists, with_ancestors
from sparkmine.patterns.input.preparation import BASKETS, Preparation, batch_of_lists
from sparkmine.patterns.input.vocabulary import ITEM, NAME, Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules, take_rules
from sparkmine.patterns.kernels.rows import Rows, concat, lengths, recode, take, unweighted, where
from sparkmine.patterns.kernels.trie import build_trie
from sparkmine.patterns.recommend.kernels.ranking import Offers, best_offers, best_sums

INTERCEPT, NEIGHBORS, WEIGHTS = "neighbor_intercept", "neighbor_rows", "neighbor_weights"
"""The details of a vocabulary that holds item neighbors."""
SHRINKAGE = 20
"""Baskets added to each antecedent's count, so that 3 of 3 ranks below 80 of 100."""
_MOST_PLACES = 1 << 22


@dataclass(frozen=True)
class Recommender:
    """Items are indices into `values`. The trie has a root for each segment, and a last one for unseen ones."""

    offers: Offers
    because: Rows
    """Each offer's antecedent."""
    intercepts: FloatArray | None
    """For item neighbors, whose offers add up: the intercept of each offer's item."""
    values: pa.Array
    names: pa.Array | None
    segments: KeyIndex
    n_segments: int
    hierarchy: Hierarchy | None

    @staticmethod
    def of_rules(
        rules: Rules, vocabulary: Vocabulary, preparation: Preparation, never: Sequence[str | int], popular: bool
    ) -> Recommender:
        rules = take_rules(rules, np.flatnonzero(lengths(rules.consequents) == 1))
        scores = rules.counts / (rules.antecedents.weights + SHRINKAGE)
        links = rules.antecedents, rules.consequents.items, scores
        return _indexed(*links, None, vocabulary, preparation, never, popular)

    @staticmethod
    def of_neighbors(vocabulary: Vocabulary, preparation: Preparation, never: Sequence[str | int]) -> Recommender:
        neighbors, weights, intercepts = (vocabulary.details[name] for name in (NEIGHBORS, WEIGHTS, INTERCEPT))
        sources = neighbors.flatten().to_numpy().copy()
        antecedents = unweighted(np.arange(len(sources) + 1, dtype=np.int32), sources)
        links = antecedents, neighbors.value_parent_indices().to_numpy(), weights.flatten().to_numpy()
        return _indexed(*links, intercepts.to_numpy(), vocabulary, preparation, never, True)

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
        request = recode(unweighted(coded.offsets, coded.codes), places), root, len(self.values), top
        if self.intercepts is None:
            starts, offer = best_offers(self.offers, *request)
            scores = self.offers.score[offer]
        else:
            starts, offer, scores = best_sums(self.offers, self.intercepts, *request)
        item, because = self.offers.item[offer], take(self.because, offer.astype(np.int64))
        fields = {
            "item": self.values.take(item),
            "score": pa.array(np.clip(scores, 0, 1)),
            "because": pa.ListArray.from_arrays(because.offsets, self.values.take(because.items)),
            **({} if self.names is None else {"name": self.names.take(item)}),
        }
        entries = pa.StructArray.from_arrays(list(fields.values()), list(fields))
        return pa.ListArray.from_arrays(starts, entries, mask=null)


def _indexed(
    left: Rows,
    right: np.ndarray,
    scores: FloatArray,
    intercepts: FloatArray | None,
    vocabulary: Vocabulary,
    preparation: Preparation,
    never: Sequence[str | int],
    popular: bool,
) -> Recommender:
    """Index scored links from the codes on the left to one on the right. A root offers its segment's popular items."""
    allowed = preparation.is_plain_item(vocabulary.keys[ITEM]) & ~vocabulary.named(never)
    place, segment, counts, values = vocabulary.place, vocabulary.segment, vocabulary.counts, vocabulary.values
    baskets, n_segments = vocabulary.segments[COUNT].to_numpy(), vocabulary.segments.num_rows
    left, scores, right = recode(where(left, allowed[right]), place), scores[allowed[right]], right[allowed[right]]
    trie, node = build_trie(left, segment[right], n_segments + 1)

    codes, alone = np.flatnonzero(allowed & popular), counts / baskets[segment] if intercepts is None else intercepts
    overall = np.bincount(place[codes], counts[codes], len(values))
    anywhere = np.flatnonzero(overall)
    item = np.concatenate([place[right], place[codes], anywhere]).astype(np.int32)
    node = np.concatenate([node, segment[codes], np.full(len(anywhere), n_segments)])
    popularity = np.concatenate([counts[right], counts[codes], overall[anywhere]])
    scores = np.concatenate([scores, alone[codes], overall[anywhere] / baskets.sum()])
    order = np.lexsort((node, item, -popularity, -scores, node <= n_segments))

    starts = offsets_of(np.bincount(node, minlength=len(trie.item)))
    offers = Offers(trie, starts, np.argsort(node[order], kind="stable").astype(np.int32), item[order], scores[order])
    n_popular = len(item) - len(right)
    because = take(concat([left, unweighted(np.zeros(n_popular + 1, np.int32), right[:0])]), order)
    if intercepts is not None:
        intercepts = np.append(intercepts[right], np.zeros(n_popular))[order]
    names = vocabulary.names if NAME in vocabulary.details else None
    return Recommender(
        offers, because, intercepts, values, names, vocabulary.segment_index, n_segments, preparation.hierarchy
    )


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
    if recommender.value.names is not None:
        entry = entry.add("name", T.StringType())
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
