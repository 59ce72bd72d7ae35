import json

import pytest

import sparkmine as sm
from sparkmine.storage import publishing
from sparkmine.storage.publishing import Destination, without_secrets
from sparkmine.storage.results import open_result


def publish(spark, path, rows, kind="baskets", **options):
    with Destination(spark, str(path), kind, **{"overwrite": False, **options}).draft() as draft:
        draft.write_table("numbers", spark.range(rows).coalesce(1))


def rows_in(spark, path):
    with open_result(spark, str(path)) as result:
        return result.table("numbers").count()


def test_an_existing_folder_is_replaced_only_on_request(spark, tmp_path):
    publish(spark, tmp_path / "out", 1)
    with pytest.raises(sm.InputError, match="already exists"):
        publish(spark, tmp_path / "out", 2)
    publish(spark, tmp_path / "out", 3, overwrite=True)
    assert rows_in(spark, tmp_path / "out") == 3
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_overwrite_spares_what_is_not_its_own(spark, tmp_path):
    out = tmp_path / "out"
    publish(spark, out, 1)
    (tmp_path / "link").symlink_to(out)
    with pytest.raises(sm.InputError, match="not a tree result"):
        publish(spark, out, 2, kind="tree", overwrite=True)
    with pytest.raises(sm.InputError, match="not a baskets result"):
        publish(spark, tmp_path, 2, overwrite=True)
    with pytest.raises(sm.InputError, match="input or model"):
        publish(spark, out, 2, overwrite=True, sources=[str(tmp_path / "link" / "numbers")])
    (out / "notes.txt").write_text("mine")
    with pytest.raises(sm.InputError, match=r"also holds notes\.txt"):
        publish(spark, out, 2, overwrite=True)
    assert rows_in(spark, out) == 1


def test_a_failed_write_leaves_the_old_result(spark, tmp_path):
    publish(spark, tmp_path / "out", 1)
    destination = Destination(spark, str(tmp_path / "out"), "baskets", overwrite=True)
    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"), destination.draft() as draft:
        draft.write_table("numbers", spark.range(2).selectExpr("1 / id"))
    assert rows_in(spark, tmp_path / "out") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_result_that_was_moved_out_is_restored_by_the_next_run(spark, tmp_path, monkeypatch):
    publish(spark, tmp_path / "out", 1)
    rename = publishing._rename

    def die_after(source, target):
        rename(source, target)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(publishing, "_rename", die_after)
        with pytest.raises(KeyboardInterrupt):
            publish(spark, tmp_path / "out", 2, overwrite=True)
    assert not (tmp_path / "out").exists()
    Destination(spark, str(tmp_path / "out"), "baskets", overwrite=True)
    assert rows_in(spark, tmp_path / "out") == 1


def test_two_runs_to_one_output_do_not_mix(spark, tmp_path):
    def interleave():
        with Destination(spark, str(tmp_path / "out"), "baskets", overwrite=False).draft() as slow:
            slow.write_table("numbers", spark.range(5))
            publish(spark, tmp_path / "out", 2)

    with pytest.raises(sm.InputError, match="already exists"):
        interleave()
    assert rows_in(spark, tmp_path / "out") == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda out: (out / "_SUCCESS").unlink(), "incomplete"),
        (lambda out: next((out / "numbers").glob("*.parquet")).unlink(), "damaged: files of its table numbers/"),
        (lambda out: (out / "run.json").write_text("{"), "no readable run.json"),
        (
            lambda out: (out / "run.json").write_text(json.dumps({"format_version": 99, "kind": "x", "tables": {}})),
            "format 99.*Upgrade",
        ),
        (lambda out: out.rename(out.with_name("gone")), "no result at"),
    ],
)
def test_damage_is_named(spark, tmp_path, damage, message):
    publish(spark, tmp_path / "out", 1)
    damage(tmp_path / "out")
    with pytest.raises(sm.InputError, match=message):
        sm.load(spark, tmp_path / "out")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3a://KEY:se/cr+et@bucket/sales", "s3a://bucket/sales"),
        ("https://host/sales.csv?sig=abc&x=1", "https://host/sales.csv"),
        ("ftp://me:pw@host/a?token=1", "ftp://host/a"),
        ("abfss://box@account.example/sales", "abfss://box@account.example/sales"),
        ("hdfs://node:8020/sales/day?.csv", "hdfs://node:8020/sales/day?.csv"),
    ],
)
def test_urls_lose_their_secrets(url, shown):
    assert without_secrets({"input": [url]}) == {"input": [shown]}


def test_a_file_system_that_spark_lacks_is_named(spark):
    with pytest.raises(sm.InputError, match="no connector for nosuch: paths"):
        Destination(spark, "nosuch://bucket/out", "baskets", overwrite=False)
