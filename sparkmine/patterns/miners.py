"""The two miners that users call. The heavy modules load at `fit`, so that options are checked at once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from sparkmine.errors import InputError
from sparkmine.options import require
from sparkmine.patterns.options import MiningOptions

if TYPE_CHECKING:
    from pyspark import RDD

    from sparkmine.patterns.model import BasketModel
    from sparkmine.patterns.recommend.hit_rate import HitRate


@dataclass(frozen=True, kw_only=True)
class BasketMiner(MiningOptions):
    def fit(self, baskets: DataFrame | RDD[Any]) -> BasketModel:
        """Mine a DataFrame with an array column of text or integers, or an RDD of lists."""
        from sparkmine.patterns.fitting import fit

        return fit(baskets, self)

    def hit_rate(self, baskets: DataFrame, top: int = 5) -> HitRate:
        """Fit on three quarters of the baskets, and judge the recommendations on the rest."""
        from sparkmine.patterns.recommend.hit_rate import hold_out, measure

        if not isinstance(baskets, DataFrame):
            raise InputError("A hit rate needs a DataFrame. Make one with `rdd.map(lambda b: (b,)).toDF(['items'])`.")
        train, test = hold_out(baskets, self.items, [*self.by, *self.attributes], self.seed)
        with self.fit(train) as model:
            return measure(model, test, top)


@dataclass(frozen=True, kw_only=True)
class FPGrowth(BasketMiner):
    """Frequent itemsets and association rules by parallel FP-growth."""


@dataclass(frozen=True, kw_only=True)
class Apriori(BasketMiner):
    """Frequent itemsets and association rules by partitioned Apriori, in two scans."""

    chunks: int | None = None
    """Apriori only: the chunks that scan one mines. Chosen from the data unless given."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "chunks", lambda value: 1 <= value <= 100_000, "from 1 to 100,000")


MINERS: dict[str, type[BasketMiner]] = {"fpgrowth": FPGrowth, "apriori": Apriori}
