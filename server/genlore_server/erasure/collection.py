"""Find and remove every mention of a person in a collection, in one transaction."""

from collections import defaultdict
from dataclasses import replace

from sqlite_utils import Database

from genlore_api.v1.upkeep_pb2 import EraseItemResponse
from genlore_core.tables.erasure.header_mentions import make_unique_name
from genlore_kb.admin import deletion, erasure
from genlore_kb.rules import delete
from genlore_kb.runs import datasets, runs
from genlore_kb.sql import to_json, update_run
from genlore_server.erasure.group_statistics import update_group_statistics
from genlore_server.erasure.identification import Identification, InputGroup, identify_person
from genlore_server.erasure.leftovers import find_leftovers, find_unchecked_group_names
from genlore_server.erasure.person import Person
from genlore_server.erasure.references import ColumnChanges
from genlore_server.erasure.rule_means import update_rule_means
from genlore_server.erasure.specs import erase_from_spec
from genlore_server.erasure.tables import DatasetChange, erase_from_dataset


def erase_person(db: Database, collection: str, item: str) -> EraseItemResponse:
    """Erase the person with the id, email or name `item`. Raise `InvalidStateError` if it is ambiguous."""
    identification = identify_person(db, collection, item)
    replacements = _plan_replacements(db, identification)
    identity = replace(identification.identity, replacements=frozenset(replacements.items()))
    inputs_by_foreign_ids = defaultdict(list)
    for input_group in identification.inputs:
        inputs_by_foreign_ids[input_group.foreign_ids].append(input_group)

    report = EraseItemResponse(name_known=bool(identity.names))
    # This needs the person's memberships, so it precedes their deletion.
    unchecked_names = list(find_unchecked_group_names(db, identification))
    eraser = _Eraser(db, collection, report)
    for foreign_ids, inputs in inputs_by_foreign_ids.items():
        eraser.erase_from_inputs(inputs, Person(identity.exclude_ids(foreign_ids)))
    spec_ids = [run.spec or 0 for input_group in identification.inputs for run in input_group.runs[:1]]
    deletion.delete_unused_inputs(db, spec_ids, sorted(eraser.replaced_datasets - eraser.current_datasets))

    person = Person(identity.exclude_ids(identification.reused_ids))
    report.rules_removed, runs_with_erased_rules = delete.erase_rules(
        db, collection, person.is_mentioned_in, eraser.removed_columns, eraser.removed_names
    )
    for run_id in eraser.invalidated_runs:
        update_rule_means(db, run_id)
    erasure.scrub_audit_records(db, collection, person)
    changed = eraser.changed_runs | set(runs_with_erased_rules)
    invalidated = (
        eraser.invalidated_runs
        | changed
        | deletion.find_dependent_runs(db, changed | eraser.invalidated_runs)
    )
    erasure.clear_request_fingerprints(db, invalidated)
    invalidated &= {
        run.id for input_group in identification.inputs if input_group.text for run in input_group.runs
    }
    deletion.mark_unreplayable(db, invalidated, "somebody was erased from what it read")

    report.leftovers.extend([*find_leftovers(db, collection, identification), *unchecked_names])
    is_changed = changed or report.datasets or report.specs_changed or report.rules_removed
    report.found = bool(is_changed or report.leftovers)
    report.known_as.extend(sorted({item, *identity.texts}))
    report.changed_runs.extend(map(str, sorted(changed)))
    report.unreplayable_runs.extend(map(str, sorted(invalidated)))
    return report


def _plan_replacements(db: Database, identification: Identification) -> dict[str, str]:
    """Choose new group and table names, which must stay distinct within a run and agree with its spec."""
    person = Person(identification.identity.exclude_ids(identification.reused_ids))
    new_names: dict[str, str] = {}
    used_names: set[str] = set()
    for input_group in identification.inputs:
        used_names |= input_group.datasets.keys()
        new_names |= {name: person.scrub_label(name) for name in input_group.datasets}
        for run in input_group.runs:
            group_names = erasure.list_group_names(db, run.id).values()
            used_names |= set(group_names)
            scrub = person.scrub_label if run.action in ("import", "score") else person.scrub_text
            new_names |= {name: new_name for name in group_names if (new_name := scrub(name)) != name}
    replacements: dict[str, str] = {}
    for name, new_name in sorted(new_names.items()):
        if new_name != name:
            replacements[name] = make_unique_name(new_name, [*used_names, *replacements.values()])
    return replacements


