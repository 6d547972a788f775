"""Build for packed rules the values that a query returns for rules that have rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Array
from genlore_core.results.rules import Rules, Verdict
from genlore_kb.rules import packing, rows
from genlore_kb.rules.column_store import Fields
from genlore_kb.rules.packing import PackedRuleSet

_REAL_COLUMNS = ("p_value", "fitness")


def build_columns(packed: PackedRuleSet, rules: Rules, evidence: Fields) -> dict[str, Sequence[Any]]:
    """Return the fields of `StoredRule` by name, except `because_text` and those that are all NULL."""
    because = evidence["because"]
    general = np.where(evidence["verdict"] == Verdict.SUBSUMED, because, evidence.get("subsumed_by", np.nan))
    columns: dict[str, Any] = {name: _to_list(name, values) for name, values in evidence.items()}
    columns |= rows.format_rules(rules)._asdict() | {
        "id": columns["rule"],
        "collection": [packed.collection] * len(rules),
        "run": [packed.run] * len(rules),
        "subsumed_by": _to_list("subsumed_by", general),
        "is_superseded": [False] * len(rules),
        "is_repeat": [False] * len(rules),
    }
    for name in ("count", "covered"):
        new_counts = evidence.get(f"new_{name}", evidence[name])
        columns[f"new_{name}"] = _to_list(name, np.where(np.isnan(new_counts), evidence[name], new_counts))
    return columns


def _to_list(name: str, values: Array) -> list[Any]:
    """Convert an evidence column to the Python values that SQLite would return."""
    is_null = np.isnan(values)
    objects = (values if name in _REAL_COLUMNS else np.nan_to_num(values).astype(np.int64)).astype(object)
    objects[is_null] = None
    return list(objects.tolist())


def load_rule_texts(db: Database, packed: PackedRuleSet, rule_ids: Array) -> list[str | None]:
    """Return the text of each of the packed rules, and None where `rule_ids` is NaN."""
    texts = np.full(len(rule_ids), None, object)
    if (has_id := ~np.isnan(rule_ids)).any():
        distinct_ids, indices = np.unique(rule_ids[has_id].astype(np.int64), return_inverse=True)
        sides = packing.load_records(db, packed, distinct_ids - packed.id_offset)[0].format_texts()
        texts[has_id] = np.array(list(map("if {} then {}".format, *sides)), object)[indices]
    return list(texts.tolist())
