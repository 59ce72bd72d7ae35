"""Who races on which input."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pyspark.ml import fpm

import sparkmine as sm
import sparkmine.ml
from benchmarks import baskets, ensembles, inputs, tables
from benchmarks.timing import Contender, Race
from benchmarks.warehouse import Place, Warehouse, make_ready


@dataclass(frozen=True)
class Cases:
    """Each public method gives the race of one case, or yields several."""

    public_data: Path
    scale: float
    warehouse: Warehouse

    def job(self) -> Race:
        sales = "examples/sales.csv"
        ours = f"jobs/baskets.py --input {sales} --basket receipt --item product --min-support 0.01 --output".split()
        # With an empty cache, the first run shows what compiling the kernels costs.
        shutil.rmtree(kernels := str(inputs.FOLDER / "kernels"), ignore_errors=True)
        contenders: dict[str, Contender] = {
            "sparkmine": partial(baskets.submit, ours, kernels),
            "MLlib": partial(baskets.submit, ["benchmarks/mllib_job.py", sales], kernels),
        }
        return Race(f"`spark-submit`, from `{sales}` to rules", contenders, exact=True, prepare=None)

    def sparse(self) -> Race:
        return _itemsets("retail", self._fimi("retail"), 0.0002, mllib_partitions=16)

    def dense(self) -> Race:
        return _itemsets("chess", self._fimi("chess"), 0.45, mllib_partitions=2)

    def many_baskets(self) -> Race:
        rows = self._scaled(1_000_000)
        return _itemsets(f"{rows:,} generated baskets", inputs.quest(rows), 0.001, mllib_partitions=None)

    def recommending(self) -> Race:
        path, classes = self._fimi("retail"), {"`sparkmine.ml`": sparkmine.ml.FPGrowth, "MLlib": fpm.FPGrowth}
        return Race(
            "Rules and a recommendation for each basket of retail, support 0.002",
            {name: partial(baskets.recommend, estimator, 0.002, path) for name, estimator in classes.items()},
            exact=True,
        )

    def tree(self) -> Iterator[Race]:
        rows, test = self._scaled(5_000_000), inputs.labelled(self._scaled(200_000), 1)
        fits = {"sparkmine": tables.fit_tree, "MLlib": tables.fit_mllib_tree}
        for how, small, large in self._places(
            inputs.labelled(rows // 5, 2), inputs.labelled(rows, 0), "x19 < 2", "HDFS", "S3", "join", "Delta"
        ):
            on = {
                place: {name: partial(tables.tree, fit, place, test) for name, fit in fits.items()}
                for place in (small, large)
            }
            yield self._long(f"A tree of depth {tables.DEPTH}, {rows:,} rows of 20, {how}", on[large], on[small], large)

    def local_tree(self) -> Race:
        rows, test = self._scaled(5_000_000), inputs.labelled(self._scaled(200_000), 1)
        contenders: dict[str, Contender] = {
            "sparkmine": partial(tables.tree, tables.fit_tree, Place(path := inputs.labelled(rows, 0)), test),
            "LightGBM, one tree": partial(tables.lightgbm_tree, path, test),
        }
        return Race(f"A tree of depth {tables.DEPTH}, {rows:,} rows of 20, on a local disk", contenders)

    def boosting(self) -> Race:
        return self._ensembles("Boosting", 5_000_000, ensembles.BOOSTERS, ["LightGBM", "MLlib, 100 trees of depth 6"])

    def forest(self) -> Race:
        return self._ensembles(
            "A forest of 100 trees of depth 12", 2_000_000, ensembles.FORESTS, ["scikit-learn", "MLlib"]
        )

    def ensemble_scoring(self) -> Race:
        rows, fitted_on = self._scaled(5_000_000), inputs.labelled(50_000, 2)
        small, large = (
            {name: partial(score, fitted_on, path) for name, score in ensembles.SCORERS.items()}
            for path in (fitted_on, inputs.labelled(rows, 0))
        )
        work = f"Scoring {rows:,} rows with 300 trees of depth 6, to Parquet"
        return Race(work, dict(large), False, partial(ensembles.fit_scorers, fitted_on), dict(small), list(large)[1:])

    def scoring(self) -> Race:
        rows = self._scaled(1_000_000)
        fitted_on, path = inputs.labelled(self._scaled(200_000), 1), inputs.labelled(rows, 0)
        fits = {"sparkmine": tables.fit_tree, "`sparkmine.ml`": tables.fit_drop_in_tree, "MLlib": tables.fit_mllib_tree}
        return Race(
            f"Scoring {rows:,} rows with a tree, to Parquet",
            {name: partial(tables.score, fit, fitted_on, path) for name, fit in fits.items()},
            prepare=partial(tables.fit_trees, fitted_on),
        )

    def kmeans(self) -> Iterator[Race]:
        rows, fits = self._scaled(2_000_000), {"sparkmine": tables.kmeans, "MLlib": tables.mllib_kmeans}
        paths = (inputs.blobs(size, 32, 100, 1.2) for size in (rows // 20, rows))
        for how, small, large in self._places(next(paths), next(paths), "x19 < 3", "HDFS", "join"):
            on = {place: {name: partial(fit, 100, place) for name, fit in fits.items()} for place in (small, large)}
            yield self._long(f"k-means, {rows:,} rows of 32, k = 100, {how}", on[large], on[small], large)

    def baskets_in_a_warehouse(self) -> Race:
        path, miner = inputs.quest(rows := self._scaled(1_000_000)), sm.FPGrowth(min_support=0.001)
        found = self._places(path, path, "items IS NOT NULL", "HDFS", "S3", "join", "Delta")
        places = {"on a local disk": Place(path)} | {how: place for how, _, place in found}
        contenders: dict[str, Contender] = {how: partial(baskets.mine, miner, place) for how, place in places.items()}
        prepare = partial(make_ready, *places.values())
        return Race(
            f"FP-growth, {rows:,} generated baskets", contenders, True, prepare, settings=self.warehouse.settings
        )

    def local_kmeans(self) -> Race:
        rows = self._scaled(500_000)
        fits = {
            "sparkmine": tables.kmeans,
            "MLlib": tables.mllib_kmeans,
            "scikit-learn": tables.sklearn_kmeans,
            "faiss": tables.faiss_kmeans,
        }
        path = inputs.blobs(rows, 32, 100, 1.2)
        return Race(
            f"k-means, {rows:,} rows of 32, k = 100, on a local disk",
            {name: partial(fit, 100, Place(path)) for name, fit in fits.items()},
        )

    def csv(self) -> Race:
        rows, schema = self._scaled(2_000_000), "receipt int, product string, quantity int, price double, day date"
        path = inputs.sales_csv(rows)
        contenders: dict[str, Contender] = {
            "sparkmine": partial(tables.read_csv, path),
            "Spark, `inferSchema`": partial(tables.spark_read_csv, None, path),
            "Spark, given the schema": partial(tables.spark_read_csv, schema, path),
        }
        return Race(f"Opening and reading a CSV file of {rows:,} rows", contenders, exact=True)

    def _places(self, small: str, large: str, condition: str, *kinds: str) -> Iterator[tuple[str, Place, Place]]:
        for kind in kinds:
            (how, one), (_, other) = (self.warehouse.place(kind, path, condition) for path in (small, large))
            yield how, one, other

    def _long(self, work: str, large: Any, small: Any, place: Place) -> Race:
        return Race(work, large, False, partial(make_ready, place), small, ["MLlib"], self.warehouse.settings)

    def _ensembles(self, work: str, rows: int, fits: dict[str, Any], once: list[str]) -> Race:
        rows, test = self._scaled(rows), inputs.labelled(200_000, 1)
        small, large = (
            {name: partial(fit, path, test, trees) for name, fit in fits.items()}
            for path, trees in ((inputs.labelled(50_000, 2), 5), (inputs.labelled(rows, 0), 100))
        )
        return Race(f"{work}, {rows:,} rows of 20", dict(large), warm_ups=dict(small), once=once)

    def _scaled(self, rows: int) -> int:
        return round(rows * self.scale)

    def _fimi(self, name: str) -> str:
        return inputs.fimi(self.public_data / "baskets" / f"{name}.dat")


def _itemsets(name: str, path: str, support: float, mllib_partitions: int | None) -> Race:
    contenders: dict[str, Contender] = {
        "sparkmine FP-growth": partial(baskets.mine, sm.FPGrowth(min_support=support), Place(path)),
        "sparkmine Apriori": partial(baskets.mine, sm.Apriori(min_support=support), Place(path)),
    }
    if mllib_partitions:
        contenders["MLlib"] = partial(baskets.mllib_mine, support, mllib_partitions, path)
    contenders["pyfim"] = partial(baskets.pyfim_mine, support, "fpgrowth", path)
    return Race(f"Itemsets of {name}, support {support}", contenders, exact=True)