class _Eraser:
    """Applies the erasure to datasets, specs and results, and records what changed."""

    def __init__(self, db: Database, collection: str, report: EraseItemResponse) -> None:
        self.db, self.collection, self.report = db, collection, report
        self.changed_runs: set[int] = set()
        self.invalidated_runs: set[int] = set()
        self.replaced_datasets: set[int] = set()
        self.current_datasets: set[int] = set()
        self.removed_columns: set[str] = set()
        self.removed_names: set[tuple[str, str]] = set()

    def erase_from_inputs(self, inputs: list[InputGroup], person: Person) -> None:
        db = self.db
        used = {dataset.id: dataset for input_group in inputs for dataset in input_group.datasets.values()}
        changes = {id: self._erase_from_dataset(used[id], person) for id in sorted(used)}
        new_hashes = {used[id].hash: change.new_hash for id, change in changes.items() if change.is_changed}
        run_ids = [run.id for input_group in inputs for run in input_group.runs]
        affected_groups = erasure.erase_from_groupings(db, run_ids, person)
        for input_group in inputs:
            own_changes = {name: changes[dataset.id] for name, dataset in input_group.datasets.items()}
            # An experiment has no datasets, but its spec names the columns of its trials' datasets.
            columns = ColumnChanges((own_changes or changes).values())
            self._update_input(input_group, person, own_changes, new_hashes, columns)
            self.removed_columns |= columns.removed
            items = input_group.spec and own_changes.get(next(iter(input_group.spec.data), ""))
            for run in input_group.runs:
                if groups := items and erasure.erase_rows_by_number(db, run.id, items.removed_rows):
                    affected_groups[run.id] = groups
                if columns.removed and run.kind == "clusters":
                    affected_groups[run.id] = list(erasure.list_group_names(db, run.id))
                elif columns.removed:
                    erasure.remove_group_statistics(db, run.id, columns.removed)
        self.changed_runs |= affected_groups.keys() | erasure.erase_from_texts(db, run_ids, person)
        self.changed_runs |= erasure.erase_from_vectors(db, run_ids, person)
        for id, groups in affected_groups.items():
            update_group_statistics(db, runs.get_run(db, id), groups)

    def _erase_from_dataset(self, dataset: datasets.DatasetSummary, person: Person) -> DatasetChange:
        change = erase_from_dataset(self.db, self.collection, dataset, person, self.report)
        self.current_datasets.add(change.new_id)
        self.removed_names |= change.removed_names
        if change.is_changed:
            self.replaced_datasets.add(dataset.id)
        return change

    def _update_input(
        self,
        input_group: InputGroup,
        person: Person,
        changes: dict[str, DatasetChange],
        new_hashes: dict[str, str],
        columns: ColumnChanges,
    ) -> None:
        """Point the input's runs to the erased datasets and spec."""
        links = {new_hashes.get(name) or person.scrub_text(name): c.new_id for name, c in changes.items()}
        is_relinked = links != {name: dataset.id for name, dataset in input_group.datasets.items()}
        text = input_group.text and erase_from_spec(
            input_group.text, person, self.collection, new_hashes, columns
        )
        for run in input_group.runs:
            if is_relinked:
                erasure.relink_datasets(self.db, run.id, links)
            if text and text is not input_group.text:
                spec_id = runs.save_spec(self.db, self.collection, text.text)
                update_run(self.db, run.id, {"spec": spec_id, "overrides": to_json(text.overrides)})
        self.report.specs_changed += text is not input_group.text
        if is_relinked or text is not input_group.text:
            self.invalidated_runs |= {run.id for run in input_group.runs}
