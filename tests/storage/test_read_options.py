import pytest

from sparkmine.errors import OptionError
from sparkmine.storage.read_options import ReadOptions


@pytest.mark.parametrize(("typed", "meant"), [("tab", "\t"), ("\\t", "\t"), ("Space", " "), (";", ";")])
def test_a_separator_can_be_named(typed, meant):
    assert ReadOptions(separator=typed).separator == meant


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("separator", ""),
        ("separator", "::"),
        ("separator", '"'),
        ("encoding", "klingon"),
        ("encoding", "base64"),
        ("skip_rows", -1),
        ("skip_rows", 2.7),
        ("header", "no"),
        ("decimal", ";"),
        ("date_order", "ydm"),
        ("format", "xlsx"),
    ],
)
def test_a_bad_value_names_its_option(name, value):
    with pytest.raises(OptionError, match=f"`{name}`"):
        ReadOptions(**{name: value})
