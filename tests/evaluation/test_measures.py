import numpy as np
import pytest
from sklearn import metrics

import sparkmine as sm
from tests.learners.trees.cases import frame_of, random_rows


@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_measures_equal_scikit_learns(spark, classes):
    rows = random_rows(2, 900, classes)
    model, test = (
        sm.DecisionTree(max_depth=4, pruning="none").fit(frame_of(spark, rows[:600])),
        frame_of(spark, rows[600:]),
    )
    found, scored = model.evaluate(test, beta=2), model.transform(test).collect()
    truth, predicted = [row.label for row in scored], [row.prediction for row in scored]
    scores = np.array([[row.probabilities[name] for name in classes] for row in scored])
    average = (
        {"average": "macro", "zero_division": 0}
        if model.positive is None
        else {"average": "binary", "pos_label": model.positive}
    )
    assert found.confusion == metrics.confusion_matrix(truth, predicted).tolist()
    assert found.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert (found.precision, found.recall, found.f_beta) == pytest.approx(
        metrics.precision_recall_fscore_support(truth, predicted, beta=2, **average)[:3]
    )
    assert found.auc == pytest.approx(
        metrics.roc_auc_score(truth, scores[:, 1] if len(classes) == 2 else scores, multi_class="ovr")
    )
    if model.positive:
        assert found.specificity == pytest.approx(
            metrics.recall_score(truth, predicted, pos_label=classes.replace(model.positive, ""))
        )


def test_gains_and_lift_of_a_perfect_tree(spark):
    frame = spark.range(1000).selectExpr("id % 4 as x", "id % 4 = 0 as label")
    deciles = sm.DecisionTree().fit(frame).evaluate(frame).deciles
    assert [each["gain"] for each in deciles] == pytest.approx([0.4, 0.8, *[1] * 8])
    assert [each["lift"] for each in deciles] == pytest.approx([4, 4, 2, *[0] * 7])


def test_validation_counts_weights_and_judges_on_the_true_class_shares(spark):
    frame = spark.range(4000).selectExpr("id % 10 as x", "id % 10 = 0 as label", "if(id % 10 = 0, 0.5, 2) as w")
    found = sm.DecisionTree(weight="w", resample=0.5, pruning="reduced_error").validate(frame, "kfold", folds=2)
    assert found.confusion == [[7200, 0], [0, 200]]


def test_a_holdout_is_stratified_and_tells_equal_rows_apart(spark):
    frame = spark.range(1000).selectExpr("id % 10 = 0 as label", "id % 20 = 0 as x")
    found = sm.DecisionTree().validate(frame, test_share=0.2)
    assert np.sum(found.confusion, axis=1).tolist() == [180, 20]


@pytest.mark.parametrize(
    ("method", "rows", "accuracy"),
    [("holdout", 100, 0.5), ("kfold", 400, 0.5), ("bootstrap", 400, 0.632 * 0.5 + 0.368)],
)
def test_a_tree_that_learns_noise_by_heart_is_found_out(spark, method, rows, accuracy):
    frame = spark.range(400).selectExpr("hash(id) as x", "hash(id, 1) as y", "id % 2 as label")
    miner = sm.DecisionTree(pruning="none")
    found = miner.validate(frame, method, folds=2)
    assert found.rows == pytest.approx(rows, rel=0.1 if method == "bootstrap" else 0)
    assert found.accuracy == pytest.approx(accuracy, abs=0.11)
    assert miner.validate(frame.repartition(7), method, folds=2) == found
