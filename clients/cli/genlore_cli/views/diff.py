"""The differences between two runs."""

from typing import Any

from genlore.rules import Rule
from genlore_api.formatting import format_count
from genlore_api.v1.diff_pb2 import RunDiff
from genlore_cli.output import format_list, message_to_dict, print_line, print_table
from genlore_cli.views.rules import rules_to_dicts

_MAX_ROWS = 50


def print_diff(diff: RunDiff) -> None:
    if diff.HasField("rules"):
        _print_rules(diff.rules)
    if diff.HasField("grouping"):
        _print_moves(diff.grouping)
    if diff.terms:
        print_line()
        rows: list[list[object]] = [
            [t.label, *(getattr(t, f) if t.HasField(f) else "" for f in ("before", "after", "gain")), t.unit]
            for t in diff.terms
        ]
        rows.append(["Score", diff.score_before, diff.score_after, diff.score_after - diff.score_before, ""])
        print_table(["Term", f"Run {diff.before}", f"Run {diff.after}", "Change in score", "Unit"], rows)
    print_line()
    for setting in diff.settings:
        print_line(f"{setting.name}: {setting.before or 'none'} -> {setting.after or 'none'}")
    for table in diff.tables:
        print_line(f'Table "{table.name}": {_describe_table(table, diff)}.')
    if not diff.tables:
        print_line("The tables are the same.")
    print_line(f"The specs differ:\n{diff.spec}" if diff.spec else "The specs are the same.")


def diff_to_dict(diff: RunDiff) -> dict[str, Any]:
    """Rules have the same form as in a listing."""
    result = message_to_dict(diff)
    if diff.HasField("rules"):
        pairs = (rules_to_dicts([Rule(change.before), Rule(change.after)]) for change in diff.rules.changed)
        result["rules"] |= {
            "gained": rules_to_dicts(map(Rule, diff.rules.gained)),
            "lost": rules_to_dicts(map(Rule, diff.rules.lost)),
            "changed": [{"before": before, "after": after} for before, after in pairs],
        }
    return result


def _print_rules(diff: RunDiff.Rules) -> None:
    rows = [_format_rule("gained", Rule(rule)) for rule in diff.gained[:_MAX_ROWS]]
    rows += [_format_rule("lost", Rule(rule)) for rule in diff.lost[:_MAX_ROWS]]
    for change in diff.changed[:_MAX_ROWS]:
        rows += [_format_rule("changed from", Rule(change.before)), _format_rule("to", Rule(change.after))]
    if rows:
        print_table(["Change", "Id", "Right", "Of", "Confidence", "Rule"], rows)
    if max(diff.gained_count, diff.lost_count, diff.changed_count) > _MAX_ROWS:
        print_line(f"Only the first {_MAX_ROWS} of each kind are shown; --json has more.")
    print_line(
        f"Rules: {diff.gained_count:,} gained, {diff.lost_count:,} lost, {diff.changed_count:,} changed, "
        f"{diff.unchanged_count:,} unchanged.",
        "bold",
    )


def _format_rule(change: str, rule: Rule) -> list[object]:
    confidence = "" if rule.confidence is None else f"{rule.confidence:6.1%}"
    return [change, rule.id, rule.count, rule.covered, confidence, str(rule)]


def _print_moves(diff: RunDiff.Grouping) -> None:
    rows = [
        [move.id, move.round or "", move.change, format_list(move.before), format_list(move.after)]
        for move in diff.moves[:_MAX_ROWS]
    ]
    if rows:
        print_table(["Id", "Round", "Change", "From", "To"], rows)
    if diff.move_count > len(rows):
        print_line(f"Only the first {len(rows)} are shown; --json has more.")
    print_line(
        f"Items: {diff.move_count:,} moved, added or removed; {diff.unchanged_count:,} stayed.", "bold"
    )


def _describe_table(table: RunDiff.Table, diff: RunDiff) -> str:
    if not (table.HasField("rows_before") and table.HasField("rows_after")):
        return f"only in run {diff.before if table.HasField('rows_before') else diff.after}"
    parts = [
        f"{table.rows_before:,} -> {format_count(table.rows_after, 'row')} "
        f"({table.added_rows:,} added, {table.removed_rows:,} removed, {table.changed_rows:,} changed)"
    ]
    columns = {
        "added": table.added_columns,
        "removed": table.removed_columns,
        "changed": table.changed_columns,
    }
    return "; ".join(
        parts + [f"columns {key}: {format_list(names)}" for key, names in columns.items() if names]
    )
