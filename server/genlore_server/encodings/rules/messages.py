"""Convert stored rules to API messages."""

import json
import math
from collections.abc import Iterable, Sequence
from operator import attrgetter

import numpy as np
from sqlite_utils import Database

from genlore_api.v1.rule_types_pb2 import Rule, RuleSummary
from genlore_core.results.rules import MEASURES, RULE_STATISTICS, ContingencyCounts
from genlore_kb.rules import read
from genlore_kb.rules.read import StoredRule

_SUMMARY_RULE_COUNT = 20
_CLASSIFIER_SUMMARY_RULE_COUNT = 1000
RATIOS = ("support", "confidence", "lift", "leverage", "coverage", "recall", "f1", "conviction")
assert {"count", *RATIOS} == MEASURES.keys()


def compute_ratios(*counts: Sequence[int]) -> dict[str, list[float]]:
    """Return each of `RATIOS` for the fields of `ContingencyCounts`. An undefined one is NaN."""
    table = ContingencyCounts(*(np.array(values, np.int64) for values in counts))
    return {name: table.compute_measure(name).tolist() for name in RATIOS}


def build_rule_messages(rules: Iterable[StoredRule]) -> list[Rule]:
    rules = list(rules)
    ratios = compute_ratios(
        *([*map(attrgetter(name), rules)] for name in ("count", "covered", "concluded", "rows"))
    )
    return [
        Rule(
            id=str(rule.id),
            collection=rule.collection,
            if_text=rule.if_text,
            then_text=rule.then_text,
            definitions=json.loads(rule.definitions) if rule.definitions else None,
            prediction=rule.prediction,
            verdict=rule.verdict,  # type: ignore[arg-type]
            because=str(rule.because) if rule.because else None,
            because_text=rule.because_text,
            earlier_confidence=rule.earlier,
            run=str(rule.run) if rule.run else None,
            rows=rule.rows,
            covered=rule.covered,
            count=rule.count,
            p_value=rule.p_value,
            fitness=rule.fitness,
            stated=rule.stated,
            fired=rule.fired,
            correct=rule.correct,
            subsumed_by=str(rule.subsumed_by) if rule.subsumed_by else None,
            first_version=str(rule.first_version) if rule.first_version else None,
            is_superseded=bool(rule.is_superseded),
            decision=rule.decision,
            is_repeat=bool(rule.is_repeat),
            **{name: getattr(rule, name) for name in RULE_STATISTICS},
            **{name: values[index] for name, values in ratios.items() if not math.isnan(values[index])},
        )
        for index, rule in enumerate(rules)
    ]


def load_run_rule_messages(db: Database, run: int) -> list[Rule]:
    return build_rule_messages(read.load_run_rules(db, run))


def build_summary_message(db: Database, run: int) -> RuleSummary:
    summary = read.load_rule_set_summary(db, run)
    return RuleSummary(
        rule_count=sum(summary.verdicts.values()),
        verdicts=summary.verdicts,
        first=build_rule_messages(
            read.load_run_rules(
                db, run, _CLASSIFIER_SUMMARY_RULE_COUNT if summary.is_classifier else _SUMMARY_RULE_COUNT
            )
        ),
        is_classifier=summary.is_classifier,
        faded_count=summary.faded,
        faded=build_rule_messages(read.load_weakened_rules(db, run, _SUMMARY_RULE_COUNT))
        if summary.faded
        else None,
        subsumed_count=summary.subsumed,
        seen_row_count=summary.seen_rows,
    )
