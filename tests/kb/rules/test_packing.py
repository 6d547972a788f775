"""A packed result behaves exactly as one that has rows."""

import pytest

from genlore import Client, NotFound
from genlore_kb.rules import column_store, packing
from tests.helpers.rule_tables import COLLECTION, SPEC, build_rows, mine_rules, query_rows, read_rule_state

CHANGES = {
    "approve": lambda client: client.approve_rule(70),
    "delete rule": lambda client: client.delete_rule(3),
    "mine": lambda client: mine_rules(client, seed=2),
    "recheck": lambda client: client.recheck_rules(None, build_rows(seed=3), collection=COLLECTION),
    "add": lambda client: client.add_rules('color == "red" => shape == "cone"', COLLECTION),
    "erase": lambda client: client.erase("p1x7", COLLECTION, confirm=True),
}


@pytest.fixture
def stores(tmp_path, monkeypatch):
    """A client and a file for the same rules, first as rows and then packed, after another collection's."""
    monkeypatch.setattr(column_store, "CHUNK_SIZE", 50)
    monkeypatch.setattr(packing, "_BATCH_SIZE", 128)
    paths = tmp_path / "rows.db", tmp_path / "packed.db"
    with Client.local(paths[0]) as with_rows, Client.local(paths[1]) as packed:
        for client, min_count in ((with_rows, 10**6), (packed, 100)):
            monkeypatch.setattr(packing, "MIN_PACKED_RULE_COUNT", min_count)
            client.add_rules(["a == 1 => b == 1", "a == 2 => b == 1"], "other")
            assert mine_rules(client, seed=1).message.rules.rule_count > 128
        assert query_rows(paths[1], "SELECT count(*) FROM rules") == [(2,)]
        yield list(zip((with_rows, packed), paths, strict=True))


def test_packed_rules_read_as_rows(stores):
    def read_results(client, kb):
        return read_rule_state(client, kb) | {
            "counts": [collection.rules for collection in client.list_collections()],
            "summary": client.get_run(2).message.rules,
            "run": [rule.message for rule in client.list_rules(2)],
            "all collections": [rule.message for rule in client.list_rules(order_by="confidence")],
            "filtered": [rule.id for rule in client.list_rules(collection=COLLECTION, where=["lift > 1.5"])],
            "by mean": [rule.id for rule in client.list_rules(collection=COLLECTION, order_by="mean")],
            "listings": [
                client.list_rules(run, **options).to_arrow().to_pylist()
                for run in (2, None)
                for options in (
                    {"collection": COLLECTION, "order_by": "lift"},
                    {"collection": COLLECTION, "order_by": "lift", "where": ["lift > 2.3"]},
                    {"order_by": "count"},
                )
            ],
            "export": client.export(2, format="csv"),
            "predictions": client.apply_rules(None, build_rows(seed=2), collection=COLLECTION)
            .to_arrow()
            .to_pylist(),
            "provenance": [node.id for node in client.provenance(rule=100).nodes],
            "replay": client.replay(2).outcome,
            "problems": list(client.verify_database().problems),
        }

    expected, actual = (read_results(*store) for store in stores)
    assert actual == expected


@pytest.mark.parametrize("change", CHANGES)
def test_change_unpacks_rules_to_the_same_rows(stores, change):
    def read_results(client, kb):
        CHANGES[change](client)
        tables = ("rules", "rule_evidence", "packed_rules", "packed_rule_sets", "staged_writes")
        return read_rule_state(client, kb) | {
            name: query_rows(kb, f"SELECT * FROM {name}") for name in tables
        }

    expected, actual = (read_results(*store) for store in stores)
    assert actual == expected


def test_erasure_that_matches_no_rule_leaves_rules_packed(stores):
    client, kb = stores[1]
    assert client.erase("p1x8", COLLECTION, confirm=True).found
    assert query_rows(kb, "SELECT run FROM packed_rule_sets") == [(2,)]


def test_erase_preview_counts_packed_rules(stores):
    expected, actual = (client.erase("p1x7", COLLECTION, confirm=False) for client, _ in stores)
    assert actual.rules_removed == expected.rules_removed > 0


def test_delete_run_deletes_packed_rules(stores):
    client, kb = stores[1]
    client.delete_run(2)
    assert not query_rows(kb, "SELECT 1 FROM packed_rules")
    assert [rule.collection for rule in client.list_rules()] == ["other"] * 2
    with pytest.raises(NotFound):
        client.get_rule_history(10)
    assert min(int(rule.id) for rule in mine_rules(client, seed=1).rules) > 130  # an id is never reused


def test_packed_fitness_keeps_extreme_values(stores):
    spec = SPEC | {"collection": "extreme", "fitness": [{"maximize": "conviction"}]}
    rows = build_rows(seed=1)
    rows["copy"] = rows["shape"]
    expected, actual = (client.mine_rules(spec, data={"rows": rows}).rules for client, _ in stores)
    assert [rule.fitness for rule in actual] == [rule.fitness for rule in expected]
