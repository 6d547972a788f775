"""Erasure accounts for every text column of the schema."""

from genlore_kb.admin.erasure import _TEXT_COLUMNS
from genlore_kb.database import KnowledgeBase
from tests.helpers.service import query_database

REWRITTEN_TABLES = (
    "specs datasets dataset_columns unplaced vector_values rules rule_evidence rule_conditions"
    " rule_decisions audit_log"
)
NON_PERSONAL_TABLES = "collections backups erasures run_datasets vectors rule_sets _sqlite_migrations"
NON_PERSONAL_TABLES += " rule_chunks rule_chunk_fields packed_rules packed_rule_sets"
SYSTEM_COLUMNS = """
    collection kind action state caller engine_version owner created_at finished_at published_at algorithm
    stop_reason unreplayable unit bound_unit term_type basis rank_test test axis"""


def test_erasure_covers_every_text_column(kb):
    """A new column must not retain personal data by oversight."""
    KnowledgeBase(kb).close()
    sql = """
        SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND c.type = 'TEXT'"""
    unscrubbed = {
        (table, column)
        for table, column in query_database(kb, sql)
        if table not in f"{REWRITTEN_TABLES} {NON_PERSONAL_TABLES}".split()
        and column not in " ".join([SYSTEM_COLUMNS, *_TEXT_COLUMNS.get(table, {}).values()]).split()
    }
    assert unscrubbed == {
        ("runs", "overrides"),
        ("moves", "item"),
        ("member_blocks", "items"),
        ("runs", "request_fingerprint"),
    }  # erased with the spec, deleted with the move or the membership, and cleared
