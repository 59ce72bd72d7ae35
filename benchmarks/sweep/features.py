"""Each feature, with its call through each interface that has it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.ml import classification, clustering, fpm
from pyspark.ml.feature import StandardScaler

import sparkmine as sm
from benchmarks.runner import spark
from benchmarks.sweep import calls, inputs
from benchmarks.sweep.calls import Call, assembled, consume, doing, job, mining, rdd_of, transforming, using
from benchmarks.sweep.inputs import BASKETS, POINTS, TABLE, Input
from sparkmine import ml

FRAME, RDD, ML, JOB, MLLIB = "DataFrame", "RDD", "`sparkmine.ml`", "job", "MLlib"
SUPPORT, CONFIDENCE, DEPTH, K, KS = 0.002, 0.6, 9, 30, range(2, 7)


@dataclass(frozen=True)
class Feature:
    name: str
    input: Input
    calls: dict[str, Call]


def _both(work: Callable[[Any], Any]) -> dict[str, Call]:
    return {FRAME: doing(work), RDD: doing(work, rdd_of)}


def _drop_in(estimators: Sequence[Any], call: Callable[[Any], Call]) -> dict[str, Call]:
    return {name: call(estimator) for name, estimator in zip((ML, MLLIB), estimators, strict=True)}


def _shape(feature: Feature, name: str, source: Input) -> Feature:
    return Feature(f"{feature.name}, {name}", source, {each: feature.calls[each] for each in (FRAME, MLLIB)})


def _growth(support: float = SUPPORT) -> Feature:
    estimators = ml.FPGrowth(minSupport=support), fpm.FPGrowth(minSupport=support, numPartitions=16)
    drop_in = _drop_in(estimators, lambda estimator: doing(mining(estimator, "freqItemsets")))
    own = _both(mining(sm.FPGrowth(min_support=support)))
    return Feature("FP-growth", BASKETS, {**own, **drop_in, JOB: job(f"baskets --min-support {support}")})


def _basket_option(name: str, flags: str | None, table: str, source: Input = BASKETS, **options: Any) -> Feature:
    miner = sm.FPGrowth(**{"min_support": SUPPORT, **options})
    work = mining(miner, table)
    own = _both(work) if source is BASKETS else {FRAME: doing(work)}
    return Feature(
        name, source, own | ({JOB: job(f"baskets --min-support {miner.min_support} {flags}")} if flags else {})
    )


def _basket_features() -> list[Feature]:
    growth, miner = _growth(), sm.FPGrowth(min_support=SUPPORT, min_confidence=CONFIDENCE)
    parameters: Any = {"minSupport": SUPPORT, "minConfidence": CONFIDENCE}
    estimators = ml.FPGrowth(**parameters), fpm.FPGrowth(**parameters, numPartitions=16)
    apriori = {JOB: job(f"baskets --min-support {SUPPORT} --algorithm apriori"), MLLIB: growth.calls[MLLIB]}
    rules = {
        ML: doing(mining(estimators[0], "associationRules")),
        MLLIB: doing(partial(calls.mllib_rules, estimators[1])),
    }
    fit, fits = calls.on_few_baskets(miner), tuple(map(calls.on_few_baskets, estimators))
    recommending = {
        FRAME: using(fit, transforming),
        RDD: using(fit, transforming, rdd_of),
        **_drop_in(fits, lambda each: using(each, transforming)),
        JOB: calls.predict_job(fit),
    }
    return [
        growth,
        Feature("Apriori", BASKETS, _both(mining(sm.Apriori(min_support=SUPPORT))) | apriori),
        _basket_option("Closed itemsets", "--kind closed", "itemsets", kind="closed"),
        _basket_option("Maximal itemsets", "--kind maximal", "itemsets", kind="maximal"),
        _basket_option("Top 5,000 itemsets", None, "itemsets", min_support=None, top_k=5000),
        Feature("Rules", BASKETS, _both(mining(miner, "rules")) | rules),
        _basket_option("Rules, all measures", "--measures all", "rules", measures="all"),
        _basket_option(
            "Rules, pruned", "--prune-redundant --max-p-value 0.01", "rules", prune_redundant=True, max_p_value=0.01
        ),
        _basket_option("Hierarchy", None, "rules", min_support=0.005, max_length=3, hierarchy=inputs.hierarchy()),
        Feature("Recommending", BASKETS, recommending),
        *_keeping("baskets", BASKETS, fit, fits),
        _basket_option("20 segments", "--by store", "itemsets", inputs.STORES, by="store", min_support=0.01),
        _shape(_growth(0.01), "150 items a basket", inputs.LONG_BASKETS),
        _shape(growth, "2 million distinct items", inputs.MANY_ITEMS),
        _shape(growth, "one item in every basket", inputs.ONE_IN_ALL),
        _shape(growth, "names of 192 letters", inputs.LONG_NAMES),
        *_partitionings(growth),
    ]


def _tree_features() -> list[Feature]:
    miner, of_tuples = sm.DecisionTree(max_depth=DEPTH), sm.DecisionTree(max_depth=DEPTH, label="c17")
    parameters: Any = {"maxDepth": DEPTH, "maxBins": miner.max_bins}
    estimators = ml.DecisionTreeClassifier(**parameters), classification.DecisionTreeClassifier(**parameters)
    fit, fit_tuples, *fits = (calls.once(each.fit) for each in (miner, of_tuples, *estimators))

    def used(use: calls.Use, drop_in_use: calls.Use) -> dict[str, Call]:
        own = {FRAME: using(fit, use), RDD: using(fit_tuples, use, rdd_of)}
        return own | _drop_in(fits, lambda each: using(each, drop_in_use, assembled))

    own = {FRAME: doing(miner.fit), RDD: doing(of_tuples.fit, rdd_of), JOB: job(f"tree --max-depth {DEPTH}")}
    tree = Feature("Tree", TABLE, own | _drop_in(estimators, lambda estimator: doing(estimator.fit, assembled)))
    return [
        tree,
        Feature("Tree scoring", TABLE, used(transforming, transforming) | {JOB: calls.predict_job(fit)}),
        Feature("Tree evaluation", TABLE, used(lambda model, rows, _: model.evaluate(rows), calls.mllib_accuracy)),
        *_keeping("tree", TABLE, fit, fits),
        _shape(tree, "500 columns", inputs.WIDE_TABLE),
        _shape(tree, "100 classes", inputs.MANY_CLASSES),
        *_partitionings(tree),
    ]


def _kmeans(k: int) -> Feature:
    drop_in = _drop_in((ml.KMeans(k=k), clustering.KMeans(k=k, seed=0)), lambda each: doing(each.fit, assembled))
    return Feature("k-means", POINTS, _both(sm.KMeans(k=k).fit) | drop_in | {JOB: job(f"kmeans --k {k}")})


def _kmeans_features() -> list[Feature]:
    kmeans, miner, estimators = _kmeans(K), sm.KMeans(k=K), (ml.KMeans(k=K), clustering.KMeans(k=K, seed=0))
    fit, *fits = (calls.once(each.fit) for each in (miner, *estimators))
    assigning = {
        FRAME: using(fit, transforming),
        RDD: using(fit, transforming, rdd_of),
        **_drop_in(fits, lambda each: using(each, transforming, assembled)),
        JOB: calls.predict_job(fit),
    }
    choosing = {
        JOB: job(f"kmeans --k {KS[0]}..{KS[-1]}"),
        MLLIB: doing(partial(calls.mllib_best_k, clustering.KMeans, KS), assembled),
    }

    def mllib_scaled(points: Any) -> None:
        scaled = StandardScaler(inputCol="features", outputCol="scaled", withMean=True).fit(points).transform(points)
        clustering.KMeans(k=K, seed=0, featuresCol="scaled").fit(scaled)

    scaling = {JOB: job(f"kmeans --k {K} --scale zscore --fill mean"), MLLIB: doing(mllib_scaled, assembled)}
    return [
        kmeans,
        Feature("k-means assignment", POINTS, assigning),
        Feature("Choosing k", POINTS, _both(sm.KMeans(k=KS).fit) | choosing),
        Feature("k-means, scaled and filled", POINTS, _both(replace(miner, scale="zscore", fill="mean").fit) | scaling),
        *_keeping("k-means", POINTS, fit, fits),
        _shape(kmeans, "500 columns", inputs.WIDE_POINTS),
        _shape(_kmeans(2000), "k = 2,000", inputs.MANY_CLUSTERS),
        *_partitionings(kmeans),
    ]


def _keeping(kind: str, source: Input, fit: calls.Fit, fits: Sequence[calls.Fit]) -> list[Feature]:
    drop_in = _drop_in(fits, lambda each: using(each, calls.saving, assembled))
    return [
        Feature(f"Save and load, {kind}", source, {FRAME: using(fit, calls.saving), **drop_in}),
        Feature(f"Report, {kind}", source, {FRAME: using(fit, lambda model, _, file: model.report(file))}),
    ]


def _partitionings(feature: Feature) -> list[Feature]:
    return [
        _shape(feature, name, inputs.in_files(feature.input, files))
        for name, files in (("one file", 1), ("2,000 files", 2000))
    ]


def _preparing_features() -> list[Feature]:
    def prepared(name: str, source: Input, step: Callable[[Any], Any], origin: Any = inputs.read) -> Feature:
        return Feature(name, source, {FRAME: doing(lambda data: consume(step(data)), origin)})

    from_csv = job(f"baskets --basket receipt --item product --min-support {SUPPORT}", calls.as_csv)
    return [
        prepared("`to_baskets`", inputs.SALES, partial(sm.to_baskets, basket="receipt", item="product")),
        prepared("`resample`", TABLE, lambda rows: sm.resample(rows, "label", 0.2).frame),
        prepared("`add_trends`", TABLE, lambda rows: sm.add_trends(rows, {"x": rows.columns[:6]})),
        prepared("Reading CSV", inputs.SALES, lambda path: sm.read_table(spark(), path), calls.as_csv),
        Feature("From CSV sales to rules", inputs.SALES, {JOB: from_csv}),
        Feature("`describe`, a table", TABLE, {FRAME: doing(sm.describe), JOB: job("describe")}),
        Feature("`describe`, baskets", BASKETS, {FRAME: doing(sm.describe), JOB: job("describe")}),
    ]


def all_features() -> list[Feature]:
    """MLlib's estimators need a running session, so only a runner's process can call this."""
    spark()
    return [*_basket_features(), *_tree_features(), *_kmeans_features(), *_preparing_features()]
