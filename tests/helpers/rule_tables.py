"""A small table with a few hundred association rules, and the state that a reader can observe of them."""

import sqlite3
from contextlib import closing

import numpy as np

from genlore import Client

COLLECTION = "shop"
SPEC = {
    "name": COLLECTION,
    "collection": COLLECTION,
    "data": {"rows": {}},
    "let": {"is_large": "size > 1"},
    "encoding": {"type": "rules", "keep": "all", "max_conditions": 2},
    "constraints": [{"require": "count >= 4"}, {"require": "confidence >= 0.4"}],
}


def build_rows(seed, row_count=120):
    rng = np.random.default_rng(seed)
    factor = rng.integers(3, size=row_count)

    def draw_codes():
        return np.where(rng.random(row_count) < 0.6, factor, rng.integers(3, size=row_count))

    return {
        "id": [f"p{seed}x{row}" for row in range(row_count)],
        "color": np.array(["red", "grün", 'say "blue"'])[draw_codes()].tolist(),
        "tutor": np.array(["p1x7", "tom", ""])[draw_codes()].tolist(),
        "shape": np.array(["ring", "cube", "cone"])[draw_codes()].tolist(),
        "size": draw_codes().tolist(),
    }


def mine_rules(client: Client, seed, **options):
    return client.mine_rules(SPEC, data={"rows": build_rows(seed)}, seed=1, **options)


def query_rows(kb, sql):
    with closing(sqlite3.connect(kb)) as db:
        return db.execute(sql).fetchall()


def read_rule_state(client: Client, kb):
    """Return the collection's rules as the API and the SQL view show them."""
    rules = [rule.message for rule in client.list_rules(collection=COLLECTION)]
    histories = [client.get_rule_history(rule.id) for rule in rules[:: len(rules) // 3 + 1]]
    return {
        "rules": rules,
        "by lift": [rule.id for rule in client.list_rules(collection=COLLECTION, order_by="lift")],
        "evidence": [[measurement.rule for measurement in history.measurements] for history in histories],
        "view": query_rows(kb, "SELECT * FROM rule_measures ORDER BY id"),
    }
