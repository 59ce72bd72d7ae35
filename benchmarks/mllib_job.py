"""What an MLlib user would submit in place of each job: read a CSV file, fit, judge, save, and show the top."""

import sys
from typing import Any

from pyspark.ml import Pipeline, classification, clustering, evaluation, feature, fpm
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def baskets(sales: DataFrame, output: str) -> None:
    grouped = sales.groupBy("receipt").agg(F.collect_set("product").alias("items")).persist()
    model = fpm.FPGrowth(minSupport=0.01, minConfidence=0.1).fit(grouped)
    model.save(f"{output}/model")
    rules = model.associationRules.persist()
    rules.write.parquet(f"{output}/rules")
    rules.orderBy(F.desc("lift")).show(12)


def tree(customers: DataFrame, output: str) -> None:
    types = {name: kind for name, kind in customers.dtypes[1:] if kind != "date"}
    texts = [name for name, kind in types.items() if kind == "string" and name != "churned"]
    inputs = [f"{name}_index" if name in texts else name for name in types if name != "churned"]
    stages: list[Any] = [
        feature.StringIndexer(inputCol="churned", outputCol="label"),
        feature.StringIndexer(inputCols=texts, outputCols=[f"{name}_index" for name in texts], handleInvalid="keep"),
        feature.VectorAssembler(inputCols=inputs, outputCol="features"),
        classification.DecisionTreeClassifier(),
    ]
    rows, pipeline = customers.fillna(0), Pipeline(stages=stages)
    model = pipeline.fit(rows)
    model.save(output)
    training, test = rows.randomSplit([0.75, 0.25], 0)
    judge = evaluation.BinaryClassificationEvaluator(rawPredictionCol="probability")
    print(judge.evaluate(pipeline.fit(training).transform(test)), model.stages[-1])


def kmeans(customers: DataFrame, output: str) -> None:
    stages: list[Any] = [
        feature.VectorAssembler(inputCols=["age", "monthly_spend", "data_gb"], outputCol="raw", handleInvalid="skip"),
        feature.StandardScaler(inputCol="raw", outputCol="features", withMean=True),
        clustering.KMeans(k=4, seed=0),
    ]
    model: Any = Pipeline(stages=stages).fit(customers)
    model.save(output)
    print(evaluation.ClusteringEvaluator().evaluate(model.transform(customers)), model.stages[-1].clusterCenters())


if __name__ == "__main__":
    command, path, folder = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    {"baskets": baskets, "tree": tree, "kmeans": kmeans}[command](
        spark.read.csv(path, header=True, inferSchema=True), folder
    )
