"""Load the past measurements of rules as arrays, for pooling."""

from collections import defaultdict

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Ints
from genlore_core.results.rule_evidence import EvidenceLog
from genlore_kb.sql import to_json

COUNT_COLUMNS = ("count", "covered", "concluded", "rows")
_BATCH_SIZE = 1 << 16
_SELECT_LOG = f"""
    SELECT k.key, run, verdict, is_repeat, action IN ('solve', 'describe'), algorithm = 'enumeration',
        stated, earlier, {", ".join(COUNT_COLUMNS)},
        {", ".join(f"coalesce(new_{name}, {name})" for name in COUNT_COLUMNS)}
    FROM json_each(?) k LEFT JOIN rule_evidence ON rule = k.value LEFT JOIN runs ON runs.id = run"""


def load_evidence_log(db: Database, rule_ids: Ints) -> EvidenceLog:
    """Return the measurements of at least one rule. The log numbers the rules as `rule_ids` orders them."""
    cursor = db.execute(_SELECT_LOG, [to_json(rule_ids.tolist())])
    matrix = np.vstack(
        [np.array(rows, np.float64) for rows in iter(lambda: cursor.fetchmany(_BATCH_SIZE), [])]
    )
    columns = matrix[np.lexsort((matrix[:, 1], matrix[:, 0]))].T
    rule, run, verdict = np.nan_to_num(columns[:3]).astype(np.int64)
    counts, new_counts = np.split(np.nan_to_num(columns[8:]).astype(np.int64), 2)
    return EvidenceLog(rule, run, verdict, counts, new_counts, *(columns[3:6] > 0), *columns[6:8])


def group_runs_by_input(db: Database, run_ids: list[int]) -> list[list[int]]:
    """Group the runs that had the same spec and tables. The group of the latest run comes first."""
    sql = """
        SELECT id, spec, overrides, (SELECT group_concat(dataset) FROM run_datasets WHERE run = runs.id)
        FROM runs WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id DESC"""
    groups = defaultdict(list)
    for run, *inputs in db.execute(sql, [to_json(run_ids)]):
        groups[tuple(inputs)].append(run)
    return list(groups.values())
