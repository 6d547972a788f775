"""The result handler for rule sets."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sqlite_utils import Database

from genlore_api.v1 import runs_pb2
from genlore_core.problem import RunInputs
from genlore_core.results.rules import InputRules, RuleSet
from genlore_core.results.run import Result
from genlore_core.spec.models import Spec
from genlore_core.spec.rules import reads_stored_rules
from genlore_kb.rules import column_store, delete, packing, query, write
from genlore_kb.rules.query import Filter
from genlore_kb.runs import runs
from genlore_kb.runs.runs import StoredRun
from genlore_server.encodings.base import ResultHandler
from genlore_server.encodings.result_table import ResultTable
from genlore_server.encodings.rules import export, messages

_EVALUATION_ACTIONS = ("add", "recheck")  # the actions that evaluate input rules instead of mining


class RuleSetHandler(ResultHandler):
    def load_current_inputs(self, db: Database, spec: Spec[Any]) -> RunInputs:
        return (
            RunInputs(rules=write.load_stored_rules(db, spec.collection))
            if reads_stored_rules(spec)
            else RunInputs()
        )

    def record_run_inputs(self, db: Database, run: int, run_inputs: RunInputs) -> None:
        if run_inputs.rules:
            write.save_input_snapshot(db, runs.get_run(db, run).collection, run, run_inputs.rules)

    def load_run_inputs(self, db: Database, run: StoredRun) -> RunInputs:
        if run.action in _EVALUATION_ACTIONS:
            return RunInputs(initial_solution=self.load_solution(db, run))
        return RunInputs(rules=write.load_input_snapshot(db, run.collection, run.id))

    def save_solution(self, db: Database, run: StoredRun, result: Result[RuleSet]) -> None:
        from genlore_server.encodings.rules.comparison import compare_with_stored_rules  # loads the kernels

        compare_rules = partial(compare_with_stored_rules, db, run)
        write.save_rule_set(db, run.collection, run.id, result.solution, compare_rules)

    def prepare_collection(self, db: Database, collection: str) -> None:
        packing.unpack_rules(db, collection)

    def prepare_deletion(self, db: Database, run: StoredRun) -> None:
        delete.delete_run_evidence(db, run.collection, run.id)

    def populate_message(self, db: Database, run: StoredRun, message: runs_pb2.Run) -> None:
        message.rules.CopyFrom(messages.build_summary_message(db, run.id))

    def matches_stored_solution(self, db: Database, run: StoredRun, result: Result[RuleSet]) -> bool:
        stored, fields = query.select_all_rules(db, Filter([run.collection], run.id))
        replayed, rule_count = result.solution, len(stored)
        if rule_count != len(replayed) or not rule_count:
            return rule_count == len(replayed)
        counts = column_store.encode_counts(replayed.counts)
        if not all((fields[name] == values).all() for name, values in counts.items()):
            return False
        combined = stored + replayed.rules  # encodes both with one vocabulary
        sides = (combined.antecedents, combined.consequents)
        return all(np.array_equal(side[:rule_count], side[rule_count:]) for side in sides)

    def load_solution(self, db: Database, run: StoredRun) -> InputRules:
        rules, fields = query.select_all_rules(db, Filter([run.collection], run.id))
        return InputRules(
            rules,
            fields.get("stated") if run.action == "add" else None,
            run.action not in _EVALUATION_ACTIONS,
        )

    def build_table(self, db: Database, run: StoredRun, options: Mapping[str, str]) -> ResultTable:
        return export.build_run_table(db, run.id)


HANDLER = RuleSetHandler()
