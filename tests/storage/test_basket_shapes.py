"""Baskets in the shapes that people have them in."""

import pytest

import sparkmine as sm
from sparkmine.cli.basket_input import BasketInput
from sparkmine.cli.job import Job
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text.basket_layout import basket_layout
from sparkmine.storage.text.head import Head

WORDS = [["tea", "jam"], ["tea"], ["jam", "tea"]]
CODES = [["11", "12"], ["11"], ["12", "11"]]


@pytest.fixture
def of_job(spark, saved, tmp_path):
    def read(text, by=(), items="items", **shape):
        path = saved(text) if isinstance(text, str) else text
        job = Job("baskets", {"input": str(path), "output": str(tmp_path / "out")}, ())
        return [row[items] for row in BasketInput(**shape).open(job, items, by, ()).frame.collect()]

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("order_id,101,102,103/1,1,1,0/2,1,0,1/3,1,1,0", [["101", "102"], ["101", "103"], ["101", "102"]]),
        ("0,1,2/1,1,0/0,0,1", [["0", "1"], ["2"]]),
        ("""id,items/1,"('tea', 'jam')"/2,"('tea',)"/3,"('jam', 'tea')\"""", WORDS),
        ("['tea' 'jam']/['tea']/['jam' 'tea']", WORDS),
        ('["tea", "jam"]/["tea"]/["jam", "tea"]', WORDS),
        ("id,bought/1,{tea,jam}/2,{tea}/3,{jam,tea}", WORDS),
        ('"tea,jam"/tea/"jam,tea"', WORDS),
        ("id,products/1,tea|jam/2,tea/3,jam|tea", WORDS),
        ("id,items/1,tea,jam/2,tea/3,jam,tea", WORDS),
        ("id,items/1,11 12/2,11/3,12 11", CODES),
        ("Size,Item 1,Item 2/2,tea,jam/1,tea,/2,jam,tea", WORDS),
        ("id;Ware 1;Ware 2/T1;tea;jam/T2;tea/T3;jam;tea", WORDS),
        ("id,Item 1,Item 2,total/1,tea,jam,5/2,tea,NA,2/3,jam,tea,5", WORDS),
        ("2,tea,jam/1,tea/2,jam,tea", WORDS),
        ("11,12.0/11,/12,11.0", CODES),
        ("0,1/tea,jam/tea,/jam,tea", WORDS),
        (",0,1/0,11,12.0/1,11,/2,12,11.0", CODES),
        ("caf\xe9,tea/cafe\u0301", [["caf\xe9", "tea"], ["caf\xe9"]]),
    ],
)
def test_the_library_finds_the_baskets(spark, saved, text, expected):
    assert [row["items"] for row in sm.read_baskets(spark, saved(text.replace("/", "\n"))).collect()] == expected


def test_a_job_finds_the_baskets(of_job):
    assert of_job("order_id,101,102\n1,1,1\n2,1,0\n") == [["101", "102"], ["101"]]
    assert of_job("shop,Item 1,Item 2\nA,tea,jam\nA,tea,\nB,jam,tea\n", by=["shop"]) == WORDS
    assert of_job("shop,Item 1,Item 2\nA,tea,jam\nA,tea\nB,jam,tea\n", by=["shop"]) == WORDS
    assert of_job("id,first,second\n1,tea,jam\n2,tea,\n3,jam,tea\n", item_columns=["first", "second"]) == WORDS
    assert of_job("tea jam\ntea\njam tea\n", item_separator="space") == WORDS


def test_words_with_spaces_between_them_need_the_separator(of_job):
    text = "id,items\n1,tea jam\n2,tea\n3,jam  tea\n"
    with pytest.raises(sm.InputError, match="`item_separator` to space"):
        of_job(text)
    assert of_job(text, item_separator="space") == WORDS


def test_item_columns_of_doubles_give_whole_codes(spark, of_job, tmp_path):
    rows = "VALUES (4006381333930, 12D), (12, 4006381333930D), (12, NULL) AS (item_1, item_2)"
    spark.sql(rows).coalesce(1).write.parquet(str(tmp_path / "in"))
    assert of_job(tmp_path / "in") == [["4006381333930", "12"], ["12", "4006381333930"], ["12"]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("['nuts, salted' \"ben's\"\n 'tea']", ["nuts, salted", "ben's", "tea"]),
        (r'["caf\u00e9", "7\" pie"]', ["café", '7" pie']),
        ("frozenset({'tea', 'jam'})", ["tea", "jam"]),
        ("(big) tea, jam (small)", ["(big) tea", "jam (small)"]),
        ("[ 1.0 12.0]", ["1", "12"]),
        ("whole milk", ["whole milk"]),
    ],
)
def test_a_cell_is_split_into_its_items(spark, cell, expected):
    assert sm.split_items(spark.sql("SELECT ? AS items", [cell])).first()["items"] == expected


def layout_of(text, **options):
    return basket_layout(Head("file:/a.txt", text.split("/")), ReadOptions(**options), None, find_lists=True)


@pytest.mark.parametrize(
    "text",
    [
        "I1,I2/I2,I4/I1,I2,I5",
        "item1,item2/item3/item1",
        "0 1 2/3 4 5/6 7 8",
        "0,1,2/3,4/5",
        "1,2/2,3,4/1,5",
        "1,tea/1,jam/2,tea",
        "tea,(blank)/jam,tea",
    ],
)
def test_plain_baskets_keep_every_cell(text):
    layout = layout_of(text)
    assert (layout.header, layout.leading, layout.item_separator) == (False, (), None)


def test_a_first_line_that_may_be_pandas_header_or_a_basket_needs_the_option():
    text = "0,1,2/2,5,/7,8,2"
    with pytest.raises(sm.InputError, match="`header`"):
        layout_of(text)
    assert [layout_of(text, header=header).header for header in (True, False)] == [True, False]
