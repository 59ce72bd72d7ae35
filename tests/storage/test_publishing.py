import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pyarrow as pa
import pytest

import sparkmine as sm
from sparkmine.storage import publishing
from sparkmine.storage.paths.hadoop import HadoopPath
from sparkmine.storage.publishing import Destination
from sparkmine.storage.results import open_result
from sparkmine.storage.small_tables import SmallTable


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
    move_to = HadoopPath.move_to

    def die_after(source, target):
        move_to(source, target)
        if "previous" in target.name:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(HadoopPath, "move_to", die_after)
        with pytest.raises(KeyboardInterrupt):
            publish(spark, tmp_path / "out", 2, overwrite=True)
    assert (rows_in(spark, tmp_path / "out"), (tmp_path / "out").exists()) == (1, False)
    Destination(spark, str(tmp_path / "out"), "baskets", overwrite=True)
    assert (rows_in(spark, tmp_path / "out"), (tmp_path / "out").exists()) == (1, True)


@pytest.mark.parametrize("first", [True, False], ids=["first", "replacing"])
def test_a_crash_at_any_step_of_a_move_file_by_file_leaves_a_whole_result(spark, bucket, tmp_path, monkeypatch, first):
    out, steps_left, seen = f"mock://{bucket}/data/out", [-1], set()

    def counted(action):
        def step(*arguments):
            steps_left[0] -= 1
            if not steps_left[0]:
                raise KeyboardInterrupt
            action(*arguments)

        return step

    def copy_then_delete(source, target):
        files = [name for name, size in source.entries().items() if name != source.name or size is None]
        for name in files:
            copy_then_delete(source / name, target / name)
        if not files and source.entries():
            target.write(source.content())
        elif not files:
            source._system.mkdirs(target._path)
        source.delete()

    def publish_small(number, crash_at=-1):
        with Destination(spark, out, "baskets", overwrite=True).draft() as draft:
            draft.write_table("numbers", SmallTable.of(pa.table({"n": [number]})))
            steps_left[0] = crash_at

    def published():
        with suppress(sm.InputError), open_result(spark, out) as result:
            return result.small_table("numbers").table["n"][0].as_py()

    monkeypatch.setattr(HadoopPath, "move_to", copy_then_delete)
    for name in ("write", "delete"):
        monkeypatch.setattr(HadoopPath, name, counted(getattr(HadoopPath, name)))
    for crash_at in count(1):
        for each in tmp_path.iterdir():
            shutil.rmtree(each)
        if not first:
            publish_small(1)
        with suppress(KeyboardInterrupt):
            publish_small(2, crash_at)
            break
        seen.add(published())
        publish_small(3)
        assert published() == 3
        assert not list(tmp_path.glob(".out.sparkmine-[ple]*"))
    assert (seen, crash_at > 10) == ({None if first else 1, 2}, True)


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


def test_a_file_system_that_spark_lacks_is_named(spark):
    with pytest.raises(sm.InputError, match="no connector for nosuch: paths"):
        Destination(spark, "nosuch://bucket/out", "baskets", overwrite=False)


def test_a_file_system_with_no_abstract_file_system_takes_a_result(spark, bucket, tmp_path):
    for rows in (1, 2):
        publish(spark, f"mock://{bucket}/data/out", rows, overwrite=True)
        assert rows_in(spark, f"mock://{bucket}/data/out") == rows
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_place_that_cannot_move_a_folder_is_refused_before_the_work(spark, tmp_path, monkeypatch):
    def refuse(source, target):
        raise OSError("This store has no rename")

    monkeypatch.setattr(HadoopPath, "move_to", refuse, raising=False)
    with (
        pytest.raises(sm.InputError, match="no rename"),
        Destination(spark, f"{tmp_path}/out", "x", overwrite=False).draft(),
    ):
        pytest.fail("The work began.")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scheme", ["file", "mock"])
def test_a_finished_result_that_cannot_be_moved_in_is_kept_for_good(spark, bucket, tmp_path, monkeypatch, scheme):
    out = f"{tmp_path}/out" if scheme == "file" else f"mock://{bucket}/data/out"

    def interleave():
        with Destination(spark, out, "baskets", overwrite=False).draft() as slow:
            slow.write_table("numbers", spark.range(5))
            publish(spark, out, 2)

    with pytest.raises(sm.InputError, match=r"already exists.* is kept in ") as caught:
        interleave()
    assert rows_in(spark, out) == 2
    monkeypatch.setattr(publishing, "_ABANDONED_AFTER_SECONDS", -1)
    publish(spark, out, 3, overwrite=True)
    assert rows_in(spark, str(caught.value).rpartition(" is kept in ")[2]) == 5


def test_a_result_tells_its_format(spark, tmp_path):
    publish(spark, tmp_path / "out", 1)
    for path, version in ((tmp_path / "out", 2), (Path(__file__).parents[1] / "released/format-1/tree", 1)):
        with open_result(spark, str(path)) as result:
            assert result.version == version
