"""Each algorithm on generated data, with answers that can be compared across processes."""

import sparkmine as sm


def source(spark):
    columns = (
        "array(string(id % 7), string(10 + id % 5), string(20 + hash(id) % 4)) as items",
        "hash(id) % 100 as x",
        "id % 13 as y",
    )
    return spark.range(0, 20_000, 1, 4).selectExpr(*columns).selectExpr("*", "x * y > 150 as label")


def _rules(miner):
    def run(rows):
        with miner.fit(rows) as model:
            recommended = model.transform(rows.where("x = 0 and y = 0"), top=2).collect()
            return sorted(
                str(tuple(row))
                for frame in (model.itemsets.collect(), model.rules.collect(), recommended)
                for row in frame
            )

    return run


def _tree(rows):
    with sm.DecisionTree(features=["x", "y"], memory_mb=0.1).fit(rows) as model:
        return [*sorted(row.rule for row in model.rules.collect()), model.transform(rows).where("prediction").count()]


def _ensemble(learner):
    def run(rows):
        scored = learner.fit(rows).transform(rows.where("y = 5").distinct(), reasons=1).select("x", "probabilities")
        return sorted({f"{row.x} {row.probabilities['true']:.9f}" for row in scored.collect()})

    return run


def _kmeans(rows):
    with sm.KMeans(k=3, features=["x", "y"], scale="zscore").fit(rows) as model:
        centers = [[round(value, 6) for value in row.center] for row in model.centers.collect()]
        return [*centers, model.transform(rows).where("cluster = 0").count()]


ALGORITHMS = {
    "fpgrowth": _rules(sm.FPGrowth(min_count=80)),
    "apriori": _rules(sm.Apriori(min_count=80, chunks=2)),
    "tree": _tree,
    "kmeans": _kmeans,
    "forest": _ensemble(sm.RandomForest(features=["x", "y"], trees=6)),
    "boosting": _ensemble(sm.GradientBoosting(features=["x", "y"], trees=10)),
}
