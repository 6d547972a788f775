"""The versions of a grouping, and the differences between two of them."""

from collections.abc import Sequence

from nicegui import ui

from genlore import Run
from genlore_api.v1.diff_pb2 import RunDiff
from genlore_web.board.frame import ORIGINS, load_grouping_run
from genlore_web.board.grid import UNPLACED_TITLE
from genlore_web.board.score_panel import build_change_badge
from genlore_web.connection import get_client
from genlore_web.feedback import open_empty_state, show_message
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.tables import Cell, CellValue, add_table, format_items, format_time
from genlore_web.urls import add_link_button, build_url

_ROSTER_CHANGE_HINT = (
    "Each version is scored against its own roster, so a term's effect can change although its value has not."
)


@register_page("/runs/{run_id}/board/versions")
async def show_versions(run_id: str, before: str = "") -> None:
    async with open_page("Versions", "Runs", is_wide=True) as frame:
        run, client = await load_grouping_run(frame, run_id, "/versions"), get_client()
        versions = await client.list_versions(run)
        if not (other_ids := [version.id for version in versions if version.id != run.id]):
            with open_empty_state(
                "This is the only version", "Saving moves, optimising or repairing adds one."
            ):
                add_link_button("Open the board", f"/runs/{run.id}/board", is_primary=True)
            return
        old = await client.get_run(before or (run.parent if run.parent in other_ids else other_ids[0]))
        _add_comparison(old, run, (await client.diff_runs(old, run)).message)
        published = client.list_groupings(run.collection, published=True)
        published_ids = {entry.run async for entry in published if not entry.replaced_by}
        rows = [_build_version_row(version, run, version.id in published_ids) for version in versions]
        with open_section("All versions"):
            add_table("Versions", ["Version", "Origin", "Created", "Score", "State", "Compare"], rows)


def _build_version_row(version: Run, current: Run, is_published: bool) -> list[CellValue]:
    comparison_url = build_url(f"/runs/{current.id}/board/versions", before=version.id)
    state = Cell("breaks constraints" * (not version.feasible), level="error")
    return [
        Cell(f"Run {version.id}", f"/runs/{version.id}/board"),
        ORIGINS[version.action] + f", from run {version.parent}" * bool(version.parent),
        format_time(version.create_time),
        version.score if current.terms else None,
        Cell("published", level="success") if is_published else state,
        "this version"
        if version.id == current.id
        else Cell(f"Compare with run {version.id}", comparison_url),
    ]


def _add_comparison(old: Run, new: Run, diff: RunDiff) -> None:
    names, grouping = old.names | new.names, diff.grouping
    hint = f"Changed: {grouping.move_count:,}. Unchanged: {grouping.unchanged_count:,}."
    if len(grouping.moves) < grouping.move_count:
        hint += f" The first {len(grouping.moves):,} are listed."
    with open_section(f"From run {old.id} to run {new.id}", hint):
        if not new.feasible:
            labels = [constraint.label for constraint in new.constraints if not constraint.met]
            show_message(f"Run {new.id} breaks {format_items(labels)}. {new.conflict.reason}", "error")
        if lost_out := [names.get(item, item) for item in new.grouping.lost_out if old.id == new.parent]:
            show_message(f"Their requests are now met less well: {format_items(lost_out)}", "warning")
        with ui.element().classes("board-comparison"):
            if grouping.moves:
                _add_moves(grouping.moves, names)
            if diff.terms:
                _add_terms(diff, new.lower_is_better)
        if diff.terms and any(move.change in ("added", "removed") for move in grouping.moves):
            ui.label(_ROSTER_CHANGE_HINT).classes("console-hint")


def _add_moves(moves: Sequence[RunDiff.Grouping.Move], names: dict[str, str]) -> None:
    has_rounds = any(move.round for move in moves)
    rows: list[list[CellValue]] = [
        [
            names.get(move.id, move.id),
            {"added": "joined", "removed": "left"}.get(move.change, move.change),
            "" if move.change == "added" else ", ".join(move.before) or UNPLACED_TITLE,
            "" if move.change == "removed" else ", ".join(move.after) or UNPLACED_TITLE,
            *[move.round] * has_rounds,
        ]
        for move in moves
    ]
    add_table("Who moved", ["Person", "Change", "From", "To", *["Round"] * has_rounds], rows)


def _add_terms(diff: RunDiff, lower_is_better: bool) -> None:
    gain = diff.score_after - diff.score_before
    rows: list[list[CellValue]] = [
        ["Score", diff.score_before, diff.score_after, build_change_badge(gain, gain, lower_is_better)]
    ]
    for term in diff.terms:
        label = f"{term.label} ({term.unit})" if term.unit else term.label
        values = [getattr(term, side) if term.HasField(side) else None for side in ("before", "after")]
        rows.append([label, *values, build_change_badge(term.gain, term.gain, lower_is_better)])
    add_table("Terms", ["Term", "Before", "After", "Effect on the score"], rows)
