"""Who races on which input. Every input is small enough for every contender to finish."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyspark.ml import fpm

import sparkmine as sm
import sparkmine.ml
from benchmarks import baskets, inputs, tables
from benchmarks.timing import Contender, start_spark


@dataclass(frozen=True)
class Race:
    work: str
    contenders: dict[str, Contender]
    """The first is the one that the others' times are divided by."""
    exact: bool = False
    """Whether all must give the same answer."""
    prepare: Callable[[], object] | None = start_spark
    """What must be there before the clock starts."""


@dataclass(frozen=True)
class Cases:
    """Each public method gives the race of one case."""

    public_data: Path
    scale: float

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

    def tree(self) -> Race:
        rows = self._scaled(2_000_000)
        paths = inputs.labelled(rows, 0), inputs.labelled(self._scaled(200_000), 1)
        contenders: dict[str, Contender] = {
            "sparkmine": partial(tables.tree, tables.fit_tree, *paths),
            "sparkmine, read through the JVM": partial(tables.tree, tables.fit_tree_through_jvm, *paths),
            "MLlib": partial(tables.tree, tables.fit_mllib_tree, *paths),
            "LightGBM, one tree": partial(tables.lightgbm_tree, *paths),
        }
        return Race(f"A tree of depth {tables.DEPTH}, {rows:,} rows of 20", contenders)

    def scoring(self) -> Race:
        rows = self._scaled(1_000_000)
        fitted_on, path = inputs.labelled(self._scaled(200_000), 1), inputs.labelled(rows, 0)
        fits = {"sparkmine": tables.fit_tree, "`sparkmine.ml`": tables.fit_drop_in_tree, "MLlib": tables.fit_mllib_tree}
        return Race(
            f"Scoring {rows:,} rows with a tree, to Parquet",
            {name: partial(tables.score, fit, fitted_on, path) for name, fit in fits.items()},
            prepare=partial(tables.fit_trees, fitted_on),
        )

    def kmeans(self) -> Race:
        rows = self._scaled(500_000)
        fits = {
            "sparkmine": tables.kmeans,
            "MLlib": tables.mllib_kmeans,
            "scikit-learn": tables.sklearn_kmeans,
            "faiss": tables.faiss_kmeans,
        }
        path = inputs.blobs(rows, 32, 100, 1.2)
        return Race(
            f"k-means, {rows:,} rows of 32, k = 100", {name: partial(fit, 100, path) for name, fit in fits.items()}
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

    def _scaled(self, rows: int) -> int:
        return round(rows * self.scale)

    def _fimi(self, name: str) -> str:
        return inputs.fimi(self.public_data / "baskets" / f"{name}.dat")


def _itemsets(name: str, path: str, support: float, mllib_partitions: int | None) -> Race:
    contenders: dict[str, Contender] = {
        "sparkmine FP-growth": partial(baskets.mine, sm.FPGrowth(min_support=support), path),
        "sparkmine Apriori": partial(baskets.mine, sm.Apriori(min_support=support), path),
    }
    if mllib_partitions:
        contenders["MLlib"] = partial(baskets.mllib_mine, support, mllib_partitions, path)
    contenders["pyfim"] = partial(baskets.pyfim_mine, support, "fpgrowth", path)
    return Race(f"Itemsets of {name}, support {support}", contenders, exact=True)
