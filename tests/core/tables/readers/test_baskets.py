import json

import pytest

from genlore_core.spec.data import TableSpec
from genlore_core.tables.loading import parse_table
from genlore_core.tables.sources import ColumnsSource
from tests.core.tables.helpers import (
    create_workbook,
    get_contents,
    has_note,
    read_table,
)

BASKETS = [["milk", "rye"], ["rye"], ["milk", "tea"]]


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("milk rye \nrye\n\ntea  milk tea\n", "t.dat"),
        ('milk, rye,\n"rye",,\n,,\ntea,Milk,milk\n', "t.csv"),
        ("milk;rye\nrye\nmilk;tea\n", "t.csv"),
        (json.dumps(BASKETS), "t.json"),
        (create_workbook(A=BASKETS), "t.xlsx"),
    ],
    ids=range(5),
)
def test_one_basket_is_read_per_line(text, file):
    assert get_contents(read_table(text, file, format="baskets")) == {"items": BASKETS}


def test_columns_source_is_converted_to_baskets():
    source = ColumnsSource({"items": ["milk;rye;", "rye;", "tea;milk;"]})
    assert get_contents(parse_table("t", source, TableSpec(format="baskets"))) == {"items": BASKETS}


def test_events_are_grouped_into_baskets():
    text = "who,what\n01,milk\n02,rye\n01,rye\n03,tea\n03,milk\n01,milk\n,tea\n"
    options = {"format": "baskets", "per": "who", "item": "what"}
    table = read_table(text, **options)
    assert table.ids == ["01", "02", "03"] and get_contents(table)["items"] == BASKETS
    assert has_note(table, "1 event", "line 8")
    assert get_contents(parse_table("t", table, TableSpec(**options))) == get_contents(table)


def test_one_hot_text_is_read_as_baskets():
    expected = [["tea", "jam"], ["jam"], []]
    for content in ("tea,jam\nTrue,True\nFalse,True\nFalse,False\n", ",tea,jam\n0,1,1\n1,0,1\n2,0,0\n"):
        assert get_contents(read_table(content, format="baskets")) == {"items": expected}
    table = read_table("Sales in May\n\ntea;order;jam\n1;A;1\nN/A;B;1\n0;C;0\n", format="baskets", id="order")
    assert get_contents(table) == {"order": ["A", "B", "C"], "items": expected}
    assert get_contents(read_table("0,1\n1,0\n0,1\n", format="baskets")) == {"items": [["0", "1"]] * 3}
