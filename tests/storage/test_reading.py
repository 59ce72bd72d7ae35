import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparkmine.errors import InputError, OptionError
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import open_baskets, read_baskets, read_table


@pytest.mark.parametrize("format", ["parquet", "orc", "json"])
def test_typed_formats_come_back_as_they_are(spark, tmp_path, format):
    spark.sql("SELECT array(1L, 2L) AS things").write.format(format).save(str(tmp_path / "in"))
    source = open_baskets(spark, tmp_path / "in", ReadOptions())
    assert [row.asDict() for row in source.frame.collect()] == [{"things": [1, 2]}]
    assert source.detected["format"] == format
    assert source.paths == [f"file:{tmp_path}/in"]


def test_a_catalog_table_is_read_by_name(spark):
    spark.sql("SELECT 7 AS id").createOrReplaceTempView("sevens")
    assert read_table(spark, "table:sevens").first().id == 7
    with pytest.raises(InputError, match=r"table:eights.*cannot be found"):
        read_table(spark, "table:eights")


def test_a_glob_leaves_out_no_subfolder_and_no_column(spark, tmp_path):
    (tmp_path / "late").mkdir()
    pq.write_table(pa.table({"a": [1]}), tmp_path / "one.parquet")
    pq.write_table(pa.table({"b": [3], "a": [2]}), tmp_path / "late" / "two.parquet")
    assert sorted((row.a, row.b) for row in read_table(spark, tmp_path / "*").collect()) == [(1, None), (2, 3)]


def test_a_glob_may_match_folders_of_key_value_folders(spark, tmp_path):
    (tmp_path / "sales" / "shop=north").mkdir(parents=True)
    pq.write_table(pa.table({"a": [1]}), tmp_path / "sales" / "shop=north" / "one.parquet")
    assert read_table(spark, tmp_path / "sal*").first().asDict() == {"a": 1, "shop": "north"}


def test_a_file_name_may_hold_glob_characters(spark, tmp_path):
    path = tmp_path / "März [1] 50%+.dat"
    path.write_text("1 2\n")
    assert read_baskets(spark, path).first().items == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.csv", None, "no file or folder"),
        ("empty.csv", b"", "is empty"),
        ("blank.csv", b"\n \n", "is empty"),
        ("_hidden.csv", b"a,b\n", "start with _"),
        ("cut.parquet", b"PAR1 and no more of it", "not Parquet"),
        ("book.xlsx", b"PK\x03\x04\x14\x00", "as a workbook or a zip"),
        ("packed.csv", gzip.compress(b"a,b\n"), r"ends in \.gz"),
        ("cut.csv.gz", gzip.compress(b"a,b\n" * 99)[:-12], "Cannot read"),
        ("pretty.json", b'[\n  {"a": 1},\n  {"a": 2}\n]', "one whole object on each line"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("read", [read_table, read_baskets])
def test_an_unreadable_file_gets_one_short_message(spark, tmp_path, read, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        read(spark, tmp_path / name)
    assert name in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(("other", "cause"), [("README.md", "several kinds"), ("_delta_log", "Delta")])
def test_a_folder_that_holds_more_than_data_is_refused(spark, tmp_path, other, cause):
    (tmp_path / "a.csv").write_text("tea,jam\n")
    (tmp_path / other).write_text("notes\n")
    with pytest.raises(InputError, match=cause):
        read_baskets(spark, tmp_path)


def test_an_unknown_option_gets_a_suggestion(spark):
    with pytest.raises(OptionError, match="Did you mean 'separator'"):
        read_table(spark, "sales.csv", seperator=";")


def write_numbers(folder, *files):
    for number, file in enumerate(files):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"a": [number]}), folder / file)


@pytest.mark.parametrize("stray", ["stray.parquet", "backup/old.parquet"])
def test_a_partitioned_folder_gives_sparks_rows(spark, tmp_path, caplog, stray):
    write_numbers(tmp_path, "day=1/a.parquet", "day=2/a.parquet", stray)
    assert sorted(map(tuple, read_table(spark, tmp_path).collect())) == [(0, 1), (1, 2)]
    assert stray in caplog.text


def test_subfolders_are_read_only_if_a_parquet_folder_has_no_files_of_its_own(spark, tmp_path):
    write_numbers(tmp_path, "2024/a.parquet", "2024/old/a.parquet")
    assert read_table(spark, tmp_path / "2024").count() == spark.read.parquet(f"{tmp_path}/2024").count() == 1
    assert read_table(spark, tmp_path).count() == 2


@pytest.mark.parametrize("file", ["a.parquet", "day=1/a.parquet"])
def test_parquets_summary_files_are_no_data(spark, tmp_path, file):
    write_numbers(tmp_path, file)
    for name in ("_metadata", "_common_metadata"):
        pq.write_metadata(pa.schema({"a": pa.int64()}), tmp_path / name)
    source = open_baskets(spark, tmp_path, ReadOptions())
    assert ([row.a for row in source.frame.collect()], source.detected["files"]) == ([0], 1)


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_no_part_of_a_versioned_table_is_read_as_plain_parquet(spark, tmp_path, saved, log):
    write_numbers(tmp_path, "lake/t/day=1/a.parquet")
    saved("{}", f"lake/t/{log}")
    (tmp_path / "link").symlink_to(tmp_path / "lake/t/day=1")
    for path in ("lake", "lake/t/*", "lake/t/day=1", "lake/t/*/*.parquet", "lake/t/day=1/a.parquet", "link"):
        with pytest.raises(InputError, match="Delta, Hudi or Iceberg"):
            read_table(spark, tmp_path / path)
