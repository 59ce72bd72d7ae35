"""pyspark.ml.fpm's FP-growth."""

from typing import Any

from pyspark.ml.fpm import _FPGrowthParams
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkmine.columns import column, find_column, refuse_taken_names
from sparkmine.ml.adapting import AdaptedModel, Adapter
from sparkmine.patterns import miners

_EVERY_ITEM = 1 << 30


class FPGrowth(Adapter, _FPGrowthParams):
    def _fit(self, dataset: DataFrame) -> FPGrowthModel:
        threshold: Any = {"min_support": self.getMinSupport()} if self.getMinSupport() else {"min_count": 1}
        miner = miners.FPGrowth(min_confidence=self.getMinConfidence(), **threshold)
        items = column(find_column(dataset, self.getItemsCol(), "itemsCol"))
        return self._wrapped(FPGrowthModel(), miner.fit(dataset.select(items.alias("items"))))


class FPGrowthModel(AdaptedModel, _FPGrowthParams):
    @property
    def freqItemsets(self) -> DataFrame:
        return self.fitted.itemsets.select("items", F.col("count").alias("freq"))

    @property
    def associationRules(self) -> DataFrame:
        return self._at_confidence().rules.select("antecedent", "consequent", "confidence", "lift", "support")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, items = self.getPredictionCol(), find_column(dataset, self.getItemsCol(), "itemsCol")
        own = ["items" if each == items else f"c{n}" for n, each in enumerate(dataset.columns)]
        refuse_taken_names(dataset, [name], "Set another predictionCol.")
        found = self._at_confidence().recommend(dataset.toDF(*own), _EVERY_ITEM, "found", popular=False)
        return found.select(*own, F.coalesce("found.item", F.array())).toDF(*dataset.columns, name)

    def _at_confidence(self) -> Any:
        if self.fitted.options.min_confidence != self.getMinConfidence():
            self.fitted = self.fitted.with_rules(min_confidence=self.getMinConfidence())
        return self.fitted
