"""Each test body runs on MLlib's class and on ours."""

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel, classification, clustering, fpm, regression
from pyspark.ml.evaluation import BinaryClassificationEvaluator, ClusteringEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.feature import HashingTF, StringIndexer, VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from sklearn.metrics import pairwise_distances

import sparkmine as sm
from sparkmine import ml


def on_both(theirs, ours):
    return pytest.mark.parametrize("estimator", [theirs, ours], ids=["mllib", "sparkmine"])


def reloaded(model, tmp_path):
    model.write().overwrite().save(str(tmp_path / "model"))
    return PipelineModel.load(str(tmp_path / "model"))


TREES = [f"{stem}{task}" for stem in ("DecisionTree", "RandomForest", "GBT") for task in ("Classifier", "Regressor")]


def mllibs(name):
    return next(getattr(each, name) for each in (classification, clustering, fpm, regression) if hasattr(each, name))


@pytest.mark.parametrize("name", ["FPGrowth", "KMeans", *TREES])
def test_parameters_and_defaults_are_mllibs(spark, name):
    theirs, ours = mllibs(name), getattr(ml, name)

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


@pytest.mark.parametrize("estimator", [ml.KMeans(initMode="random"), ml.RandomForestClassifier(bootstrap=False)])
def test_a_parameter_that_cannot_be_honoured_raises(spark, estimator):
    with pytest.raises(sm.OptionError, match="cannot honour"):
        estimator.fit(spark.createDataFrame([(Vectors.dense(1), 0.0)], ["features", "label"]))


def test_a_saved_model_is_not_overwritten_unasked(spark, tmp_path):
    model = ml.FPGrowth(minSupport=0.5).fit(spark.createDataFrame([(["tea"],)], "items array<string>"))
    model.save(str(tmp_path / "model"))
    with pytest.raises(sm.InputError, match="already holds a model"):
        model.save(str(tmp_path / "model"))
    assert type(model).load(str(tmp_path / "model")).getMinSupport() == 0.5


@pytest.mark.parametrize("name", ["KMeans", *TREES])
def test_the_added_columns_have_mllibs_types_and_metadata(spark, tmp_path, name):
    rows = spark.range(400).selectExpr("id % 7 as x", "id % 5 as y", "double(id % 7 > 3) as label")
    rows = VectorAssembler(inputCols=["x", "y"], outputCol="features").transform(rows)
    params = {"k": 2} if name == "KMeans" else {"maxIter": 3} if "GBT" in name else {}
    theirs, ours = (each(**params).fit(rows) for each in (mllibs(name), getattr(ml, name)))
    ours.save(str(tmp_path / "model"))
    scored = type(ours).load(str(tmp_path / "model")).transform(rows)
    described = [[(f.name, f.dataType, f.metadata) for f in each.schema] for each in (scored, theirs.transform(rows))]
    assert described[0] == described[1]
    assert name == "KMeans" or scored.where("abs(prediction - label) > 0.4").isEmpty()


@pytest.fixture(scope="module")
def messages(spark):
    """Each has six of 3,000 words, and up to three that tell its topic. The topic is the label."""
    topics = "transform(sequence(0, 2), n -> concat('topic', id % 3, '-', pmod(hash(id, n), 4)))"
    words = f"concat(transform(sequence(1, 6), n -> string(pmod(hash(n, id), 3000))), slice({topics}, 1, id % 4 + 1))"
    rows = spark.range(0, 1500, 1, 3).selectExpr(f"{words} as words", "double(id % 3) as label", "1 + id % 2 as w")
    return HashingTF(inputCol="words", outputCol="features", numFeatures=16_384).transform(rows)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_a_tree_on_hashed_words_predicts_as_mllibs(spark, messages, tmp_path, name):
    theirs, ours = (each(maxDepth=4, weightCol="w").fit(messages) for each in (mllibs(name), getattr(ml, name)))
    ours.save(str(tmp_path / "model"))
    found, expected = (
        [row.prediction for row in model.transform(messages).collect()]
        for model in (type(ours).load(str(tmp_path / "model")), theirs)
    )
    assert found == pytest.approx(expected)
    assert ours.predict(messages.first().features) == found[0]


def test_sparse_vectors_with_codes_gaps_and_negative_values_give_the_tree_of_dense_ones(spark):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.integers(12, size=900), rng.choice([0, 0, -2, -1, 3, np.nan], (900, 3))])
    labels = (values[:, 0] % 3 == 1) + (values[:, 1] < 0) + 1.0 * np.isnan(values[:, 2]) * (values[:, 3] > 0)
    codes = {"attrs": {"nominal": [{"idx": 0, "num_vals": 12}]}}

    def probabilities(width):
        rows = [
            (Vectors.sparse(width, dict(enumerate(row))), float(label))
            for row, label in zip(values, labels, strict=True)
        ]
        frame = spark.createDataFrame(rows, ["features", "label"]).withMetadata("features", {"ml_attr": codes})
        return [row.probability for row in ml.DecisionTreeClassifier(maxDepth=4).fit(frame).transform(frame).collect()]

    assert probabilities(20_000) == probabilities(4)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_kmeans_on_hashed_words_costs_no_more_than_mllibs(spark, messages, tmp_path, distance):
    theirs, ours = (
        each(k=3, seed=1, distanceMeasure=distance).fit(messages) for each in (clustering.KMeans, ml.KMeans)
    )
    assert ours.summary.trainingCost <= 1.01 * theirs.summary.trainingCost
    ours.save(str(tmp_path / "model"))
    scored = ml.KMeansModel.load(str(tmp_path / "model")).transform(messages).collect()
    points, centers = np.array([row.features.toArray() for row in scored]), np.array(ours.clusterCenters())
    distances = pairwise_distances(points, centers, distance) ** (2 if distance == "euclidean" else 1)
    assert [row.prediction for row in scored] == distances.argmin(axis=1).tolist()
    assert ours.summary.trainingCost == pytest.approx(distances.min(axis=1).sum())


def test_a_forest_on_two_rows_errs_as_often_as_a_tree_draws_only_the_other_row(spark):
    rows = spark.createDataFrame([(1.0, Vectors.dense(1.0)), (0.0, Vectors.dense(0.0))], ["label", "features"])
    model, left_out = ml.RandomForestRegressor(numTrees=400, seed=42).fit(rows), np.exp(-1)
    wrong = left_out * (1 - left_out)
    assert [model.predict(Vectors.dense(x)) for x in (0, 1)] == pytest.approx([wrong, 1 - wrong], abs=0.07)
