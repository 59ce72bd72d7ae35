"""pyspark's own doctests and examples, with our classes in the place of MLlib's. docs/mllib.md lists what differs."""

import doctest
import runpy

import numpy as np
import pytest
from pyspark.ml import classification, clustering, fpm, regression
from pyspark.sql import SparkSession

from sparkmine import ml
from testbed.installing import SPARK_HOME

pytestmark = pytest.mark.slow

RAW, TREES = "model.predictRaw(test0.head().features)", "model.trees"
DIFFERING = {
    "FPGrowth": [],
    "KMeans": [],
    "DecisionTreeClassifier": [],
    "DecisionTreeRegressor": [],
    "RandomForestClassifier": [RAW, TREES],
    # Two trees draw from two rows. With this seed, MLlib's draws let one tree split, and ours let neither.
    "RandomForestRegressor": [
        "model.featureImportances",
        "model.predict(test0.head().features)",
        "result.prediction",
        TREES,
        "model.transform(test1).head().prediction",
    ],
    "GBTClassifier": [
        RAW,
        "model.predictProbability(test0.head().features)",
        TREES,
        "model.evaluateEachIteration(validation)",
    ],
    "GBTRegressor": [TREES, 'model.evaluateEachIteration(validation, "squared")'],
}
EXAMPLES = ["fpgrowth", "kmeans", "decision_tree_classification", "decision_tree_regression"]
EXAMPLES += [
    f"{stem}_{task}" for stem in ("random_forest", "gradient_boosted_tree") for task in ("classifier", "regressor")
]


@pytest.fixture
def originals(monkeypatch, spark):
    """Swap the classes in pyspark's modules, and give MLlib's."""
    found = {}
    for module in (classification, clustering, fpm, regression):
        for name in set(ml.__all__) & set(module.__all__):
            found[name] = getattr(module, name)
            monkeypatch.setattr(module, name, getattr(ml, name))
    monkeypatch.setattr(SparkSession, "stop", lambda session: None)
    return found


def with_data(source):
    return source.replace('"data/mllib', f'"{SPARK_HOME}/data/mllib')


@pytest.mark.parametrize("name", DIFFERING)
def test_the_doctest(spark, tmp_path, originals, name):
    failed = {}

    class Runner(doctest.DocTestRunner):
        def report_failure(self, out, test, example, got):
            failed[example.source.strip()] = got

        def report_unexpected_exception(self, out, test, example, error):
            self.report_failure(out, test, example, error[1])

    names = {"spark": spark, "temp_path": str(tmp_path), **{each: getattr(ml, each) for each in ml.__all__}}
    test = doctest.DocTestParser().get_doctest(with_data(originals[name].__doc__), names, name, None, 0)
    with np.printoptions(legacy="1.13"):
        assert Runner(optionflags=doctest.ELLIPSIS).run(test).attempted > 10
    assert list(failed) == DIFFERING[name], str(failed)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs_with_our_class(tmp_path, originals, name):
    source = (SPARK_HOME / "examples/src/main/python/ml" / f"{name}_example.py").read_text()
    (tmp_path / "example.py").write_text(with_data(source))
    names = runpy.run_path(str(tmp_path / "example.py"), run_name="__main__")
    assert any(hasattr(stage, "fitted") for stage in getattr(names["model"], "stages", [names["model"]]))
