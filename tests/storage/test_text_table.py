import csv
import gzip
import io
import json
import random
import unicodedata
from datetime import date, datetime

import pytest

from sparkmine import load
from sparkmine.errors import InputError, LimitError
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.reading import open_table, read_table

CLEAN = 'order,item,price\n007,café,2.5\n008,"nuts, salted",10\n008,NA,\n'
ROWS = [("007", "café", 2.5), ("008", "nuts, salted", 10.0), ("008", "NA", None)]
PAST_THE_HEAD = "id,amount,note\n" + "1234567,7654321,a note of some length\n" * 4000


def rows(frame):
    return [tuple(row) for row in frame.collect()]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="windows"),
        pytest.param("order;item;price\n007;café;2,5\n008;nuts, salted;10\n008;NA;?\n", id="decimal commas"),
        pytest.param("order\titem\tprice\n007\t café\t2.5\n008\tnuts,\xa0salted\t10\n008\tNA\t\n", id="tabs"),
        pytest.param('order item price\n007   café 2.5\n 008 "nuts, salted"  10\n008 NA NA', id="spaces"),
        pytest.param(' order , item, price\n007, café ,2.5\n008, "nuts, salted" , 10\n008, NA, ', id="padded"),
        pytest.param("Sales,,\n\n" + CLEAN.replace("2.5\n", "2.5\n  \n,,\n") + '"","",""\n', id="title, gaps"),
        pytest.param(CLEAN.replace("\n", ",,\n"), id="trailing cells"),
    ],
)
def test_an_export_reads_like_the_clean_file(spark, saved, text):
    frame = read_table(spark, saved(text))
    assert frame.dtypes == [("order", "string"), ("item", "string"), ("price", "double")]
    assert rows(frame) == ROWS


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "gb18030"])
def test_another_encoding_is_read_only_when_it_is_named(spark, saved, encoding):
    path = saved(CLEAN.replace("café", "€5 café").replace("\n", "\r\n").encode(encoding))
    with pytest.raises(InputError, match=r"sales\.csv.*`encoding`"):
        read_table(spark, path)
    settings = spark.conf.getAll
    assert [row.item for row in read_table(spark, path, encoding=encoding).collect()][:2] == ["€5 café", "nuts, salted"]
    assert spark.conf.getAll == settings


@pytest.mark.parametrize("separator", [",", "\t"])
def test_reads_back_what_the_csv_module_wrote(spark, saved, separator):
    draw = random.Random(0)
    pieces = ["a", "é", '"', '""', ",", "\t", "\n", "\n\n", " ", "\\", "'", "#"]
    cells = [[f"{draw.choice('x,')}{''.join(draw.choices(pieces, k=3))}y" for _ in range(3)] for _ in range(300)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["a", "b", "c"], *cells])
    assert rows(read_table(spark, saved(text.getvalue()))) == list(map(tuple, cells))


def test_files_are_matched_by_column_name(spark, saved, tmp_path):
    saved(gzip.compress(b"January\norder,item\n1,tea\n"), "a.csv.gz")
    saved(gzip.compress(b"February\n\nITEM , Order\njam,2\n"), "more [2]/b.csv.gz")
    saved(gzip.compress(b""), "c.csv.gz")
    assert sorted(rows(read_table(spark, tmp_path))) == [(1, "tea"), (2, "jam")]


def test_files_with_other_columns_are_refused(spark, saved, tmp_path):
    saved("order,item\n1,tea\n", "a.csv")
    saved("order,price\n1,2\n", "b.csv")
    with pytest.raises(InputError, match=r"b\.csv has the columns"):
        read_table(spark, tmp_path / "*.csv")


def test_key_value_folders_become_columns(spark, saved, tmp_path):
    saved("order,item\n1,tea\n", "shop=north/a.csv")
    saved("item,order\njam,2\n", "shop=south/a.csv")
    assert sorted(rows(read_table(spark, tmp_path))) == [(1, "tea", "north"), (2, "jam", "south")]


