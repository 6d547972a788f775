"""A run's display in a notebook. It needs only the `Run` message, so it makes no call."""

from collections.abc import Iterable
from itertools import count, islice
from typing import Any

from genlore._html import render_heading, render_table
from genlore_api.formatting import format_number
from genlore_api.v1.rule_types_pb2 import Rule
from genlore_api.v1.runs_pb2 import Run

_MAX_MEMBERS = 8
_RULE_MEASURES = ("count", "covered", "confidence", "lift")
_MEAN_RULE_MEASURES = ("covered", "mean", "mean_shift")


def render_run(run: Run) -> str:
    title = f"Run {run.id} of {run.name}: {Run.State.Name(run.state).lower()}"
    if run.HasField("score") and not run.HasField("experiment"):
        title += f", score {format_number(run.score)}"
    violations = (f"Not met: {c.label}. {c.detail}" for c in run.constraints if not c.met)
    terms = ((term.label, term.value, term.unit) for term in run.terms)
    return (
        render_heading(title, [run.error, run.experiment.conclusion, *violations, *run.notes])
        + render_table(["term", "value", "unit"], terms, len(run.terms))
        + _render_solution(run)
    )


def render_rules(rules: list[Rule], rule_count: int | None) -> str:
    measures = _MEAN_RULE_MEASURES if any(rule.HasField("mean") for rule in rules) else _RULE_MEASURES
    rows = (
        (
            rule.id,
            rule.if_text,
            rule.then_text,
            *(get_field(rule, name) for name in measures),
            Rule.Verdict.Name(rule.verdict).lower(),
        )
        for rule in rules
    )
    return render_table(["rule_id", "if", "then", *measures, "verdict"], rows, rule_count)


def get_field(message: Any, name: str) -> Any:
    """Return None for a field that is optional and unset."""
    field = message.DESCRIPTOR.fields_by_name.get(name)
    return None if field and field.has_presence and not message.HasField(name) else getattr(message, name)


def _render_solution(run: Run) -> str:
    rows: Iterable[Any]
    if run.front:
        labels = [term.label for term in run.front[0].terms]
        rows = ((s.solution, s.score, *(term.value for term in s.terms)) for s in run.front)
        return render_table(["solution", "score", *labels], rows, len(run.front))
    match run.WhichOneof("solution"):
        case "grouping":
            return _render_groups(run)
        case "rules":
            return render_rules(list(run.rules.first), run.rules.rule_count)
        case "experiment":
            columns = ("problem", "variant", "trials", "feasible", "mbf", "best", "seconds")
            rows = ([get_field(cell, name) for name in columns] for cell in run.experiment.cells)
            return render_table(columns, rows, len(run.experiment.cells))
    if variables := run.vector.variables:
        rows = ((v.name, getattr(v, v.WhichOneof("value") or "text")) for v in variables)
        return render_table(["name", "value"], rows, len(variables))
    ids = [run.vector.ids] if run.vector.ids else []
    rows = zip(count(1), run.vector.values, *ids)
    return render_table(["position", "value", *["id"] * len(ids)], rows, len(run.vector.values))


def _render_groups(run: Run) -> str:
    groups, names = run.grouping.groups, run.grouping.names
    rows = (
        (
            f"Round {group.round}: {group.name}" if group.round else group.name,
            len(group.members),
            ", ".join(names.get(item, item) for item in islice(group.members, _MAX_MEMBERS))
            + ", …" * (len(group.members) > _MAX_MEMBERS),
        )
        for group in groups
    )
    table = render_table(["group", "size", "members"], rows, len(groups))
    return table + f"<p>In no group: {len(run.grouping.unplaced):,}.</p>" * bool(run.grouping.unplaced)
