import operator
from itertools import product

import pytest

from genlore import InvalidInput
from genlore_api.v1.rules_pb2 import ListRulesRequest
from genlore_kb.rules import column_store
from tests.core.rules.helpers import build_spec, generate_noise_rows
from tests.helpers.service import query_database

FILTERS = [
    ({}, lambda rule: True),
    ({"column": "Colour"}, lambda rule: "colour" in str(rule)),
    ({"column": "x"}, lambda rule: "x " in str(rule) or "big" in str(rule)),
    ({"conclusion": "shape"}, lambda rule: "shape" in rule.then_text),
    ({"conclusion": "y=='YES'"}, lambda rule: rule.then_text == 'y == "yes"'),
    ({"verdict": ["new", "confirmed"]}, lambda rule: rule.verdict in ("new", "confirmed")),
    ({"where": "confidence >= 0.5 and lift < 1.1"}, lambda rule: rule.confidence >= 0.5 and rule.lift < 1.1),
    (
        {"where": ["conditions == 1", "count > 20"], "column": "n"},
        lambda rule: (
            " and " not in rule.if_text
            and rule.count > 20
            and "n " in f"{rule.if_text} {rule.then_text} ".replace("green", "")
        ),
    ),
    ({"redundant": False}, lambda rule: not rule.subsumed_by),
    ({"column": "nothing"}, lambda rule: False),
]
ORDERS = {
    "": lambda rule: 0,
    "confidence": lambda rule: -rule.confidence,
    "lift asc": operator.attrgetter("lift"),
}


def test_list_rules_filters_and_orders_match_reference(client, kb, monkeypatch):
    monkeypatch.setattr(column_store, "CHUNK_SIZE", 128)
    for seed, max_conditions in ((1, 1), (2, 2)):
        spec = build_spec(
            keep="all", max_conditions=max_conditions, require=["count >= 12"], let={"big": "x > 50"}
        )
        run = client.mine_rules(spec, data={"rows": generate_noise_rows(150, seed)})
    stored = list(client.list_rules())
    assert len(stored) > len(run.rules) > 400
    current_ids = query_database(kb, "SELECT id FROM rules WHERE NOT is_superseded ORDER BY id")
    assert [(int(rule.id),) for rule in stored] == current_ids
    for (filter_options, predicate), (order, key), scope in product(FILTERS, ORDERS.items(), (None, run)):
        expected = [rule.id for rule in sorted(filter(predicate, run.rules if scope else stored), key=key)]
        assert [
            rule.id for rule in client.list_rules(scope, order_by=order, page_size=170, **filter_options)
        ] == expected


def test_list_rules_all_collections_are_in_insertion_order(client):
    for collection, value in ("b", 1), ("a", 2), ("b", 3):
        client.add_rules(f"if x == {value} then y == 1", collection)
    assert [(rule.collection, rule.if_text[-1]) for rule in client.list_rules(page_size=1)] == [
        ("b", "1"),
        ("a", "2"),
        ("b", "3"),
    ]
    assert len(list(client.list_rules(collection="b", order_by="lift", page_size=1))) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "lfit > 1"}, 'mean "lift"'),
        ({"where": "lift"}, "such as"),
        ({"order_by": "lift up"}, "order by"),
    ],
)
def test_list_rules_invalid_filter_raises_with_remedy(client, options, message):
    with pytest.raises(InvalidInput, match=message):
        list(client.list_rules(**options))


def test_list_rules_invalid_page_token_raises(client):
    with pytest.raises(InvalidInput, match="previous page"):
        client._call_unary(client.knowledge_base.ListRules, ListRulesRequest(page_token="nan:1"))