@pytest.mark.parametrize(
    ("last_line", "cause"),
    [
        (b"1,2\n", "a row of 2 cells where the table has 3.*The line: 1,2"),
        (b"1,2,nuts, salted\n", "a row of 4 cells"),
        (b'1,2,"open\n3,4,five\n', "a quote that is not closed"),
        (b"1,2,caf\xe9\n", "`encoding`"),
        (b"1,2,\n1,2,000,\n", "may be shifted"),
    ],
)
def test_a_bad_row_far_down_is_refused(spark, saved, last_line, cause):
    with pytest.raises(InputError, match=rf"sales\.csv.*{cause}"):
        read_table(spark, saved(PAST_THE_HEAD.encode() + last_line))


def test_a_word_or_a_line_break_far_down_is_kept(spark, saved):
    source = open_table(spark, saved(PAST_THE_HEAD + 'C12,0.5,"two\nlines"\n'), ReadOptions())
    assert rows(source.frame)[-2:] == [("1234567", 7654321.0, "a note of some length"), ("C12", 0.5, "two\nlines")]
    assert json.loads(json.dumps(source.detected))["kept_as_text"] == {"id": "C12"}


def test_an_endless_line_is_refused(spark, saved):
    with pytest.raises(LimitError, match="8 MiB"):
        read_table(spark, saved(gzip.compress(b"a," * 5_000_000), "sales.csv.gz"))


