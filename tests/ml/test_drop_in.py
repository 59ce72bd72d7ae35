"""Each test body runs on MLlib's class and on ours."""

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel, classification, clustering, fpm
from pyspark.ml.evaluation import BinaryClassificationEvaluator, ClusteringEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder

import sparkmine as sm
from sparkmine import ml


def on_both(theirs, ours):
    return pytest.mark.parametrize("estimator", [theirs, ours], ids=["mllib", "sparkmine"])


def reloaded(model, tmp_path):
    model.write().overwrite().save(str(tmp_path / "model"))
    return PipelineModel.load(str(tmp_path / "model"))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (fpm.FPGrowth, ml.FPGrowth),
        (clustering.KMeans, ml.KMeans),
        (classification.DecisionTreeClassifier, ml.DecisionTreeClassifier),
    ],
)
def test_parameters_and_defaults_are_mllibs(spark, theirs, ours):
    def defaults(estimator):
        return {p.name: estimator.getOrDefault(p) if estimator.hasDefault(p) else None for p in estimator.params}

    assert defaults(ours()) == defaults(theirs())


@on_both(fpm.FPGrowth, ml.FPGrowth)
def test_fpgrowth(spark, tmp_path, estimator):
    baskets = spark.createDataFrame([(0, [1, 2, 5]), (1, [1, 2, 3, 5]), (2, [1, 2])], ["id", "cart"])
    pipeline = Pipeline(stages=[estimator(itemsCol="cart", minSupport=0.5).setMinConfidence(0.6)])
    model = reloaded(pipeline.fit(baskets), tmp_path).stages[0]
    assert model.freqItemsets.columns == ["items", "freq"]
    assert sorted((sorted(row.items), row.freq) for row in model.freqItemsets.collect()) == [
        ([1], 3), ([1, 2], 3), ([1, 2, 5], 2), ([1, 5], 2), ([2], 3), ([2, 5], 2), ([5], 2),
    ]  # fmt: skip
    assert model.associationRules.columns == ["antecedent", "consequent", "confidence", "lift", "support"]
    assert model.associationRules.count() == 9
    new = spark.createDataFrame([([1],), ([9],), (None,)], "cart array<long>")
    assert [sorted(row.prediction) for row in model.transform(new).collect()] == [[2, 5], [], []]
    assert [
        sorted(row.next) for row in model.setMinConfidence(0.9).setPredictionCol("next").transform(new).collect()
    ] == [[2], [], []]


@on_both(clustering.KMeans, ml.KMeans)
def test_kmeans(spark, tmp_path, estimator):
    points = spark.createDataFrame(
        [(0.0, 0.0, 1.0), (1.0, 1.0, 3.0), (9.0, 8.0, 2.0), (8.0, 9.0, 2.0), (8.5, 8.5, 1.0)], ["x", "y", "w"]
    )
    fitted = Pipeline(
        stages=[VectorAssembler(inputCols=["x", "y"], outputCol="features"), estimator(k=2, seed=1, weightCol="w")]
    ).fit(points)
    summary = fitted.stages[1].summary
    assert (summary.k, sorted(summary.clusterSizes), summary.trainingCost) == (2, [2, 3], pytest.approx(3.5))
    loaded = reloaded(fitted, tmp_path)
    model, scored = loaded.stages[1], loaded.transform(points)
    assert sorted(center.tolist() for center in model.clusterCenters()) == pytest.approx(
        np.array([[0.75, 0.75], [8.5, 8.5]])
    )
    assert scored.dtypes[-2:] == [("features", "vector"), ("prediction", "int")]
    assert model.predict(Vectors.dense(7, 7)) == scored.collect()[2].prediction
    assert not model.hasSummary
    assert ClusteringEvaluator().evaluate(scored) == pytest.approx(0.988, abs=0.003)


@on_both(classification.DecisionTreeClassifier, ml.DecisionTreeClassifier)
def test_tree(spark, tmp_path, estimator):
    rows = spark.range(240).selectExpr(
        "id % 8 as x", "chr(97 + id % 3) as kind", "double(id % 8 > 2 and id % 3 != 1) as label"
    )
    prepare = [
        StringIndexer(inputCol="kind", outputCol="index"),
        VectorAssembler(inputCols=["x", "index"], outputCol="features"),
    ]
    tree, accuracy = estimator(), MulticlassClassificationEvaluator(metricName="accuracy")
    grid = ParamGridBuilder().addGrid(tree.maxDepth, [1, 2]).build()
    search = CrossValidator(
        estimator=Pipeline(stages=[*prepare, tree]), estimatorParamMaps=grid, evaluator=accuracy, numFolds=2, seed=1
    ).fit(rows)
    assert search.avgMetrics[0] < search.avgMetrics[1] == 1
    loaded = reloaded(search.bestModel, tmp_path)
    model, scored = loaded.stages[-1], loaded.transform(rows)
    assert (model.depth, model.numNodes, model.numClasses, model.numFeatures, model.getMaxDepth()) == (2, 5, 2, 2, 2)
    assert model.featureImportances.toArray() == pytest.approx([3 / 7, 4 / 7])
    assert scored.dtypes[-3:] == [("rawPrediction", "vector"), ("probability", "vector"), ("prediction", "double")]
    assert BinaryClassificationEvaluator(rawPredictionCol="probability").evaluate(scored) == 1
    point = Vectors.dense(5, 0)
    assert (model.predict(point), model.predictRaw(point), model.predictProbability(point)) == (
        1,
        Vectors.dense(0, 100),
        Vectors.dense(0, 1),
    )


@pytest.mark.parametrize("estimator", [ml.KMeans(k=3), ml.DecisionTreeClassifier()], ids=["kmeans", "tree"])
def test_sparse_vectors_give_what_dense_ones_give(spark, estimator):
    values = [([n % 11, n % 3 == 0, n % 7 / 2], float(n % 11 + n % 7 > 8)) for n in range(300)]
    dense, sparse = (
        spark.createDataFrame([(make(point), label) for point, label in values], ["features", "label"])
        for make in (Vectors.dense, lambda point: Vectors.sparse(3, dict(enumerate(point))))
    )
    one, other = (estimator.fit(a).transform(b).collect() for a, b in ((dense, sparse), (sparse, dense)))
    assert [row[1:] for row in one] == [row[1:] for row in other]
    assert len({row.prediction for row in one}) > 1


@pytest.mark.parametrize("estimator", [ml.KMeans(initMode="random"), ml.DecisionTreeClassifier(leafCol="leaf")])
def test_a_parameter_that_cannot_be_honoured_raises(spark, estimator):
    with pytest.raises(sm.OptionError, match="cannot honour"):
        estimator.fit(spark.createDataFrame([(Vectors.dense(1), 0.0)], ["features", "label"]))


def test_a_saved_model_is_not_overwritten_unasked(spark, tmp_path):
    model = ml.FPGrowth(minSupport=0.5).fit(spark.createDataFrame([(["tea"],)], "items array<string>"))
    model.save(str(tmp_path / "model"))
    with pytest.raises(sm.InputError, match="already holds a model"):
        model.save(str(tmp_path / "model"))
    assert type(model).load(str(tmp_path / "model")).getMinSupport() == 0.5
