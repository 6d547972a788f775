"""The score, each term's change, and the broken constraints."""

from collections.abc import Mapping

from nicegui import ui

from genlore_api.formatting import format_number, format_quantity
from genlore_api.v1.edits_pb2 import Evaluation
from genlore_web.feedback import show_message
from genlore_web.tables import Cell, format_items

_TOLERANCE = 1e-9


def build_change_badge(change: float, score_change: float, lower_is_better: bool) -> Cell:
    """Describe a `change` in any unit, which is better or worse according to `score_change`."""
    text = f"{'+' * (change > 0)}{format_number(change)}" if abs(change) > _TOLERANCE else ""
    if abs(score_change) <= _TOLERANCE:
        return Cell(text, level="info")
    is_better = (score_change < 0) == lower_is_better
    return Cell(
        f"{text} {'better' if is_better else 'worse'}".strip(), level="success" if is_better else "error"
    )


def add_score_panel(evaluation: Evaluation, previous: Evaluation | None, names: Mapping[str, str]) -> None:
    """Show the changes since `previous`, and the total since the stored run."""
    if not evaluation.HasField("score"):
        show_message(
            "These groups were imported without a spec, so they have no score. You can still edit them."
        )
        return
    _add_constraints(evaluation, names)
    before, lower_is_better = previous or evaluation, evaluation.lower_is_better
    change = evaluation.score - before.score
    title = f"Score {format_number(evaluation.score)}"
    hint = "lower is better" if lower_is_better else "higher is better"
    _add_row(title, hint, build_change_badge(change, change, lower_is_better)).classes("board-score")
    if (total := build_change_badge(evaluation.score_change, evaluation.score_change, lower_is_better)).text:
        ui.label(f"Since the saved version: {total.text}").classes("console-hint")
    for term, old in zip(evaluation.terms, before.terms, strict=True):
        badge = build_change_badge(
            term.value - old.value, term.contribution - old.contribution, lower_is_better
        )
        _add_row(term.label, format_quantity(term.value, term.unit), badge)


def _add_row(title: str, detail: str, badge: Cell) -> ui.element:
    with ui.element().classes("board-term") as row:
        ui.label(title).classes("font-medium")
        if badge.text:
            ui.label(badge.text).classes(f"board-change console-{badge.level}")
        ui.label(detail).classes("console-hint w-full")
    return row


def _add_constraints(evaluation: Evaluation, names: Mapping[str, str]) -> None:
    if evaluation.feasible:
        show_message("Every constraint is met.", "success")
    for constraint in evaluation.constraints:
        if not constraint.met:
            people = [names.get(item, item) for item in constraint.items]
            lines = [
                f"Broken: {constraint.label}",
                constraint.detail,
                *map(format_items, (constraint.groups, people)),
            ]
            show_message("\n".join(filter(None, lines)), "error")
