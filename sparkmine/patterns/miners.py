"""The two miners that users call. The heavy modules load at `fit`, so that options are checked at once."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from sparkmine.engine.frames import distributed
from sparkmine.errors import InputError
from sparkmine.model.method import Method
from sparkmine.options import require
from sparkmine.patterns.options import MiningOptions
lazy from sparkmine.patterns.fitting import fit
lazy from sparkmine.patterns.fpgrowth.mining import mine as fpgrowth
lazy from sparkmine.patterns.model import BasketModel
lazy from sparkmine.patterns.recommend.hit_rate import HitRate, hold_out, measure
lazy from sparkmine.patterns.son.mining import mine as son


@dataclass(frozen=True, kw_only=True)
class BasketMiner(MiningOptions, Method):
    job = "baskets"
    result_tables = ("itemsets", "rules", "families")
    rehearsal = "sparkmine.patterns.fpgrowth.kernels.rehearsal"

    @property
    def model_class(self) -> Any:
        return BasketModel

    @abstractmethod
    def fit(self, baskets: Any) -> BasketModel:
        """Mine a Spark or pandas DataFrame with an array column of text or integers, or an RDD of lists."""

    def hit_rate(self, baskets: DataFrame, top: int = 5) -> HitRate:
        """Fit on three quarters of the baskets, and judge the recommendations on the rest."""
        if not isinstance(baskets := distributed(baskets), DataFrame):
            raise InputError("A hit rate needs a DataFrame. Make one with `rdd.map(lambda b: (b,)).toDF(['items'])`.")
        train, test = hold_out(baskets, self.items, [*self.by, *self.attributes], self.seed)
        # Descriptions, and values that limit nothing, would only cost time to fetch.
        values = self.item_values if self.min_value is not None or self.max_value is not None else None
        with replace(self, item_names=None, item_values=values).fit(train) as model:
            return measure(model.recommend, test, top)


@dataclass(frozen=True, kw_only=True)
class FPGrowth(BasketMiner):
    """Frequent itemsets and association rules by parallel FP-growth."""

    def fit(self, baskets: Any) -> BasketModel:
        return fit(distributed(baskets), self, fpgrowth, "fpgrowth")


@dataclass(frozen=True, kw_only=True)
class Apriori(BasketMiner):
    """Frequent itemsets and association rules by SON: Apriori on chunks of the baskets, in two scans."""

    chunks: int | None = None
    """Apriori only: the chunks that SON's first scan mines. Chosen from the data unless given."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "chunks", lambda value: 1 <= value <= 100_000, "from 1 to 100,000")

    def fit(self, baskets: Any) -> BasketModel:
        return fit(distributed(baskets), self, partial(son, chunks=self.chunks), "apriori")


MINERS: dict[str, type[BasketMiner]] = {"fpgrowth": FPGrowth, "apriori": Apriori}
