import pytest

from sparkmine.errors import InputError
from sparkmine.storage.read_options import ReadOptions
from sparkmine.storage.text.head import Head
from sparkmine.storage.text.layout import table_layout


def layout_of(text, **options):
    return table_layout(Head("file:/sales.csv", text.split("\n")), ReadOptions(**options))


@pytest.mark.parametrize(
    ("text", "separator", "n_titles", "names"),
    [
        ("a,b\n1,2\n3,4", ",", 0, "a b"),
        ("a|b\nx|y\nz|w", "|", 0, "a b"),
        ("a\tb\nx, y\t1\nz, w\t2", "\t", 0, "a b"),
        ("1,5;2,5\n3,5;4,5", ";", 0, "c1 c2"),
        ("id,tags\n1,a;b\n2,c;d\n3,e;f", ",", 0, "id tags"),
        ("x y\n  1   2\n 30  40", " ", 0, "x y"),
        ("x y\n1,5 2,5\n3,5 4,5\n5,5 6,5", " ", 0, "x y"),
        ("name\nAnn Lee\nBo Chen", ",", 0, "name"),
        ("name\nLee, Ann\nChen\nRoy\nDiaz", ",", 0, "name"),
        ("Sales\n\na,b\n1,2", ",", 2, "a b"),
        ("Sales,,\n,,\na,b,c\n1,2,3", ",", 2, "a b c"),
        ("Sales,,\na,b,c\nx,y,z\nx,v,w", ",", 1, "a b c"),
        ("Exported,today\nRows,2\na,b,c\n1,2,3\n4,5,6", ",", 2, "a b c"),
        ("Sales\nid,tags\n1,a;b\n2,c;d\n3,e;f", ",", 1, "id tags"),
        ("Sales, May\nby day, net\na;b\n1,5;2\n2,5;3\n3,5;4", ";", 2, "a b"),
        ("true,guess\n1,2\n3,4", ",", 0, "true guess"),
        ("id,items\n1,11 12\n2,11 13", ",", 0, "id items"),
        ("order_id,101,102\n1,1,0\n2,0,1", ",", 0, "order_id 101 102"),
        ("sep=;\na;b\n1;2", ";", 1, "a b"),
        (",a,b\n0,x,1\n1,y,2", ",", 0, "c1 a b"),
        ("a,b,\n1,2,\n3,4,", ",", 0, "a b"),
        ("a,b,c\n1,2,\n3,4,", ",", 0, "a b c"),
        ("T1,bread\nT1,milk\nT2,bread", ",", 0, "c1 c2"),
        ("1,,\n2,x,3\n4,y,5", ",", 0, "c1 c2 c3"),
        ("?,1\n2,3\n4,5", ",", 0, "c1 c2"),
        ("order,item,note\nT1,bread,\nT2,milk,late\nT3,tea,\nT4,jam,", ",", 0, "order item note"),
        (",item,qty\nx,bread,1\ny,milk,2", ",", 0, "c1 item qty"),
    ],
)
def test_finds_the_separator_the_titles_and_the_names(text, separator, n_titles, names):
    layout = layout_of(text)
    assert (layout.separator, len(layout.titles), " ".join(layout.names)) == (separator, n_titles, names)


def test_a_short_header_is_not_taken_for_a_title():
    assert layout_of("a,b\n1,2,3\n4,5,6\n7,8,9").names == ("a", "b")


def test_a_row_that_is_too_long_does_not_turn_those_above_into_titles():
    assert layout_of("a,b\n1,2\n3,4\nx,y,z\n5,6").titles == []


def test_a_first_row_of_words_and_numbers_needs_the_header_option():
    text = "total,2023,2024\n3,1,2\n7,3,4"
    with pytest.raises(InputError, match="`header`"):
        layout_of(text)
    assert layout_of(text, header=True).names == ("total", "2023", "2024")


def test_a_first_row_with_a_missing_value_is_not_taken_for_a_title_or_a_header():
    with pytest.raises(InputError, match="`header`"):
        layout_of("bread,\nmilk,3\ntea,4")


def test_repeated_names_are_refused():
    with pytest.raises(InputError, match="several columns named 'price'"):
        layout_of("Price,price\n1,2")
