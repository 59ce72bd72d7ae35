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


def test_no_file_of_a_nested_folder_and_no_column_is_left_out(spark, tmp_path):
    (tmp_path / "late").mkdir()
    pq.write_table(pa.table({"a": [1]}), tmp_path / "one.parquet")
    pq.write_table(pa.table({"b": [3], "a": [2]}), tmp_path / "late" / "two.parquet")
    assert sorted((row.a, row.b) for row in read_table(spark, tmp_path).collect()) == [(1, None), (2, 3)]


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
        ("book.xlsx", b"PK\x03\x04\x14\x00", "Save it as CSV"),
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
