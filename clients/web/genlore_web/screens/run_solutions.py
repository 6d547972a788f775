"""A run's result, for each kind of run. The report and the downloads have all of it."""

from itertools import islice

from nicegui import ui

from genlore import Run
from genlore.rules import Rule
from genlore_api.formatting import format_count, format_objective_values
from genlore_web.layout import open_section
from genlore_web.screens.cells import link_run
from genlore_web.screens.rule_list import add_rule_table
from genlore_web.tables import PAGE_SIZE, Cell, CellValue, add_facts, add_table, format_items
from genlore_web.urls import build_url

_MAX_ROWS = 500


def add_solution(run: Run) -> None:
    if run.front:
        _add_front(run)
    elif solution := run.message.WhichOneof("solution"):
        {"grouping": _add_groups, "rules": _add_rules, "vector": _add_vector, "experiment": _add_experiment}[
            solution
        ](run)


def _describe_truncation(row_count: int) -> str:
    return f"The first {_MAX_ROWS} of {row_count:,}. A download has them all." * (row_count > _MAX_ROWS)


def _add_front(run: Run) -> None:
    labels = [term.label for term in run.front[0].terms if term.weight]
    header = [
        f"{label} ({unit})" if unit else label for label, unit in zip(labels, run.front_units, strict=True)
    ]
    columns = map(format_objective_values, zip(*(solution.values for solution in run.front), strict=True))
    rows: list[list[CellValue]] = [
        [
            Cell(
                f"Solution {solution.solution}" + ", published" * solution.published, f"/runs/{solution.run}"
            ),
            *values,
            solution.score,
        ]
        for solution, *values in zip(run.front, *columns, strict=True)
    ]
    with open_section("Trade-offs", "No solution is better than another on every term. Open one to use it."):
        add_table("Trade-offs", ["Solution", *header, "Score"], rows)


def _add_groups(run: Run) -> None:
    def format_members(members: list[str]) -> str:
        return format_items([run.names.get(item, item) for item in members])

    title = run.kind.capitalize()
    rows: list[list[CellValue]] = [
        [name, len(members), format_members(members)]
        for name, members in islice(run.groups.items(), _MAX_ROWS)
    ]
    with open_section(title, _describe_truncation(len(run.groups))):
        add_table(title, ["Name", "Size", "Members"], rows)
        if run.unplaced:
            ui.label(f"In no group: {format_members(run.unplaced)}")


def _add_rules(run: Run) -> None:
    summary = run.message.rules
    hint = "The first rule that matches a row decides it." * summary.is_classifier
    with open_section("Rules", hint if summary.rule_count else "This run found no rules."):
        add_facts(
            {
                verdict.capitalize(): Cell(f"{count:,}", build_url("/rules", run=run.id, verdict=verdict))
                for verdict, count in sorted(summary.verdicts.items())
                if count
            }
        )
        if rules := list(map(Rule, summary.first[:PAGE_SIZE])):
            add_rule_table(rules)
        if summary.rule_count > len(rules):
            ui.link(
                "All " * (summary.rule_count > 1) + format_count(summary.rule_count, "rule"),
                build_url("/rules", run=run.id),
            )
    if summary.faded:
        with open_section(
            "Faded rules", f"Stored rules that are weaker on this table: {summary.faded_count:,}."
        ):
            add_rule_table(list(map(Rule, summary.faded)))


def _add_vector(run: Run) -> None:
    ids = run.vector.ids
    values = run.variables.items() or (
        (ids[index] if ids else str(index + 1), value) for index, value in enumerate(run.values)
    )
    if ids and run.vector.type == "permutation":
        values = ((str(index + 1), item) for index, item in enumerate(ids))
    with open_section("Values", _describe_truncation(len(run.vector.values))):
        add_table("Values", ["Variable", "Value"], islice(values, _MAX_ROWS))


def _add_experiment(run: Run) -> None:
    rows: list[list[CellValue]] = [
        [
            cell.problem,
            cell.variant,
            f"{cell.feasible:,} of {cell.trials:,}",
            cell.mbf if cell.HasField("mbf") else None,
            cell.best if cell.HasField("best") else None,
            link_run(cell.best_run),
        ]
        for cell in run.experiment.cells
    ]
    with open_section("Variants", run.experiment.conclusion):
        add_table(
            "Variants",
            ["Problem", "Variant", "Feasible trials", "Mean score", "Best score", "Best run"],
            rows,
        )
