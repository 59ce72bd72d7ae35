"""What an MLlib user would submit in place of the baskets job: read sales, mine, save, and show the top rules."""

import sys

from pyspark.ml.fpm import FPGrowth
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

if __name__ == "__main__":
    path, output = sys.argv[1:]
    sales = SparkSession.builder.getOrCreate().read.csv(path, header=True)
    baskets = sales.groupBy("receipt").agg(F.collect_set("product").alias("items")).persist()
    model = FPGrowth(minSupport=0.01, minConfidence=0.1).fit(baskets)
    model.save(f"{output}/model")
    rules = model.associationRules.persist()
    rules.write.parquet(f"{output}/rules")
    rules.orderBy(F.desc("lift")).show(12)
