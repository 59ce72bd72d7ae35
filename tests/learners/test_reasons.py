from functools import cache

import numpy as np
import pytest

import sparkmine as sm
from sparkmine.table.bins import encode_values
from sparkmine.table.rows import convert
from tests.learners.trees.cases import NAMES, frame_of, random_rows
from tests.naive.shapley import expected, shapley_values


def branches(parent, feature, threshold, is_default, listed, row):
    """Give each node's children, and the one that the row takes."""
    children, taken = [[] for _ in parent], {}
    for node, above in enumerate(parent):
        if above >= 0:
            children[above].append(node)
    for node, own in enumerate(children):
        if own:
            value, [taken[node]] = row[feature[node]], [child for child in own if is_default[child]]
            if np.isnan(threshold[node]):
                taken[node] = next((child for child in own if (child, value) in listed), taken[node])
            elif not np.isnan(value):
                taken[node] = own[int(value > threshold[node])]
    return children, taken


def brute_force(model, values, output):
    own = model.predictor
    if isinstance(model, sm.TreeModel):
        nodes, thresholds, cover, sources, row = own.nodes, own.thresholds, own.rows, np.arange(len(values)), values
        roots = {0: own.outputs[:, output]}
    else:
        nodes, thresholds, cover, sources, row = (
            own,
            own.threshold,
            own.exact_cover,
            own.sources,
            own.columns(values[None])[0],
        )
        sign, output = (2 * output - 1, 0) if own.link == "logistic" else (1, output)
        columns = ((root, output - first) for root, first in zip(own.roots, own.outputs, strict=True))
        roots = {root: sign * own.values[:, n] for root, n in columns if 0 <= n < own.values.shape[1]}
    listed = set(map(tuple, nodes.listed.tolist()))
    children, taken = branches(nodes.parent, nodes.feature, thresholds, nodes.is_default, listed, row)

    @cache
    def worth(known):
        return sum(
            expected((children, sources[nodes.feature], cover, v, taken), known, root) for root, v in roots.items()
        )

    return shapley_values(lambda known: worth(frozenset(known)), len(values))


@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        (sm.DecisionTree(criterion="entropy", pruning="none", max_depth=6), "ab"),
        (sm.RandomForest(trees=4), "abc"),
        (sm.GradientBoosting(trees=6, positive="a"), "ab"),
        (sm.GradientBoosting(trees=4), "abc"),
        (sm.GradientBoosting(trees=6, label="x"), "ab"),
    ],
    ids=["tree", "forest", "boosting", "many classes", "amount"],
)
def test_contributions_are_shapley_values_and_sum_to_the_score(spark, learner, classes):
    frame = frame_of(spark, random_rows(1, 500, classes))
    # Many categories, which boosting turns into two columns of one feature.
    frame = frame.selectExpr(*NAMES[:3], "concat(shape, n, colour) as shape", "label")
    model, rows = learner.fit(frame), frame.limit(12)
    names = [feature.name for feature in model.inputs]
    batch = rows.select(names).toArrow().combine_chunks().to_batches()[0]
    values = encode_values(convert(batch, model.inputs), model.inputs)
    for own, row in zip(values, model.transform(rows, reasons=9).collect(), strict=True):
        explained = model.positive or row.prediction
        output = 0 if model.task == "regression" else classes.index(explained)
        found = {reason.column: reason.contribution for reason in row.reasons}
        assert [found[name] for name in names] == pytest.approx(brute_force(model, own, output), abs=1e-9)
        assert list(map(abs, found.values())) == sorted(map(abs, found.values()), reverse=True)
        assert {r.value for r in row.reasons if r.column == "shape"} <= {row["shape"]}
        score = sum(found.values()) + (model.base_score[explained] if len(classes) > 2 else model.base_score)
        if model.task == "regression":
            assert score == pytest.approx(row.prediction)
        elif getattr(model.predictor, "link", "") != "softmax":
            is_odds = isinstance(learner, sm.GradientBoosting)
            assert (1 / (1 + np.exp(-score)) if is_odds else score) == pytest.approx(row.probabilities[explained])


def test_reasons_come_through_pandas_an_rdd_and_the_job(spark, job, tmp_path):
    frame = spark.range(600).selectExpr("id % 10 as x", "chr(97 + id % 3) as kind", "id % 10 > 6 as label")
    model = sm.GradientBoosting(trees=5).fit(frame)
    assert [reason["value"] for reason in model.transform(frame.rdd, reasons=1).first().reasons] == ["0"]
    assert model.transform(frame.toArrow().to_pandas(), reasons=1).reasons[8][0]["value"] == "8"
    model.save(tmp_path / "model")
    (tmp_path / "new.csv").write_text("x,kind\n1,a\n9,b\n")
    flags = "--input", tmp_path / "new.csv", "--reasons", 1, "--csv", "--output", tmp_path / "out"
    assert job("predict", "--model", tmp_path / "model", *flags)[0] == 0
    lines = (tmp_path / "out" / "predictions.csv").read_text().splitlines()
    assert [line.rpartition(",")[2][:8] for line in lines[1:]] == ["x = 9 (+", "x = 1 (-"]
