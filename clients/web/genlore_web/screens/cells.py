"""The links and badges that several screens show."""

from genlore import Run
from genlore.rules import Rule
from genlore_web.tables import Cell
from genlore_web.urls import build_url

RUN_STATE_LEVELS = {
    "queued": "info",
    "running": "info",
    "succeeded": "success",
    "infeasible": "warning",
    "cancelled": "warning",
    "failed": "error",
    "interrupted": "error",
}
_VERDICT_LEVELS = {
    "confirmed": "success",
    "strengthened": "success",
    "weakened": "error",
    "contradicts": "warning",
}


def link_collection(name: str) -> Cell:
    return Cell(name, build_url("/collections", name=name))


def link_run(run_id: str) -> Cell:
    """An empty `run_id` gives an empty cell."""
    return Cell(run_id and f"Run {run_id}", f"/runs/{run_id}")


def link_rule(rule: Rule) -> Cell:
    return Cell(format_rule(rule), f"/rules/{rule.id}")


def format_rule(rule: Rule) -> str:
    return f"otherwise {rule.then_text}" if rule.if_text == "true" else str(rule)


def format_percentage(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:.1%}"


def format_run_kind(run: Run) -> str:
    if run.action == "experiment":
        return "experiment"
    detail = f"front of {run.front_size:,}" if run.front_size else run.action
    return run.kind if detail == "solve" else f"{run.kind}, {detail}"


def build_verdict_badge(rule: Rule) -> Cell:
    return Cell(rule.verdict, level=_VERDICT_LEVELS.get(rule.verdict, "info"))


def build_decision_badge(decision: str) -> Cell:
    return Cell(decision, level="success" if decision == "approved" else "error")
