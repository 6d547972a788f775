"""Replace the stored means of a run's rules, and coarsen the figures that were derived from them."""

import json
from collections.abc import Iterable, Sequence

from sqlite_utils import Database

from genlore_kb.sql import to_json


def list_mean_rules(db: Database, run: int) -> list[tuple[int, str, dict[str, str]]]:
    """Return the position, text and definitions of each rule for which the run measured a mean."""
    sql = """SELECT e.position, 'if ' || r.if_text || ' then ' || r.then_text, coalesce(r.definitions, '{}')
        FROM rule_evidence e JOIN rules r ON r.id = e.rule WHERE e.run = ? AND e.mean IS NOT NULL"""
    return [
        (position, text, dict(json.loads(formulas))) for position, text, formulas in db.execute(sql, [run])
    ]


def replace_means(db: Database, run: int, measures: Iterable[tuple[int, Sequence[float]]]) -> None:
    """Set the `MEAN_MEASURES` at each position. The run's score keeps one significant digit."""
    sql = """UPDATE rule_evidence SET mean = ?, mean_shift = ?, impact = ?, fitness = NULL
        WHERE run = ? AND position = ?"""
    db.conn.executemany(sql, [(*values, run, position) for position, values in measures])
    db.conn.create_function("coarsen", 1, lambda value: value and float(f"{value:.1g}"))
    db.execute(
        "UPDATE terms SET value = coarsen(value), contribution = coarsen(contribution) WHERE run = ?", [run]
    )
    db.execute("UPDATE convergence SET score = coarsen(score) WHERE run = ?", [run])
    [stored] = db.execute("SELECT coalesce(measures, '[]') FROM runs WHERE id = ?", [run]).fetchone()
    remaining = [measure for measure in json.loads(stored) if measure[0] != "overall mean"]
    db.execute("UPDATE runs SET score = coarsen(score), measures = ? WHERE id = ?", [to_json(remaining), run])
