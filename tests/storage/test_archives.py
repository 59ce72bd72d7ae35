"""Workbooks, and zip archives that hold a table."""

import zipfile
from datetime import date, datetime

import openpyxl
import pytest

import sparkmine as sm

SALES = [
    ["Sales in March"],
    [],
    ["code", "Gro\u0308ße", "price", "share", "day", "at", "paid", "zip"],
    [4006381333930, 'cafe\u0301, 7"', 1.234, "2.4%", date(2024, 2, 1), datetime(2024, 2, 1, 8, 30), True, "007"],
    [4006381333931, "two\nlines", 10, None, date(2024, 2, 2), datetime(2024, 2, 2, 9), False, "010"],
]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def test_a_workbook_keeps_its_values(spark, tmp_path):
    frame = sm.read_table(spark, workbook(tmp_path / "März 1.xlsx", sales=SALES))
    assert frame.columns == ["code", "Gr\xf6ße", "price", "share", "day", "at", "paid", "zip"]
    assert [list(row) for row in frame.collect()] == [
        [4006381333930, 'caf\xe9, 7"', 1.234, 0.024, *SALES[3][4:]],
        [4006381333931, "two\nlines", 10.0, None, *SALES[4][4:]],
    ]


def test_one_of_several_sheets_must_be_named(spark, tmp_path):
    path = workbook(tmp_path / "shop.xlsx", sales=SALES, Baskets=[[11, 12], [11]])
    with pytest.raises(sm.InputError, match="`sheet` to one of 'sales', 'Baskets'"):
        sm.read_baskets(spark, path)
    assert [row["items"] for row in sm.read_baskets(spark, path, sheet="baskets").collect()] == [["11", "12"], ["11"]]


def test_a_zip_of_one_table_is_read(spark, tmp_path):
    text = "item;price\r\n" + "café;2,5\r\n" * 150_000
    members = {"data/sales.csv": text.encode("utf-16"), "README.txt": "Sales", "__MACOSX/data/._sales.csv": "x"}
    path = archive(tmp_path / "sales.zip", members)
    with pytest.raises(sm.InputError, match=r"sales\.zip.*`encoding`"):
        sm.read_table(spark, path)
    counts = sm.read_table(spark, path, encoding="utf-16").groupBy("item", "price").count()
    assert [tuple(row) for row in counts.collect()] == [("café", 2.5, 150_000)]


def test_a_folder_of_zips_is_matched_by_column_name(spark, tmp_path):
    archive(tmp_path / "a.zip", {"a.csv": "id,item\n1,tea\n"})
    archive(tmp_path / "b [1].zip", {"b.csv": "item,id\njam,2"})
    assert sorted(map(tuple, sm.read_table(spark, tmp_path).collect())) == [(1, "tea"), (2, "jam")]
