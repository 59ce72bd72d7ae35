"""The result of either miner: itemsets, rules and recommendations."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from sparkmine.baskets.answer import Answer
from sparkmine.baskets.kernels.splitting import Rules
from sparkmine.baskets.keys import COUNT
from sparkmine.baskets.options import RuleOptions
from sparkmine.baskets.preparation import Preparation
from sparkmine.baskets.pruning import prune, prunes
from sparkmine.baskets.recommending import Recommender, recommend_frame, recommend_rdd
from sparkmine.baskets.rules import make_rules, too_many_rules
from sparkmine.columns import refuse_taken_names
from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.engine.progress import step
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, LimitError, OptionError, SparkmineError, did_you_mean
from sparkmine.options import annotations, pick, plain_values, refuse_unknown
from sparkmine.storage.publishing import Destination

if TYPE_CHECKING:
    from pyspark import RDD

MOST_RULES_TO_RECOMMEND_FROM = 20_000_000
MOST_RULES_BEFORE_PRUNING = 100_000_000
MOST_RECOMMENDATIONS = 1000


class BasketModel:
    """Its results stay persisted until `close`, or until it and its DataFrames are all dropped."""

    def __init__(
        self,
        spark: SparkSession,
        preparation: Preparation,
        answer: Answer,
        min_counts: np.ndarray,
        summary: dict[str, Any],
        saved_rules: DataFrame | None = None,
    ) -> None:
        self.spark, self.preparation, self.answer, self.min_counts = spark, preparation, answer, min_counts
        self.summary = summary
        """What `run.json` holds: the options, row counts, thresholds used, metrics and seconds a step."""
        self.rule_options = pick(RuleOptions, summary["options"])
        self.sources: list[str] = []
        """Paths that the model was made from, which saving must not overwrite."""
        self._saved_rules = saved_rules
        self._made_rules: Stored[Rules] | None = None
        self._closed = False
        answer.join(self)

    @cached_property
    def itemsets(self) -> DataFrame:
        """The `by` columns, `items`, `count` and `support`."""
        self._check_open()
        return self.answer.frame

    @cached_property
    def rules(self) -> DataFrame:
        """The `by` columns, `antecedent`, `consequent`, `count`, `support`, `confidence`, `lift`, `measures`."""
        if self._saved_rules is not None:
            return self._saved_rules
        return self.answer.tables.rule_frame(self._rule_blocks(), self.rule_options.measure_names)

    @cached_property
    def segments(self) -> DataFrame:
        """The `by` columns, each segment's number of baskets as `count`, and the `min_count` used there."""
        table = self.answer.tables.vocabulary.value.segments.append_column(
            "min_count", pa.array(self.min_counts)
        )
        figures = [T.StructField(name, T.LongType()) for name in (COUNT, "min_count")]
        schema = T.StructType([*self.preparation.by, *figures])
        return self.spark.createDataFrame(table.rename_columns(schema.names), schema)

    def with_rules(self, **options: Any) -> BasketModel:
        """Return a model with the same itemsets, and rules under these changed options."""
        self._check_open()
        refuse_unknown(options, list(annotations(RuleOptions)), "with_rules")
        changed = replace(self.rule_options, **options)
        if changed.min_interest is not None and self.preparation.hierarchy is None:
            raise OptionError("`min_interest` needs a `hierarchy`.")
        for side in options.keys() & {"antecedent", "consequent"}:
            known = set(self.answer.tables.vocabulary.value.values.cast(pa.string()).to_pylist())
            for name in getattr(changed, side):
                if str(name) not in known:
                    raise InputError(
                        f"`{side}` names {name!r}, which is not a frequent item.{did_you_mean(name, known)}"
                    )
        summary = copy.deepcopy(self.summary)
        summary["options"] |= plain_values(changed)
        summary["counts"].pop("rules", None)
        summary["metrics"].pop("hit_rate", None)
        model = BasketModel(self.spark, self.preparation, self.answer, self.min_counts, summary)
        model.sources = self.sources
        return model

    def transform(self, baskets: DataFrame | RDD[Any], top: int = 5) -> Any:
        """Add `recommendations`: up to `top` of (item, score, because), best first.

        A popular item that no rule led to has an empty `because`. An RDD gives (basket, recommendations).
        """
        return self.recommend(baskets, top, self.summary["options"]["output_prefix"] + "recommendations")

    def recommend(
        self, baskets: DataFrame | RDD[Any], top: int, name: str, *, popular_only: bool = False
    ) -> Any:
        """`transform`, into a named column; with `popular_only`, the baseline that ignores the rules."""
        if (
            isinstance(top, bool)
            or not isinstance(top, int | np.integer)
            or not 1 <= top <= MOST_RECOMMENDATIONS
        ):
            raise OptionError(
                f"`top` must be a whole number from 1 to {MOST_RECOMMENDATIONS:,}, not {top!r}."
            )
        if isinstance(baskets, DataFrame):
            refuse_taken_names(baskets, [name])
        elif self.preparation.by or self.preparation.attributes:
            raise InputError("This model uses `by` or `attributes` columns, so it needs a DataFrame.")
        recommender = self._index([]) if popular_only else self._recommender
        if not isinstance(baskets, DataFrame):
            return recommend_rdd(baskets, recommender, int(top))
        return recommend_frame(
            baskets, recommender, self.preparation, self.answer.tables.item_type, name, int(top)
        )

    def save(self, path: str | PathLike[str], *, overwrite: bool = False, csv: bool = False) -> None:
        """Write a result folder that `sparkmine.load` opens. `csv` adds files for a spreadsheet."""
        from sparkmine.baskets import saving

        self._check_open()
        destination = Destination(
            self.spark, str(path), saving.KIND, overwrite=overwrite, sources=self.sources
        )
        with destination.draft() as draft:
            saving.write(self, draft, csv=csv)

    def close(self) -> None:
        """Free the persisted results. Models from `with_rules` stay usable until they are closed too."""
        self._closed = True
        if self._made_rules is not None:
            self._made_rules.release()
        self.answer.leave(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        counts = self.summary["counts"]
        return f"<BasketModel: {counts['itemsets']:,} itemsets of {counts['baskets']:,} baskets>"

    def _check_open(self) -> None:
        if self._closed:
            raise SparkmineError("This model is closed. Use or save its results before closing it.")

    def _rule_blocks(self) -> Blocks[Rules]:
        self._check_open()
        if self._saved_rules is not None:
            return self.answer.tables.rule_blocks(self._saved_rules)
        if self._made_rules is None:
            with step(self.spark, "making rules", self.summary["seconds"]):
                self._made_rules, self.summary["counts"]["rules"] = self._make_rules()
        return self._made_rules.balanced()

    def _make_rules(self) -> tuple[Stored[Rules], int]:
        options, vocabulary, itemsets = self.rule_options, self.answer.tables.vocabulary, self.answer.blocks
        known = self.answer.subsets(options.max_consequent_length) or itemsets
        if not prunes(options):
            return make_rules(itemsets, known, vocabulary, options, options.max_rules)
        every, total = make_rules(
            itemsets, known, vocabulary, options, max(options.max_rules, MOST_RULES_BEFORE_PRUNING)
        )
        try:
            kept = prune(
                every, total, vocabulary, vocabulary.value.ancestors(self.preparation.hierarchy), options
            )
        finally:
            every.release()
        if sum(kept.notes) > options.max_rules:
            kept.release()
            raise too_many_rules(options.max_rules)
        return kept, sum(kept.notes)

    @cached_property
    def _recommender(self) -> Shared[Recommender]:
        rules = self._rule_blocks()
        if self.summary["counts"]["rules"] > MOST_RULES_TO_RECOMMEND_FROM:
            raise LimitError(
                f"Recommending takes at most {MOST_RULES_TO_RECOMMEND_FROM:,} rules, and this model has "
                f"{self.summary['counts']['rules']:,}. Raise `min_confidence`, or set `prune_redundant` or `max_length`."
            )
        with step(self.spark, "indexing rules", self.summary["seconds"]):
            return self._index(rules.collect())

    def _index(self, rules: list[Rules]) -> Shared[Recommender]:
        recommender = Recommender.build(rules, self.answer.tables.vocabulary.value, self.preparation)
        return Shared(self.spark, recommender, "rules to recommend from")
