"""The options of basket mining. Each field is a keyword, a flag and a TOML key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pyspark.sql import DataFrame

from sparkmine.errors import OptionError, did_you_mean
from sparkmine.options import check_types, require
from sparkmine.patterns.measures import MEASURES
from sparkmine.table.ranges import check_method

_SHARE = "above 0 and at most 1 (5% is 0.05)"
_SELECTING_RULES = (
    *("min_support", "min_count", "top_k", "min_value", "max_value", "must_include"),
    *("min_confidence", "min_lift", "max_p_value", "antecedent", "consequent"),
)


@dataclass(frozen=True, kw_only=True)
class RuleOptions:
    """What `with_rules` can change without mining again."""

    min_confidence: float = 0.1
    """Least share of the antecedent's baskets that hold the consequent too."""
    min_lift: float = 0.0
    """Least lift. Above 1, the two sides meet more often than chance would have them."""
    measures: Sequence[str] = ()
    """More columns for the rules, such as `leverage` or `fisher_p`; `all` adds every one."""
    max_consequent_length: int = 1
    """Most items on the right of a rule."""
    antecedent: Sequence[str | int] = ()
    """The only items allowed on the left of a rule."""
    consequent: Sequence[str | int] = ()
    """The only items allowed on the right of a rule."""
    max_p_value: float | None = None
    """Keep the rules whose one-sided Fisher p-value, after `correction`, is at most this."""
    correction: Literal["holm", "bh", "none"] = "holm"
    """How p-values are corrected for the number of rules tested: Holm, Benjamini-Hochberg, or not at all."""
    min_interest: float | None = None
    """With a `hierarchy`, drop a rule unless its support or confidence is at least this multiple of what
    each ancestor rule predicts. 1.1 is usual."""
    prune_redundant: bool = False
    """Drop a rule when a more general one with the same consequent is at least as confident."""
    never_recommend: Sequence[str | int] = ()
    """Items, such as postage or bags, that are mined but left out of recommendations and `families`."""
    max_rules: int = 100_000_000
    """Refuse to make more rules than this."""

    def __post_init__(self) -> None:
        check_types(self)
        require(self, "min_confidence", lambda value: 0 <= value <= 1, "from 0 to 1 (30% is 0.3)")
        require(self, "min_lift", lambda value: value >= 0, "0 or more")
        require(self, "max_p_value", lambda value: 0 < value <= 1, _SHARE)
        require(self, "min_interest", lambda value: value > 0, "above 0")
        for name in ("max_consequent_length", "max_rules"):
            require(self, name, lambda value: value >= 1, "1 or more")
        for measure in self.measures:
            if measure != "all" and measure not in MEASURES:
                hint = did_you_mean(measure, MEASURES) or f" There are {', '.join(MEASURES)}."
                raise OptionError(f"`measures` has no {measure!r}.{hint}")

    @property
    def measure_names(self) -> list[str]:
        return list(MEASURES if "all" in self.measures else dict.fromkeys(self.measures))


@dataclass(frozen=True, kw_only=True)
class MiningOptions(RuleOptions):
    """What both miners take."""

    items: str = "items"
    """The array column that holds the baskets."""
    min_support: float | None = None
    """Least share of all baskets that must hold an itemset. With no threshold, one is chosen from the data."""
    min_count: int | None = None
    """Least number of baskets that must hold an itemset. Beside `min_support`, it is a floor for small segments."""
    top_k: int | None = None
    """Keep only this many itemsets, the most frequent. Ties go to the shorter, then to the first in order."""
    kind: Literal["all", "closed", "maximal"] = "all"
    """Every frequent itemset, those with no superset of equal count, or those with no frequent superset."""
    min_length: int = 1
    """Fewest items in an itemset."""
    max_length: int | None = None
    """Most items in an itemset."""
    max_basket_size: int | None = None
    """Leave out baskets with more distinct items than this, such as wholesale orders."""
    must_include: Sequence[str | int] = ()
    """Keep the itemsets that hold at least one of these items."""
    exclude: Sequence[str | int] = ()
    """Take these items out of every basket."""
    item_names: str | DataFrame | None = None
    """A table, or its path, of two columns: the item, and a description to show beside it. In a job with `item`,
    it may be a column of the input."""
    item_values: str | DataFrame | None = None
    """A table, or its path, of two columns: the item, and a value such as its price, which then ranks the
    `families`. In a job with `item`, it may be a column of the input."""
    min_value: float | None = None
    """Least sum of `item_values` over an itemset."""
    max_value: float | None = None
    """Greatest sum of `item_values` over an itemset."""
    hierarchy: str | DataFrame | None = None
    """A table, or its path, whose columns run from the item up to its widest group."""
    level_support: Mapping[str, float] = field(default_factory=dict)
    """A support for each named column of the `hierarchy`. Other levels take the general threshold."""
    attributes: Sequence[str] = ()
    """Columns whose values become items, such as `Country=France`."""
    bins: Mapping[str, str | Sequence[float]] = field(default_factory=dict)
    """For a numeric attribute: `width:N`, `frequency:N`, its edges, or `none`. `frequency:4` unless given."""
    by: Sequence[str] = ()
    """Mine each segment of these columns apart, with support relative to the segment."""
    max_itemsets: int = 100_000_000
    """Refuse to list more itemsets than this."""
    recommender: Literal["auto", "neighbors", "rules"] = "auto"
    """What `transform` recommends from. `auto` is the item neighbors, unless an option sets a threshold or says which
    items rules may hold."""
    output_prefix: str = ""
    """Text put before the name of the column that `transform` adds."""
    seed: int = 0
    """Picks the baskets that `hit_rate` holds out. Mining itself has no randomness."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "min_support", lambda value: 0 < value <= 1, _SHARE)
        require(self, "level_support", lambda shares: all(0 < s <= 1 for s in shares.values()), _SHARE)
        for name in ("min_count", "top_k", "min_length", "max_length", "max_basket_size", "max_itemsets"):
            require(self, name, lambda value: value >= 1, "1 or more")
        for name in ("min_value", "max_value"):
            require(self, name, lambda value: 0 <= value <= 1e12, "from 0 to 1e12")
        require(self, "max_length", lambda value: value >= self.min_length, "at least `min_length`")
        require(self, "max_value", lambda value: value >= (self.min_value or 0), "at least `min_value`")
        require(self, "top_k", lambda value: value <= self.max_itemsets, "at most `max_itemsets`")
        for name, method in self.bins.items():
            check_method(name, method)
        self._check_combinations()

    @property
    def recommends_from_neighbors(self) -> bool:
        if self.recommender != "auto":
            return self.recommender == "neighbors"
        return all(getattr(self, name) == getattr(MiningOptions, name) for name in _SELECTING_RULES)

    def _check_combinations(self) -> None:
        if self.item_values is None and (self.min_value is not None or self.max_value is not None):
            raise OptionError("`min_value` and `max_value` need `item_values`.")
        for name in ("level_support", "min_interest"):
            if getattr(self, name) and self.hierarchy is None:
                raise OptionError(f"`{name}` needs a `hierarchy`.")
        if both := set(map(str, self.must_include)) & set(map(str, self.exclude)):
            raise OptionError(f"{min(both)!r} is in both `must_include` and `exclude`.")
