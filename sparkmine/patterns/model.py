"""The result of either miner: itemsets, rules, their families, and recommendations."""

import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from pyspark.sql import DataFrame, SparkSession

from sparkmine.columns import refuse_taken_names
from sparkmine.engine.blocks import Blocks, Stored
from sparkmine.engine.classic import RDD
from sparkmine.engine.frames import append_to_pandas, distributed, is_pandas
from sparkmine.engine.progress import step
from sparkmine.engine.sharing import Shared
from sparkmine.errors import InputError, LimitError, OptionError, SparkmineError
from sparkmine.model.result import Result
from sparkmine.options import field_types, plain_values, refuse_unknown
from sparkmine.patterns import saving
from sparkmine.patterns.fitted import FittedBaskets
from sparkmine.patterns.input.vocabulary import Vocabulary
from sparkmine.patterns.itemsets.kernels.splitting import Rules, concat_rules
from sparkmine.patterns.options import MiningOptions, RuleOptions
from sparkmine.patterns.page import SHOWN_FAMILIES, page
from sparkmine.patterns.recommend.recommender import Recommender, recommend_frame, recommend_rdd
from sparkmine.patterns.rules.families import families
from sparkmine.patterns.rules.generation import make_rules
from sparkmine.patterns.rules.highlights import highlights, likely_highlights
from sparkmine.patterns.rules.pruning import pruned_rules
from sparkmine.report.parts import Page
from sparkmine.storage.publishing import Draft
from sparkmine.storage.results import SavedResult
from sparkmine.storage.small_tables import SmallTable

MOST_RULES_TO_RECOMMEND_FROM = 20_000_000


