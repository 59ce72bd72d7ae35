import json

import pandas as pd
import pytest

import sparkmine as sm
from sparkmine.cli import job as job_module

BASKETS = [["crème", "NA"], ["crème", "NA", "007"], ["007"]]
EXPECTED = {("007",): 2, ("NA",): 2, ("crème",): 2, ("NA", "crème"): 2}


def itemsets_in(spark, folder):
    return {tuple(row.items): row["count"] for row in spark.read.parquet(str(folder / "itemsets")).collect()}


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("crème, NA\n crème ,NA,007\n007\n", []),
        ("crème NA\r\ncrème NA 007\r\n\r\n007", []),
        (
            "Shop;No;What\na;1;crème\na;1;NA \nb;1;crème\nb;1;NA\nb;1;007\nb;2;007\n;2;NA\n",
            ["--basket", "shop", "no", "--item", "what"],
        ),
        ("id,crème,NA,007x\n1,1,1,0\n2,1,1,1\n3,0,,1\n", []),
        (
            "when,crème,NA,007x,note\nmon,yes,YES,no,a\ntue,y,TRUE,1,b\nwed,,no,x,c\n",
            ["--header", "--item-columns", "crème", "na", "007x"],
        ),
        ('order,Items\n1,"crème, NA"\n2,"crème,NA,007"\n3,007\n', []),
        ("order,cart\n1,\"['crème', 'NA']\"\n2,\"['crème', 'NA', '007']\"\n3,['007']\n", ["--items", "cart"]),
    ],
    ids=["commas", "spaces", "rows", "flags", "named flags", "cell", "list in a cell"],
)
def test_each_shape_of_baskets_gives_the_same_result(spark, job, tmp_path, text, flags):
    (tmp_path / "in.txt").write_bytes(text.encode())
    status, out, err = job(
        "baskets", "--input", tmp_path / "in.txt", "--output", tmp_path / "out", "--min-count", 2, *flags
    )
    assert status == 0, err
    found = {
        tuple(item.removesuffix("x") for item in items): count
        for items, count in itemsets_in(spark, tmp_path / "out").items()
    }
    assert found == EXPECTED
    assert "3 baskets: 4 itemsets, 2 rules" in out
    assert ("1 rows were skipped" in out) == ("--basket" in flags)


def test_flags_override_the_config_and_the_run_is_recorded(spark, job, tmp_path):
    spark.createDataFrame([(basket,) for basket in BASKETS], ["items"]).write.parquet(str(tmp_path / "in"))
    (tmp_path / "job.toml").write_text(
        f'input = "{tmp_path}/in"\nmin_support = 0.9\nmin_confidence = 0.5\nalgorithm = "apriori"'
    )
    assert (
        job("baskets", "--config", tmp_path / "job.toml", "--output", tmp_path / "out", "--min-count", 2, "--csv")[0]
        == 0
    )
    assert itemsets_in(spark, tmp_path / "out") == EXPECTED
    run = json.loads((tmp_path / "out" / "run.json").read_text())
    assert (run["options"]["min_confidence"], run["thresholds"]["min_count"], run["input"]["detected"]["format"]) == (
        0.5,
        2,
        "parquet",
    )
    assert run["metrics"] == {"chunks": 1, "candidates": 4, "false_candidates": 0}
    assert {"_SUCCESS", "report.html", "rules.csv", "rules"} <= {path.name for path in (tmp_path / "out").iterdir()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("baskets --min-support 0", "--min-support must be above 0"),
        ("baskets --min-support 5", "5% is 0.05"),
        ("baskets --max-length 2.7", "--max-length must be a whole number"),
        ("baskets --min-suport 0.1", "Did you mean '--min-support'"),
        ("baskets --basket receipt", "--basket and --item go together"),
        ("baskets --chunks 2", "--algorithm apriori"),
        ("baskets --config conf/tree.toml", "has no option 'label'"),
        ("baskets --config nowhere.toml", "Cannot read"),
        ("tree --criterion best", "one of gini, entropy"),
        ("kmeans --k 2-5", "a range such as 2..12"),
        ("predict", "--model is required"),
    ],
)
def test_a_mistake_in_the_options_is_caught_before_spark_starts(job, monkeypatch, arguments, message):
    monkeypatch.setattr(job_module, "start_spark", None)
    status, out, err = job(*arguments.split(), "--input", "in", "--output", "out/never")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


