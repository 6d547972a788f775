"""Explanations, rule histories and differences between runs."""

import warnings
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from genlore._html import render_table
from genlore._result_tables import Records, TabularResult
from genlore._run_html import get_field
from genlore.listings import TIME_TYPE, get_time
from genlore_api.v1 import curation_pb2, diff_pb2, groupings_pb2
from genlore_api.v1.rule_types_pb2 import Rule

if TYPE_CHECKING:
    import pyarrow as pa

Message = TypeVar("Message")

_NAME_SEPARATOR = "; "


class _MessageResult(TabularResult, Generic[Message]):
    """Every field of the API's message is an attribute; `message` is the message itself."""

    def __init__(self, message: Message) -> None:
        self.message = message

    def __getattr__(self, name: str) -> Any:
        if name == "message" or name.startswith("_"):  # `copy` and `pickle` must not reach the message
            raise AttributeError(name)
        return getattr(self.message, name)

    def __eq__(self, other: object) -> bool:
        return bool(self.message == getattr(other, "message", other))

    def __repr__(self) -> str:
        return f"<{self._format_title()}>"

    def _repr_html_(self) -> str:
        return self._build_records().render_html(self._format_title(), self._list_notes())

    def to_arrow(self) -> "pa.Table":
        return self._build_records().to_arrow()

    def _list_notes(self) -> list[str]:
        return []

    def _format_title(self) -> str:
        raise NotImplementedError

    def _build_records(self) -> Records:
        raise NotImplementedError


class Explanation(_MessageResult[groupings_pb2.Explanation]):
    """Its table has a row for each alternative, and a column for the change in each term's value."""

    def __str__(self) -> str:
        return str(self.message)

    def _format_title(self) -> str:
        return f"Explanation of {self.message.item}"

    def _list_notes(self) -> list[str]:
        return [self.message.note]

    def _build_records(self) -> Records:
        alternatives = self.message.alternatives
        changes = [{f"change in {c.term}": c.value for c in move.changes} for move in alternatives]
        term_types = {name: "double" for move_changes in changes for name in move_changes}
        types = {"round": "int64", **dict.fromkeys(["source", "target", "swap_with", "breaks"], "string")}
        rows = [
            (
                move.round or None,
                move.source,
                move.target,
                move.swap_with,
                _NAME_SEPARATOR.join(move.breaks),
                move.score_change,
                *(move_changes.get(name, 0.0) for name in term_types),
            )
            for move, move_changes in zip(alternatives, changes, strict=True)
        ]
        return Records(types | {"score_change": "double"} | term_types, rows)


class RuleHistory(_MessageResult[curation_pb2.RuleHistory]):
    """Its table has a row for each measurement."""

    def _format_title(self) -> str:
        return f"History of rule {self.message.versions[0].id}"

    def _list_notes(self) -> list[str]:
        return [f"Rule {d.rule} was {d.action}. {d.reason}" for d in reversed(self.message.decisions)]

    def _build_records(self) -> Records:
        bounds = ("confidence", "low", "high")
        types = {
            "run": "int64",
            "create_time": TIME_TYPE,
            "action": "string",
            "rule_id": "int64",
            **dict.fromkeys(["if", "then", "verdict"], "string"),
            **dict.fromkeys(["count", "covered"], "int64"),
            **{f"{prefix}{name}": "double" for prefix in ("", "pooled_") for name in bounds},
            "mean": "double",
        }
        rows = [
            (
                (rule := measurement.rule).run,
                get_time(measurement, "create_time"),
                measurement.action,
                rule.id,
                rule.if_text,
                rule.then_text,
                Rule.Verdict.Name(rule.verdict).lower(),
                rule.count,
                rule.covered,
                *(
                    getattr(get_field(measurement, estimate), name, None)
                    for estimate in ("estimate", "pooled")
                    for name in bounds
                ),
                get_field(rule, "mean"),
            )
            for measurement in self.message.measurements
        ]
        return Records(types, rows)


class RunDiff(_MessageResult[diff_pb2.RunDiff]):
    """Its table has a row for each rule or item that differs or, for other runs, for each term."""

    def _format_title(self) -> str:
        return f"Diff of runs {self.message.before} and {self.message.after}"

    def _repr_html_(self) -> str:
        terms = self._list_terms() if self.message.WhichOneof("solution") else Records({}, [])
        return super()._repr_html_() + render_table(terms.types, terms.rows, len(terms.rows))

    def _list_notes(self) -> list[str]:
        return [
            f"Changes: {self._count_changes():,}." * bool(self.message.WhichOneof("solution")),
            "The specs differ." * bool(self.message.spec),
            *(f"The table {table.name} differs." for table in self.message.tables),
            *(f"{setting.name}: {setting.before} to {setting.after}" for setting in self.message.settings),
        ]

    def to_arrow(self) -> "pa.Table":
        if len(table := super().to_arrow()) < (row_count := self._count_changes()):
            message = (
                f"the diff holds {len(table):,} of {row_count:,} differences; merge the runs' frames for all"
            )
            warnings.warn(message, stacklevel=3)
        return table

    def _count_changes(self) -> int:
        rules = self.message.rules
        return rules.gained_count + rules.lost_count + rules.changed_count + self.message.grouping.move_count

    def _build_records(self) -> Records:
        match self.message.WhichOneof("solution"):
            case "rules":
                return self._list_rule_changes()
            case "grouping":
                return self._list_moves()
        return self._list_terms()

    def _list_terms(self) -> Records:
        types = {"label": "string", "unit": "string", **dict.fromkeys(["before", "after", "gain"], "double")}
        return Records(types, [[get_field(term, name) for name in types] for term in self.message.terms])

    def _list_moves(self) -> Records:
        types = {"id": "string", "round": "int64", **dict.fromkeys(["change", "before", "after"], "string")}
        rows = [
            (move.id, move.round or None, move.change, *map(_NAME_SEPARATOR.join, (move.before, move.after)))
            for move in self.message.grouping.moves
        ]
        return Records(types, rows)

    def _list_rule_changes(self) -> Records:
        rules = self.message.rules
        fields = {
            "id": "int64",
            "if_text": "string",
            "count": "int64",
            "covered": "int64",
            "confidence": "double",
        }
        types = {"change": "string", "then": "string"} | {
            f"{name.removesuffix('_text')}_{side}": type
            for name, type in fields.items()
            for side in ("before", "after")
        }
        pairs: list[tuple[str, Any, Any]] = [
            *(("gained", None, rule) for rule in rules.gained),
            *(("lost", rule, None) for rule in rules.lost),
            *(("changed", change.before, change.after) for change in rules.changed),
        ]
        rows = [
            (
                change,
                (after or before).then_text,
                *(rule and get_field(rule, name) for name in fields for rule in (before, after)),
            )
            for change, before, after in pairs
        ]
        return Records(types, rows)