def test_each_spelling_has_its_value(spark, saved):
    january, noon, night = date(2024, 1, 31), datetime(2024, 1, 31, 12, 5), datetime(2024, 3, 10, 2, 30)
    columns = [
        (["-3", "NA", "+4"], [-3, None, 4]),
        (["1234567890123456789", "1", "2"], ["1234567890123456789", "1", "2"]),
        (["1", "2", "007"], ["1", "2", "007"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["4006381333930.0", "1.0", ""], [4006381333930, 1, None]),
        (["123456789012345678.0", "123456789012345679", "2"], [123456789012345678, 123456789012345679, 2]),
        (["123456789012345679", "1.0", "2"], [123456789012345679, 1, 2]),
        (["12345678.0", "1.0", "2.5"], [12345678.0, 1.0, 2.5]),
        (["1,234.5", "nan", "1e-3"], [1234.5, None, 0.001]),
        (["1,234", "1,234,567", "5"], [1234, 1234567, 5]),
        (["1.234,5", "1 000,25", "2.000"], [1234.5, 1000.25, 2000.0]),
        (["2.4%", "18.4 %", "0"], [0.024, 0.184, 0.0]),
        (["5%", "n/a", "(10%)"], [0.05, None, -0.1]),
        (["$1,250.00", "($30.00)", "$ -"], [1250.0, -30.0, 0.0]),
        (["(30.00)", "\N{MINUS SIGN}2.5", "4.50-"], [-30.0, -2.5, -4.5]),
        (["12 €", "--", "1.300,5 €"], [12.0, None, 1300.5]),
        (["-$5", "$-6", "7"], [-5, -6, 7]),
        (["70 kg", "-", "65 kg"], [70, None, 65]),
        (["500 g", "1 kg", "2 kg"], ["500 g", "1 kg", "2 kg"]),
        (["2024-01-31", "2024/2/1", "?"], [january, date(2024, 2, 1), None]),
        (["31/01/2024", "01/02/2024", "1.3.2024"], [january, date(2024, 2, 1), date(2024, 3, 1)]),
        (["01.02.2024", "N/A", "1.3.2024"], [date(2024, 2, 1), None, date(2024, 3, 1)]),
        (["31-Jan-2024", "February 1, 2024", ""], [january, date(2024, 2, 1), None]),
        (["1/31/2024 12:05 PM", "3/10/2024 2:30", "1/2/2024 12:00:00 AM"], [noon, night, datetime(2024, 1, 2)]),
    ]
    text = "\n".join("|".join(cells) for cells in zip(*(typed for typed, _ in columns), strict=True))
    found = zip(*rows(read_table(spark, saved(text), header=False)), strict=True)
    assert [list(map(repr, values)) for values in found] == [list(map(repr, values)) for _, values in columns]


@pytest.mark.parametrize(
    ("cell", "option", "value", "expected"),
    [
        ("1,234", "decimal", ".", 1234),
        ("1.234", "decimal", ",", 1234),
        ("01/02/2024", "date_order", "mdy", date(2024, 1, 2)),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(spark, saved, cell, option, value, expected):
    path = saved(f"id;when\n1;{cell}\n")
    with pytest.raises(InputError, match=f"Column 'when' of .*sales.csv.*`{option}`"):
        read_table(spark, path)
    assert rows(read_table(spark, path, **{option: value})) == [(1, expected)]


def test_only_the_wanted_columns_are_typed(spark, saved):
    path = saved("Id,When,Qty\n1.0,01/02/2024,3\n")
    source = open_table(spark, path, ReadOptions(), lambda name: name == "qty")
    assert rows(source.frame) == [("1.0", "01/02/2024", 3)]


def test_a_date_that_does_not_exist_is_not_turned_into_null(spark, saved):
    with pytest.raises(Exception, match=r"\[sparkmine\] .* does not exist: 2023-02-30"):
        read_table(spark, saved("id,day\n1,2023-02-30\n")).collect()


def test_csv_spectrum(spark, public_data):
    for path in sorted((public_data / "csv-spectrum" / "csvs").iterdir()):
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text(encoding="utf-8"))
        frame = open_table(spark, path, ReadOptions(), lambda name: False).frame
        assert [row.asDict() for row in frame.fillna("").collect()] == expected, path.name


def test_online_retail(spark, public_data):
    frame = open_table(spark, public_data / "baskets" / "online-retail", ReadOptions(), lambda name: False).frame
    assert rows(frame.selectExpr("count(*)", "count(DISTINCT InvoiceNo)")) == [(541_909, 25_900)]


@pytest.mark.parametrize(
    ("file", "column", "kind", "n_rows", "n_values"),
    [
        ("tables/telco-churn.csv", "TotalCharges", "double", 7043, 7032),
        ("tables/adult.test", "c1", "bigint", 16_281, 16_281),
        ("points/birch1.data.gz", "c2", "bigint", 100_000, 100_000),
    ],
)
def test_public_tables(spark, public_data, file, column, kind, n_rows, n_values):
    frame = read_table(spark, public_data / file)
    assert dict(frame.dtypes)[column] == kind
    assert rows(frame.selectExpr("count(*)", f"count({column})")) == [(n_rows, n_values)]


def test_a_total_row_is_not_taken_for_data_in_silence(spark, tmp_path):
    (tmp_path / "t.csv").write_text("id,spend\n1,2.5\n2,#DIV/0!\n3,4\nTotal,6.5\n")
    with pytest.raises(InputError, match="`total_row`"):
        read_table(spark, tmp_path / "t.csv")
    assert rows(read_table(spark, tmp_path / "t.csv", total_row="drop")) == [(1, 2.5), (2, None), (3, 4)]
    assert read_table(spark, tmp_path / "t.csv", total_row="keep").count() == 4


@pytest.mark.parametrize(
    ("head", "last", "expected"),
    [
        ("1,2.5,tea", "2, 3.5 ,jam ", (2, 3.5, "jam")),
        ("1,2.5,tea", '2,3.5,"jam"', (2, 3.5, "jam")),
        ("1,2.5,tea", "2,3.5,j\xa0m", (2, 3.5, "j m")),
        ("1,2.5,tea", "2.5,NA,", (2.5, None, None)),
        ("1,2.5,tea", "two,3,jam", "but also 'two'.*The line: two,3,jam"),
        ("1,2.5,tea", "2,($3.50),jam", (2, -3.5, "jam")),
        ("1,2.5,tea", "2,3.5,cafe\u0301", (2, 3.5, "caf\xe9")),
        ("1,2.5,tea", "2,1,234.5,jam", "4 cells"),
        ("1,2.5,tea", "2,3.5", "2 cells"),
        ("tea,2.5,1", "Total,3.5,1", "`total_row`"),
    ],
)
def test_one_unusual_line_far_down_is_noticed(spark, saved, head, last, expected):
    path = saved("a,b,c\n" + f"{head}\n" * 9000 + last)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_table(spark, path)
    else:
        assert tuple(read_table(spark, path).tail(1)[0]) == expected


FITTED = "price;count;day;plan\n2,5;1;31/01/2024;1\n3,5;2;01/02/2024;X\n"


def test_an_ambiguous_file_is_read_like_an_earlier_one(spark, saved):
    like, path = saved(FITTED, "fitted.csv"), saved("PRICE;count;day;plan\n1,234;1.234;01/02/2024;2.0\n")
    assert rows(read_table(spark, path, like=like)) == [(1.234, 1234, date(2024, 2, 1), "2.0")]


def test_a_file_that_shows_its_own_conventions_keeps_them(spark, saved):
    like, path = saved(FITTED, "fitted.csv"), saved("price;count;day;plan\n2.5;1,234;01/31/2024;X\n")
    assert rows(read_table(spark, path, like=like)) == [(2.5, 1234, date(2024, 1, 31), "X")]


def test_predict_reads_as_the_fit_did(spark, job, saved, tmp_path):
    fitted = saved("price;day;y\n" + "1,5;31/01/2024;low\n900,5;31/01/2024;high\n" * 10, "fitted.csv")
    path, model = saved("price;day\n1,234;01/02/2024\n"), tmp_path / "model"
    assert job("tree", "--input", fitted, "--label", "y", "--method", "none", "--output", model)[0] == 0
    assert job("predict", "--input", path, "--model", model, "--output", tmp_path / "out")[0] == 0
    assert rows(spark.read.parquet(f"{tmp_path}/out/predictions"))[0][:3] == (1.234, date(2024, 2, 1), "low")
    assert rows(read_table(spark, path, like=load(spark, model))) == [(1.234, date(2024, 2, 1))]


@pytest.mark.parametrize(
    ("text", "cause", "option"),
    [
        ("name,kg\nann,60.5\nbo,tbd\ncy,70\n", "'tbd'.*`missing_values`.*The line: bo,tbd", {"missing_values": "tbd"}),
        ("name,kg\nName,Gewicht\nann,60.5\ncy,70\n", "`skip_below_header`.*The line: Name,G", {"skip_below_header": 1}),
        ("name,kg\n,(kg)\nann,60.5\ncy,70\n", None, {}),
    ],
)
def test_words_among_numbers_are_refused_with_an_option_that_works(spark, saved, text, cause, option):
    if cause:
        with pytest.raises(InputError, match=cause):
            read_table(spark, saved(text))
    assert rows(read_table(spark, saved(text), **option).dropna()) == [("ann", 60.5), ("cy", 70.0)]


@pytest.mark.parametrize(("cells", "cause"), [("1.5 2,5", "`decimal`"), ("$1 €2", "one unit"), ("5% 7", "one unit")])
def test_numbers_that_cannot_be_compared_are_refused(spark, saved, cells, cause):
    path = saved("id;x\n" + "".join(f"1;{cell}\n" for cell in cells.split()))
    with pytest.raises(InputError, match=f"{cause}.*`text_columns`"):
        read_table(spark, path)
    assert [row.x for row in read_table(spark, path, text_columns="X").collect()] == cells.split()


def test_codes_and_categories_with_digits_stay_text(spark, saved):
    text = "invoice,plan,doors\n" + "536365,1,2\nC536379,X,3+\n536366,1,2\n536367,2,4\n" * 10
    assert read_table(spark, saved(text)).dtypes == [("invoice", "string"), ("plan", "string"), ("doors", "string")]


def test_names_and_cells_are_composed(spark, saved):
    frame = read_table(spark, saved(unicodedata.normalize("NFD", "Größe,n\ngroß é,1\n한,2\n") + "groß é,3\n"))
    assert (frame.columns, rows(frame)) == (["Größe", "n"], [("groß é", 1), ("한", 2), ("groß é", 3)])


def test_a_model_of_format_1_gets_the_text_that_it_was_fitted_on(spark, saved):
    like = {"format": "text", "decimal": ","}
    source = open_table(spark, saved("a;b;c;d\nTrue;$5;e\u0301;1,234\n"), ReadOptions(), like=like)
    assert rows(source.frame) == [("True", "$5", "e\u0301", 1.234)]


def test_a_trailing_minus_and_a_measure_leave_numbers(spark, saved):
    assert rows(read_table(spark, saved("quantity,data\n1,1.9 GB\n3-,12 GB\n"))) == [(1, 1.9), (-3, 12)]
