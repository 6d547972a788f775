"""A run's summary: its score, each term's value and each constraint's state."""

import importlib
from typing import Any

from genlore import Client, Run
from genlore_api.bounds import describe_bound, describe_term_bounds
from genlore_api.formatting import STOP_REASONS, format_count, format_number, format_quantity, inflect_unit
from genlore_api.v1.runs_pb2 import Term
from genlore_cli.output import format_items, format_list, message_to_dict, print_json, print_line, print_table
from genlore_cli.output_file import OutputFile, export_run
from genlore_cli.views.fronts import print_front

_VIEW_MODULES = {
    "grouping": "genlore_cli.views.groupings",
    "rules": "genlore_cli.views.rules",
    "vector": "genlore_cli.views.vectors",
    "experiment": "genlore_cli.views.experiments",
}
"""By the field of `Run.solution` that is set. They are imported on demand."""


def present_run(
    client: Client, run: Run, output: OutputFile | None, as_json: bool, **extra_fields: Any
) -> None:
    """Print the run, and write it to `output`. `extra_fields` adds to the JSON."""
    if as_json:
        print_json(run_to_dict(client, run) | extra_fields)
    else:
        _print_run(client, run)
    if output and run.score is not None:
        export_run(client, run, output)


def run_to_dict(client: Client, run: Run) -> dict[str, Any]:
    solution = run.message.WhichOneof("solution")
    summary = type(run.message)()
    summary.CopyFrom(run.message)
    for field in ("solution", "id", "convergence"):
        summary.ClearField(field)
    fields = {"run": run.id, "score": None} | message_to_dict(summary) | {"state": run.state}
    del fields["id"], fields["convergence"]
    return fields | (_load_view(solution).solution_to_dict(client, run) if solution else {})


def _load_view(solution: str) -> Any:
    return importlib.import_module(_VIEW_MODULES[solution])


def _print_run(client: Client, run: Run) -> None:
    if solution := run.message.WhichOneof("solution"):
        _load_view(solution).print_solution(client, run)
        print_line()
    if run.front:
        print_front(run)
        print_line()
    if run.terms:
        has_priorities = any(term.priority for term in run.terms)
        header = ["Term", *["Priority"] * has_priorities, "Weight", "Adds", "At random", "Value", ""]
        print_table(header, (_build_term_row(term, has_priorities) for term in run.terms))
        for term in run.terms:
            for detail in term.details:
                print_line(f"  {detail.name}: {format_quantity(detail.value, detail.unit)}")
            if term.items:
                phrase = _describe_shortfall(run, term.term_type)
                print_line(f"  {term.label} {phrase} {format_items(term.items, run.names)}")
        print_line()
    for constraint in run.constraints:
        if constraint.met:
            print_line(f"met      {constraint.label}", "green")
        else:
            print_line(f"NOT MET  {constraint.label}: {constraint.detail}", "bold red")
            if constraint.items:
                print_line(f"         for {format_items(constraint.items, run.names)}")
            if constraint.groups:
                print_line(f"         in {format_list(constraint.groups)}")
    if run.conflict.reason:
        print_line(run.conflict.reason, "bold")
    missing_notes = [
        f"{part.label} leaves out {part.missing:,} with no value." for part in _list_terms_with_missing(run)
    ]
    for note in (*missing_notes, *run.notes):
        print_line(f"Note: {note}", "yellow")
    for measure in run.measures:
        print_line(f"{measure.name}: {format_quantity(measure.value, measure.unit)}")
    if bound_text := describe_bound(run.message):
        print_line(bound_text)
        for text in describe_term_bounds(run.message):
            print_line(f"  {text}")
    print_line(_format_summary(run), "bold")


def _list_terms_with_missing(run: Run) -> list[Any]:
    parts: list[Any] = [*run.terms, *run.constraints]
    return [part for part in parts if part.missing]


def _describe_shortfall(run: Run, term_type: str) -> str:
    """Return what a term's `items` lack. One that has several groups may be satisfied in the others."""
    members = [member for group in run.message.grouping.groups for member in group.members]
    if len(set(members)) < len(members):
        return "is not met in every group for"
    return "is not met for" if term_type in ("stable", "allow") else "gave nothing to"


def _build_term_row(term: Term, has_priorities: bool) -> list[object]:
    random = term.random if term.HasField("random") else None
    return [
        term.label,
        *[term.priority] * has_priorities,
        term.weight,
        term.contribution,
        random,
        term.value,
        inflect_unit(term.unit, term.value),
    ]


def _format_summary(run: Run) -> str:
    title = f"Run {run.id} ({run.name})"
    if run.score is None:
        return f"{title} is {run.state}. {run.error}".strip()
    if run.action == "import":
        return f"{title} was imported."
    if run.action == "experiment":
        trials = format_count(round(run.score or 0), "trial")
        return f"{title} has {trials}, which searched for {run.search_seconds:.1f} s."
    if run.solution_number:
        title += f", solution {run.solution_number} of run {run.parent},"
    if run.front:
        title += f" has a front of {len(run.front):,}, of which the best"
    score = f"{title} scores {format_number(run.score)}{' (lower is better)' * run.lower_is_better}"
    score += "." if run.feasible else ", and does not meet its constraints."
    if not run.stop_reason:
        return score
    work = f"{format_count(run.evaluations, 'evaluation')} in {run.search_seconds:.2f} s with seed {run.seed}"
    reason = STOP_REASONS.get(run.stop_reason, run.stop_reason)
    return f"{score} The search made {work}, and stopped because {reason}."
