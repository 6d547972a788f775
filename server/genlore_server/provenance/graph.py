"""Build the graph of the runs, specs and datasets that a run or a rule was derived from."""

from collections import deque
from collections.abc import Iterable

from sqlite_utils import Database

from genlore_api.v1.provenance_pb2 import Provenance
from genlore_core.tables.table import format_count
from genlore_kb.rules import read, versions
from genlore_kb.rules.read import StoredRule
from genlore_kb.rules.verdicts import VERDICT_NAMES
from genlore_kb.rules.versions import Decision
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import fronts, history


def trace_run(db: Database, run: int) -> Provenance:
    return _add_run_ancestry(db, Provenance(), [run])


def trace_rule(db: Database, rule: StoredRule) -> Provenance:
    """Trace a rule to its evidence, to the decisions about any version, and to its earlier versions."""
    graph, version_ids = Provenance(), versions.list_versions(db, [rule.id])
    earlier_ids = [version for version in version_ids if version < rule.id]
    run_ids = _add_rule_node(db, graph, rule)
    for version in read.load_rules_by_keys(db, None, earlier_ids):
        graph.nodes[0].sources.add(node=f"rule/{version.id}", role="version")
        run_ids += _add_rule_node(db, graph, version)
    _add_decisions(graph, graph.nodes[0], versions.list_decisions(db, rule))
    return _add_run_ancestry(db, graph, run_ids)


def _add_rule_node(db: Database, graph: Provenance, rule: StoredRule) -> list[int]:
    """Add the node of one version, and return the runs that measured it."""
    evidence = read.load_rule_evidence(db, rule.id)
    attributes = {"collection": rule.collection, "verdict": VERDICT_NAMES[rule.verdict]}
    attributes |= {"because": f"rule {rule.because}: {rule.because_text}"} if rule.because else {}
    attributes |= {"decision": rule.decision} if rule.decision else {}
    label = f"if {rule.if_text} then {rule.then_text}"
    node = graph.nodes.add(id=f"rule/{rule.id}", kind="rule", label=label, facts=attributes)
    for record in evidence:
        counts = f", held for {record.count:,} of {record.covered:,}" if record.rows else ""
        node.sources.add(
            node=f"run/{record.run}", role="evidence", detail=VERDICT_NAMES[record.verdict] + counts
        )
    return [record.run for record in evidence]


def _add_decisions(graph: Provenance, subject: Provenance.Node, decisions: Iterable[Decision]) -> None:
    for decision in decisions:
        label = (
            f"rule {decision.rule} {decision.action} {_format_author(decision.caller, decision.created_at)}"
        )
        attributes = {
            name: str(value) for name, value in decision._asdict().items() if value and name != "id"
        }
        node = graph.nodes.add(
            id=f"decision/{decision.id}",
            kind="decision",
            label=f"{label}: {decision.reason}" if decision.reason else label,
            facts=attributes,
        )
        subject.sources.add(node=node.id, role="decision")


def _add_run_ancestry(db: Database, graph: Provenance, root_runs: Iterable[int]) -> Provenance:
    """Add `root_runs` and their ancestors to `graph` by breadth-first search, each node once."""
    queue = deque(dict.fromkeys(root_runs))
    seen_runs, seen_inputs = set(queue), set()
    while queue:
        run = runs.get_run(db, queue.popleft())
        node = graph.nodes.add(
            id=f"run/{run.id}", kind="run", label=_format_run_label(run), facts=_build_run_attributes(db, run)
        )
        for role, detail, source in _iterate_input_nodes(db, run):
            node.sources.add(node=source.id, role=role, detail=detail)
            if source.id not in seen_inputs:
                seen_inputs.add(source.id)
                graph.nodes.append(source)
        _add_decisions(graph, node, versions.list_deletions(db, run.id))
        for role, other in _iterate_source_runs(db, run):
            node.sources.add(node=f"run/{other}", role=role)
            if other not in seen_runs:
                seen_runs.add(other)
                queue.append(other)
    return graph


def _format_run_label(run: StoredRun) -> str:
    return f"{run.name}: {run.kind} ({run.action}), {run.state}, {_format_author(run.caller, run.created_at)}"


def _format_author(caller: str, created_at: str) -> str:
    return f"by {caller} on {created_at[:16].replace('T', ' ')} UTC"


def _build_run_attributes(db: Database, run: StoredRun) -> dict[str, str]:
    attributes = {
        "name": run.name,
        "collection": run.collection,
        "kind": run.kind,
        "action": run.action,
        "state": run.state,
        "score": run.score,
        "bound": run.bound,
        "front_size": run.front_size or None,
        "solution": fronts.get_solution_number(db, run) or None,
        "seed": run.seed,
        "algorithm": run.algorithm,
        "generations": run.generations,
        "evaluations": run.evaluations,
        "stop_reason": run.stop_reason,
        "engine_version": run.engine_version,
        "caller": run.caller,
        "created_at": run.created_at,
        "finished_at": run.finished_at,
        "unreplayable": run.unreplayable,
        "overrides": " ".join(run.overrides),
    }
    return {name: str(value) for name, value in attributes.items() if value not in (None, "")}


def _iterate_input_nodes(db: Database, run: StoredRun) -> Iterable[tuple[str, str, Provenance.Node]]:
    if run.spec is not None:
        hash = runs.get_spec_hash(db, run.spec)
        yield (
            "spec",
            "",
            Provenance.Node(id=f"spec/{hash}", kind="spec", label=run.spec_file, facts={"hash": hash}),
        )
    for name, dataset in datasets.list_run_datasets(db, run.id).items():
        attributes = {"hash": dataset.hash, "rows": str(dataset.row_count), "created_at": dataset.created_at}
        label = format_count(dataset.row_count, "row")
        yield (
            "data",
            name,
            Provenance.Node(id=f"dataset/{dataset.hash}", kind="dataset", label=label, facts=attributes),
        )


def _iterate_source_runs(db: Database, run: StoredRun) -> Iterable[tuple[str, int]]:
    if run.parent is not None:
        yield "parent", run.parent
    for grouping in history.list_run_history(db, run.id):
        yield "history", grouping
    for trial in runs.list_trials(db, run.id):
        yield "trial", trial.id