SALES = "baskets --input examples/sales.csv --basket receipt --item product"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("baskets --input examples/none.csv", "examples/none.csv"),
        ("baskets --input examples/sales.csv", "--basket"),
        ("baskets --input examples/sales.csv --basket reciept --item product", "Did you mean 'receipt'? (--basket)"),
        (f"{SALES} --where quantity>99", "no baskets"),
        (f"{SALES} --where quantiti>0", "--where is not a condition"),
        (f"{SALES} --where store>0", "--where"),
        (f"{SALES} --min-count 1 --max-itemsets 100", "--max-length"),
        (f"{SALES} --max-rules 5", "--min-confidence"),
        (f"{SALES} --min-rows 5000", "Nothing was published: --min-rows asks for 5,000"),
        (f"{SALES} --min-rules 99999", "Nothing was published: --min-rules"),
        ("tree --input examples/customers.csv --label churned --min-auc 0.99", "Nothing was published: --min-auc"),
        ("kmeans --input examples/customers.csv --features contract", "'contract' is string"),
        ("predict --input examples/current.csv --model examples", "not a sparkmine result"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(job, tmp_path, arguments, message):
    status, out, err = job(*arguments.split(), "--output", tmp_path / "out")
    assert (status, out, err.count("error: "), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert message in err.splitlines()[-1]


def test_an_existing_output_is_refused_skipped_or_replaced(job, tmp_path):
    arguments = "baskets", "--input", "examples/baskets.csv", "--output", tmp_path / "out"
    assert job(*arguments, "--skip-existing", "--min-count", 50)[0] == 0
    status, _, err = job(*arguments)
    assert (status, err.count("\n"), "already exists" in err) == (2, 1, True)
    assert job(*arguments, "--skip-existing")[1].startswith("Skipped")
    assert job(*arguments, "--overwrite", "--min-count", 60)[0] == 0
    status, _, err = job("baskets", "--input", tmp_path / "out" / "item*", "--output", tmp_path / "out", "--overwrite")
    assert (status, "input or model" in err) == (2, True)
    assert json.loads((tmp_path / "out" / "run.json").read_text())["thresholds"]["min_count"] == 60


def test_tables_of_the_catalog_in_and_out(spark, job, tmp_path):
    spark.sql("CREATE DATABASE shop")
    rows = [(day, basket) for day in (1, 2) for basket in BASKETS]
    spark.createDataFrame(rows, ["day", "items"]).write.partitionBy("day").option(
        "path", str(tmp_path / "t")
    ).saveAsTable("shop.carts")
    # A partition that is pruned is never opened.
    for file in (tmp_path / "t" / "day=2").glob("*.parquet"):
        file.write_text("not Parquet")
    arguments = "baskets", "--input", "table:shop.carts", "--where", "day = 1", "--output-table", "shop.mined"
    for folder, count, expected in (("a", 1, 7), ("b", 2, 4)):
        assert job(*arguments, "--output", tmp_path / folder, "--min-count", count)[0] == 0
        assert spark.table("shop.mined_itemsets").count() == expected
    assert sm.load(spark, tmp_path / "a").itemsets.count() == 7
    spark.range(1).write.saveAsTable("shop.own_rules")
    assert "not a sparkmine result" in job(*arguments[:-1], "shop.own", "--output", tmp_path / "c")[2]
    spark.sql("DROP DATABASE shop CASCADE")


def test_predict_reads_new_rows_as_training_did(spark, job, tmp_path):
    (tmp_path / "old.csv").write_text("id,plan,calls,left\n" + "a,007,1,no\nb,basic,1,yes\nc,007,9,yes\n" * 20)
    (tmp_path / "new.csv").write_text("Calls;ID;Plan\n;x;007\n")
    assert (
        job(
            "tree",
            "--input",
            tmp_path / "old.csv",
            "--label",
            "left",
            "--exclude",
            "id",
            "--output",
            tmp_path / "m",
            "--method",
            "none",
        )[0]
        == 0
    )
    status, _, err = job(
        "predict",
        "--model",
        tmp_path / "m",
        "--input",
        tmp_path / "new.csv",
        "--output",
        tmp_path / "p",
        "--keep",
        "id",
    )
    assert status == 0, err
    [row] = spark.read.parquet(str(tmp_path / "p" / "predictions")).collect()
    assert (row.ID, row.prediction, list(row.asDict())) == ("x", "no", ["ID", "prediction", "probabilities", "rule"])


def test_help_shows_the_flags(job, capsys):
    with pytest.raises(SystemExit):
        job("baskets", "--help")
    assert "--max-consequent-length N" in capsys.readouterr().out


def test_csv_gives_probabilities_and_centers_as_plain_columns(job, tmp_path):
    def run(command, *arguments):
        status, _, err = job(command, *arguments, "--csv", "--output", tmp_path / command)
        assert status == 0, err

    (tmp_path / "in.csv").write_text("age,visits,left\n" + "20,1,no\n21,2,no\n60,9,=yes\n" * 20)
    run("tree", "--input", tmp_path / "in.csv", "--label", "left", "--smoothing", 0)
    run("predict", "--input", tmp_path / "in.csv", "--model", tmp_path / "tree")
    run("kmeans", "--input", tmp_path / "in.csv", "--k", 2, "--scale", "none")
    run("describe", "--input", tmp_path / "in.csv")
    scores = pd.read_csv(tmp_path / "predict" / "predictions.csv")[["prediction", "probability_=yes", "probability_no"]]
    assert scores.to_numpy().tolist() == [["'=yes", 1, 0]] * 20 + [["no", 0, 1]] * 40
    assert pd.read_csv(tmp_path / "tree" / "rules.csv")["probability_no"].tolist() == [1, 0]
    centers = pd.read_csv(tmp_path / "kmeans" / "centers.csv")
    assert centers.to_dict("list") == {"cluster": [0, 1], "size": [40, 20], "age": [20.5, 60], "visits": [1.5, 9]}
    assert pd.read_csv(tmp_path / "describe" / "columns.csv")["distinct"].tolist() == [3, 3, 2]
