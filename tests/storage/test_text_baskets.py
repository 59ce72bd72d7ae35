import pytest

from sparkmine.errors import InputError
from sparkmine.storage.reading import read_baskets


@pytest.fixture
def baskets(spark, tmp_path):
    def read(content, name="baskets.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [row.items for row in read_baskets(spark, tmp_path / name, **options).collect()]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "whole milk\nNA,007,null\ntea,whole milk\n",
        "\ufeffwhole milk;;\r\n\r\nNA; 007 ;null\r\n;;\r\ntea;whole\xa0milk;",
        "whole milk\nNA\t007\t\tnull\n \t \ntea\twhole milk\n",
        "whole milk\nNA | 007 | null\ntea | whole milk\n",
        '"whole milk",""\n"NA", "007",null\ntea," whole milk "\n',
        '"whole milk"\n NA  007 null \ntea "whole milk"\n',
    ],
)
def test_each_spelling_gives_the_same_baskets(baskets, text):
    assert baskets(text, "baskets.txt") == [["whole milk"], ["NA", "007", "null"], ["tea", "whole milk"]]


def test_quotes_hold_separators_quotes_and_line_breaks(baskets):
    assert baskets('"nuts, salted","7"" pie"\n"two\nlines",tea\n') == [
        ["nuts, salted", '7" pie'],
        ["two\nlines", "tea"],
    ]


def test_an_inch_mark_is_part_of_its_item(baskets):
    assert baskets('7" pie,tea\njam\n') == [['7" pie', "tea"], ["jam"]]


@pytest.mark.parametrize("n_lone", [3, 10_000])
def test_lone_items_at_the_top_are_not_split_at_spaces(baskets, n_lone):
    assert baskets("whole milk\n" * n_lone + "tea,jam\n") == [["whole milk"]] * n_lone + [["tea", "jam"]]


def test_a_separator_that_shows_only_far_down_stops_the_read(baskets):
    with pytest.raises(Exception, match=r"\[sparkmine\] .*`separator`"):
        baskets("1 2\n" * 40_000 + "3,4\n", "baskets.txt")


def test_lines_that_may_be_one_item_or_several_need_the_separator(baskets):
    with pytest.raises(InputError, match="`separator`"):
        baskets("whole milk\ngreen tea\n")
    assert baskets("whole milk\ngreen tea\n", separator=",") == [["whole milk"], ["green tea"]]


def test_invalid_bytes_far_down_stop_the_read(baskets):
    with pytest.raises(Exception, match=r"\[sparkmine\] .*baskets\.csv.*`encoding`"):
        baskets(b"tea,jam\n" * 20_000 + b"caf\xe9\n")


@pytest.mark.parametrize(
    "text",
    [
        "Nr,Ware\n1,tea\n1,jam\n",
        "order,item\nT1,tea\nT1,jam\n",
        "Sales\n\nwho;what\n" + "ann;tea\nbo;jam\n" * 6,
        "Item 1,Item 2,Item 3\nyes,no,yes\nno,no,yes\n",
    ],
)
def test_a_table_with_a_header_is_refused(baskets, text):
    with pytest.raises(InputError, match="`basket` and `item`"):
        baskets(text)


def test_the_header_option_skips_or_keeps_the_first_line(baskets):
    assert baskets("Item 1,Item 2\ntea,jam\n", header=True) == [["tea", "jam"]]
    assert baskets("order,item\ntea,jam\n", header=False) == [["order", "item"], ["tea", "jam"]]


def test_a_title_is_skipped_only_on_request(baskets):
    text = "March sales\n\ntea,jam\ntea\n"
    with pytest.raises(InputError, match="`skip_rows` to 2"):
        baskets(text)
    assert baskets(text, skip_rows=2) == [["tea", "jam"], ["tea"]]


def test_skipping_a_line_never_drops_its_twins(baskets):
    with pytest.raises(InputError, match="same text as a skipped line"):
        baskets("tea\ntea,jam\ntea\n", skip_rows=1)


@pytest.mark.parametrize(
    ("file", "n_baskets", "n_items"),
    [("retail.dat", 88_162, 16_470), ("groceries.csv", 9835, 169), ("T10I4D100K.dat", 100_000, 870)],
)
def test_public_baskets(spark, public_data, file, n_baskets, n_items):
    frame = read_baskets(spark, public_data / "baskets" / file)
    assert frame.count() == n_baskets
    assert frame.selectExpr("explode(items)").distinct().count() == n_items