class BasketModel(Result):
    """Its results stay persisted until `close`, or until it and its DataFrames are all dropped."""

    kind = "baskets"

    def __init__(
        self,
        spark: SparkSession,
        options: MiningOptions,
        fitted: FittedBaskets,
        summary: dict[str, Any],
        saved_rules: DataFrame | None = None,
    ) -> None:
        super().__init__(spark, summary)
        self.options, self.preparation, self._fitted = options, fitted.preparation, fitted
        self._saved_rules = saved_rules
        self._made_rules: Stored[Rules] | None = None
        self._families: SmallTable | None = None
        self._recommenders: dict[tuple[bool, bool], Shared[Recommender]] = {}
        fitted.models.add(self)

    @classmethod
    def read(cls, result: SavedResult, options: MiningOptions) -> Self:
        """Open a saved model, given the options that its `run.json` records."""
        fitted = saving.read(result, options.max_consequent_length)
        model = cls(result.folder.spark, options, fitted, result.summary, result.table("rules"))
        model._families = result.small_table("families") if result.has_table("families") else None
        return model

    @cached_property
    def itemsets(self) -> DataFrame:
        """The `by` columns, `items`, `count` and `support`."""
        self._check_open()
        return self._fitted.itemset_frame()

    @cached_property
    def rules(self) -> DataFrame:
        """The `by` columns, `antecedent`, `consequent`, `count`, `support`, `confidence`, `lift`, `measures`."""
        if self._saved_rules is not None:
            return self._saved_rules
        return self._fitted.tables.rule_frame(self._rule_blocks(), self.options.measure_names)

    @cached_property
    def families(self) -> DataFrame:
        """A row for each group of rules that cover mostly the same baskets, those with the most at stake first."""
        return self._family_table().frame(self.spark)

    @cached_property
    def segments(self) -> DataFrame:
        """The `by` columns, each segment's baskets as `count`, its `min_count`, and whether it is `too_small`."""
        return self._fitted.segment_table().frame(self.spark)

    def leading_families(self, number: int) -> list[dict[str, Any]]:
        """Give the first rows of `families`."""
        return self._family_table().table.slice(0, number).to_pylist()

    def page(self) -> Page:
        return page(self._fitted, self.leading_families(SHOWN_FAMILIES), self._highlights, self.summary)

    def with_rules(self, **options: Any) -> BasketModel:
        """Return a model with the same itemsets, and rules under these changed options."""
        self._check_open()
        refuse_unknown(options, list(field_types(RuleOptions)), "with_rules")
        changed = replace(self.options, **options)
        for option in options.keys() & {"antecedent", "consequent", "never_recommend"}:
            self._fitted.check_known(getattr(changed, option), option)
        summary = copy.deepcopy(self.summary)
        summary["options"] = plain_values(changed)
        summary["counts"].pop("rules", None)
        summary["counts"].pop("families", None)
        summary["metrics"].pop("hit_rate", None)
        model = BasketModel(self.spark, changed, self._fitted, summary)
        model.sources = self.sources
        return model

    def transform(self, baskets: DataFrame | RDD[Any], top: int = 5) -> Any:
        """Add `recommendations`: up to `top` of (item, score, because), best first.

        A popular item that nothing in the basket led to has an empty `because`. An RDD gives (basket, recommendations).
        """
        if is_pandas(baskets):
            return append_to_pandas(baskets, partial(self.transform, top=top))
        return self.recommend(distributed(baskets), top, self.options.output_prefix + "recommendations")

    def recommend(
        self, baskets: DataFrame | RDD[Any], top: int, name: str, *, rules: bool = True, popular: bool = True
    ) -> Any:
        """`transform`, into a named column, or without the `rules` and neighbors, or without the `popular` items."""
        if isinstance(top, bool) or not isinstance(top, int | np.integer) or top < 1:
            raise OptionError(f"`top` must be a whole number, 1 or more, not {top!r}.")
        if isinstance(baskets, DataFrame):
            refuse_taken_names(baskets, [name])
        elif self.preparation.by or self.preparation.attributes:
            raise InputError("This model uses `by` or `attributes` columns, so it needs a DataFrame.")
        if (rules, popular) not in self._recommenders:
            built = self._recommender(rules, popular)
            self._recommenders[rules, popular] = Shared(self.spark, built, "rules to recommend from")
        recommender = self._recommenders[rules, popular]
        if not isinstance(baskets, DataFrame):
            return recommend_rdd(baskets, recommender, int(top))
        return recommend_frame(baskets, recommender, self.preparation, self._fitted.tables.item_type, name, int(top))

    def _write_tables(self, draft: Draft, *, csv: bool = False) -> dict[str, Any]:
        self._check_open()
        rules, families = self.rules, self._family_table()
        self._neighbors()
        with step(self.spark, "writing the result", self.summary["seconds"]):
            return saving.write(draft, self._fitted, rules, families, self.options, csv=csv)

    def close(self) -> None:
        """Free the persisted results. Models from `with_rules` stay usable until they are closed too."""
        if self._made_rules is not None:
            self._made_rules.release()
        self._fitted.leave(self)

    def __repr__(self) -> str:
        counts = self.summary["counts"]
        return f"<BasketModel: {counts['itemsets']:,} itemsets of {counts['baskets']:,} baskets>"

    def _check_open(self) -> None:
        if self not in self._fitted.models:
            raise SparkmineError("This model is closed. Use or save its results before closing it.")

    def _rule_blocks(self) -> Blocks[Rules]:
        self._check_open()
        if self._saved_rules is not None:
            return self._fitted.tables.rule_blocks(self._saved_rules)
        if self._made_rules is None:
            with step(self.spark, "making rules", self.summary["seconds"]):
                self._made_rules, self.summary["counts"]["rules"] = self._make_rules()
        return self._made_rules.balanced()

    def _make_rules(self) -> tuple[Stored[Rules], int]:
        options, fitted, vocabulary = self.options, self._fitted, self._fitted.tables.vocabulary
        known = fitted.sides(options.max_consequent_length) or fitted.itemsets
        make = partial(make_rules, fitted.itemsets, known, vocabulary, options)
        try:
            return pruned_rules(make, vocabulary, self.preparation.hierarchy, options)
        except LimitError as refusal:
            raise fitted.blaming(refusal) from None

    @cached_property
    def _highlights(self) -> list[dict[str, Any]]:
        tables, saved = self._fitted.tables, self._saved_rules
        rules = self._rule_blocks() if saved is None else tables.rule_blocks(likely_highlights(saved))
        return tables.small(highlights(rules, tables.vocabulary)).table.to_pylist()

    def _family_table(self) -> SmallTable:
        if self._families is None:
            rules, tables = self._rule_blocks(), self._fitted.tables
            with step(self.spark, "grouping rules", self.summary["seconds"]):
                self._families = tables.small(families(rules, tables.vocabulary, self.options.never_recommend))
            self.summary["counts"]["families"] = self._families.table.num_rows
        return self._families

    def _neighbors(self) -> Vocabulary | None:
        if not (self.options.recommends_from_neighbors and self._fitted.find_neighbors):
            return None
        self._check_open()
        with step(self.spark, "finding item neighbors", self.summary["seconds"]):
            return self._fitted.neighbors

    def _recommender(self, rules: bool, popular: bool) -> Recommender:
        vocabulary, never = self._fitted.tables.vocabulary.value, self.options.never_recommend
        if rules and popular and (neighbors := self._neighbors()) is not None:
            return Recommender.of_neighbors(neighbors, self.preparation, never)
        blocks, total = self._rule_blocks() if rules else None, self.summary["counts"].get("rules", 0)
        if rules and total > MOST_RULES_TO_RECOMMEND_FROM:
            raise LimitError(
                f"Recommending takes at most {MOST_RULES_TO_RECOMMEND_FROM:,} rules, and this model has {total:,}. "
                "Raise `min_confidence`, or set `prune_redundant` or `max_length`."
            )
        with step(self.spark, "indexing rules", self.summary["seconds"]):
            found = concat_rules(blocks.collect() if blocks else [])
            return Recommender.of_rules(found, vocabulary, self.preparation, never, popular)
