"""Judge recommendations on held-out baskets: hide one item of each, and see whether it is recommended."""

from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import column, find_column
from sparkmine.errors import InputError
from sparkmine.table.folds import DRAW, TURN, with_turns

_HIDDEN = "sparkmine_hidden"


class HitRate(NamedTuple):
    rules: float
    """The share of held-out baskets whose hidden item was among the recommendations."""
    popularity: float
    """The same for recommending the most popular items that a basket lacks."""
    baskets: int
    top: int


def hold_out(baskets: DataFrame, items: str, others: list[str], seed: int) -> tuple[DataFrame, DataFrame]:
    """Split off a quarter of the baskets of two items or more, each with one item hidden."""
    items = find_column(baskets, items, "items")
    kept = [column(name) for name in dict.fromkeys(find_column(baskets, name, "by") for name in others)]
    basket = F.array_sort(F.array_distinct(F.array_compact(column(items))))
    drawn = with_turns(baskets.select(*kept, basket.alias(items)), seed)

    size = F.size(column(items))
    is_test = F.coalesce((F.col(TURN) % 4 == 3) & (size >= 2), F.lit(False))
    hidden = F.get(column(items), F.pmod(F.col(DRAW), F.greatest(size, F.lit(1))).cast("int"))
    test = drawn.where(is_test).select(*kept, hidden.alias(_HIDDEN), F.array_remove(column(items), hidden).alias(items))
    return drawn.where(~is_test).drop(TURN, DRAW), test


def measure(recommend: Callable[..., DataFrame], test: DataFrame, top: int) -> HitRate:
    def hit(name: str) -> Column:
        recommended = F.col(name)["item"].cast("array<string>")
        return F.avg(F.array_contains(recommended, F.col(_HIDDEN).cast("string")).cast("int"))

    ranked = recommend(test, top, "sparkmine_rules")
    ranked = recommend(ranked, top, "sparkmine_popular", rules=False)
    rules, popularity, baskets = ranked.agg(hit("sparkmine_rules"), hit("sparkmine_popular"), F.count("*")).collect()[0]
    if not baskets:
        raise InputError("There are too few baskets of two items or more to hold some out for a hit rate.")
    return HitRate(rules, popularity, baskets, top)
