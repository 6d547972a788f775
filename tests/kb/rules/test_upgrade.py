"""The rules of a knowledge base that release 0.1.0 wrote."""

import sqlite3
from contextlib import closing
from pathlib import Path

from genlore import Client
from tests.helpers.service import check_database_integrity, query_database

SELECT_EVIDENCE = "SELECT run, position, verdict, count, covered, concluded, rows, p_value FROM rule_evidence"


def test_upgrade_gives_each_near_copy_a_version_and_keeps_all_evidence(kb):
    with closing(sqlite3.connect(kb)) as db:
        db.executescript((Path(__file__).parent / "near_copies_001.sql").read_text(encoding="utf-8"))
    evidence = sorted(query_database(kb, SELECT_EVIDENCE))
    with Client.local(kb) as client:
        assert sorted(query_database(kb, SELECT_EVIDENCE)) == evidence
        measurements = client.get_rule_history(1).measurements
        assert [(m.rule.id, m.rule.if_text, m.rule.is_repeat) for m in measurements] == [
            ("1", "age >= 62", False),
            ("2", "age >= 65", False),
            ("1", "age >= 62", True),
            ("3", "age >= 63", False),
        ]
        assert [rule.if_text for rule in client.list_rules()] == ["age >= 63"]
        predictions = client.apply_rules(None, [{"age": 62}, {"age": 63}])
        assert [row.prediction for row in predictions] == [None, "yes"]
        rows = [{"age": 40.5 + n / 2, "discount": "yes" if n % 4 else "no"} for n in range(100)]
        assert [rule.verdict for rule in client.recheck_rules(None, rows).rules] == ["weakened"]
    assert check_database_integrity(kb)
