"""Apply stored rules to new rows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from genlore_api.arrow import ColumnType, list_outcome_columns
from genlore_api.v1 import rules_pb2 as pb
from genlore_api.v1.inputs_pb2 import InputRows
from genlore_api.v1.rule_types_pb2 import Rule
from genlore_core.errors import InputError
from genlore_core.iso_dates import parse_iso_date, parse_iso_timestamp
from genlore_core.memory import require_memory
from genlore_core.results.conditions import Condition, format_number_literal, parse_number_literal
from genlore_core.results.rules import Rules
from genlore_core.rules.language.matcher import Matcher, remove_consequents
from genlore_core.rules.language.new_rows import ReferenceLoader
from genlore_core.rules.language.prediction_input import read_prediction_input
from genlore_core.spec.models import Spec
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.column_casts import apply_column_casts
from genlore_server.encodings.result_table import (
    BATCH_ROW_COUNT,
    ResultTable,
    describe_input_rows,
    infer_id_type,
    infer_text_type,
)
from genlore_server.encodings.rules.evaluation import describe_skipped_rules, select_rules
from genlore_server.encodings.rules.messages import build_rule_messages
from genlore_server.encodings.rules.precedence import load_applied_rules, order_rules
from genlore_server.runs.requests.sources import build_source
from genlore_server.transport.request_context import RequestContext

_Outcome = pb.PredictionColumns.Outcome

_BYTES_PER_ROW = 300


@dataclass(frozen=True)
class Predictions:
    """The predictions for consecutive rows of a table."""

    ids: Sequence[str]
    outcome_numbers: list[int]
    """Each row's index in `outcomes`."""
    outcomes: list[_Outcome]
    """An empty one for the rows that no rule matches, and then the rest in order of first occurrence."""
    id_type: ColumnType
    prediction_type: ColumnType
    input_rows: InputRows
    matched_count: int
    """In the whole table."""
    notes: Sequence[str]

    def build_response(self, **fields: Any) -> pb.ApplyRulesResponse:
        return pb.ApplyRulesResponse(
            rows=self.input_rows.row_count, matched=self.matched_count, notes=self.notes, **fields
        )

    def build_page(self, next_page_token: str) -> pb.ApplyRulesResponse:
        """Return one message for each row."""
        response = self.build_response(rules=[outcome.rule for outcome in self.outcomes[1:]])
        cells = [(outcome.prediction, outcome.rule.id) for outcome in self.outcomes]
        for id, number in zip(self.ids, self.outcome_numbers, strict=True):
            response.predictions.add(id=id, prediction=cells[number][0], rule=cells[number][1])
        response.next_page_token = next_page_token
        return response

    def iterate_column_pages(self) -> Iterator[pb.ApplyRulesResponse]:
        sent_count = 0
        for start in range(0, len(self.ids) or 1, BATCH_ROW_COUNT):
            numbers = self.outcome_numbers[start : start + BATCH_ROW_COUNT]
            new_outcomes = self.outcomes[sent_count + 1 : max(numbers, default=0) + 1]
            sent_count += len(new_outcomes)
            columns = pb.PredictionColumns(
                row_offset=start,
                ids=self.ids[start : start + BATCH_ROW_COUNT],
                outcome_numbers=numbers,
                outcomes=new_outcomes,
                prediction_type=self.prediction_type,
                input_rows=self.input_rows,
            )
            yield self.build_response(columns=columns)

    def build_table(self) -> ResultTable:
        columns: dict[str, tuple[ColumnType, Sequence[Any]]] = {"id": (self.id_type, self.ids)}
        for name, (column_type, cells) in list_outcome_columns(self.outcomes, self.prediction_type).items():
            columns[name] = column_type, [cells[number] for number in self.outcome_numbers]
        return ResultTable.from_columns(columns)


def _format_prediction(conclusion: Condition, message: Rule) -> str:
    """A subgroup predicts its measured mean, and any other rule the value that it concludes."""
    is_subgroup = conclusion.kind == "mean" and conclusion.low < conclusion.high
    return f"{message.mean:.10g}" if is_subgroup and message.HasField("mean") else conclusion.prediction


def _get_confidence(message: Rule, is_in_list: bool) -> float | None:
    if is_in_list and message.HasField("probability"):
        return message.probability
    if is_in_list and message.fired:
        return message.correct / message.fired
    return message.confidence if message.covered else None


def _list_conclusions(rules: Rules) -> list[Condition]:
    return [rules.vocabulary[consequent] for consequent in np.unique(rules.consequents).tolist()]


def _find_zoned_times(
    rules: Rules, spec: Spec[Any] | None, load_reference: ReferenceLoader
) -> dict[str, str]:
    """Map each predicted time, which a rule states in UTC, to its text with the mined table's offset."""
    conclusions = [c for c in _list_conclusions(rules) if parse_iso_date(c.prediction)]
    if spec is None or not conclusions or (table := load_reference()) is None:
        return {}
    options, name = next(iter(spec.data.values())), conclusions[0].column
    if name in options.read:
        with suppress(InputError):  # the column may come from a joined table
            read = options.read[name]
            read = read.model_copy(update={"time_format": read.time_format or options.time_format})
            table = apply_column_casts(table, {name: read}, {}, (), None, [])
    column = table.find_column(name)
    times = {label: parse_iso_date(label) for label in (column.labels if column else ())}
    zoned_labels = {time.timestamp(): label for label, time in times.items() if time and time.tzinfo}
    return {
        conclusion.prediction: label
        for conclusion in conclusions
        if (label := zoned_labels.get(parse_iso_timestamp(conclusion.prediction)))
    }


def _reject_invalid_cells(table: Table, skipped_rules: Rules) -> None:
    """Raise InputError if a rule is unmeasurable because of a cell, so that no other row loses that rule."""
    is_measurable = Matcher(table.take(np.empty(0, np.int64))).find_measurable(skipped_rules)
    Matcher(table).find_unmeasurable(skipped_rules.take(is_measurable))[1].raise_if_any()


def _infer_prediction_type(rules: Rules, zoned_times: Mapping[str, str]) -> ColumnType | None:
    """Return None if the consequents test different columns, so that a value alone would be ambiguous."""
    conclusions = _list_conclusions(rules)
    if len({conclusion.column for conclusion in conclusions}) != 1:
        return None
    if all(conclusion.kind == "mean" for conclusion in conclusions):
        return "double"
    texts = [zoned_times.get(conclusion.prediction, conclusion.prediction) for conclusion in conclusions]
    return "double" if _has_fractional_numbers(texts) else infer_text_type(texts)


def _has_fractional_numbers(texts: list[str]) -> bool:
    """Whether all `texts` are numbers in canonical form, unlike `1.10`, and one is not an integer."""
    numbers = list(map(parse_number_literal, texts))
    return (
        all(map(math.isfinite, numbers))
        and list(map(format_number_literal, numbers)) == texts
        and not all(number.is_integer() for number in numbers)
    )


def apply_stored_rules(call: RequestContext, request: pb.ApplyRulesRequest, page: slice) -> Predictions:
    """Match every row of the request's table, and return the predictions for the rows of `page`."""
    with call.kb.read_transaction() as db:
        selection = select_rules(call, db, request.filter)
        run = selection.filter.run
        precedence = order_rules(db, selection)
        order, is_classifier = precedence.order, precedence.list_run is not None
        rules, source = (
            selection.rules.take(order),
            build_source(call.kb, selection.collection, request.table),
        )
        spec, load_reference = (
            selection.source_run.spec,
            selection.source_run.create_table_loader(call.kb, db),
        )
        rows = read_prediction_input(
            source, spec, remove_consequents(rules), load_reference, for_evaluation=False
        )
        require_memory(_BYTES_PER_ROW * len(rows.table), "the predictions")
        matcher, notes = Matcher(rows.table), [*rows.table.notes, *precedence.notes]
        is_measurable = matcher.find_measurable(remove_consequents(rules))
        if run or not is_measurable.any():
            rows.missing_columns.raise_if_any()
        if not is_measurable.all():
            _reject_invalid_cells(rows.table, remove_consequents(rules).take(~is_measurable))
            notes.append(describe_skipped_rules(is_measurable, rows))
        rules, keys = rules.take(is_measurable), selection.fields["key"][order[is_measurable]]
        zoned_times = _find_zoned_times(rules, spec, load_reference)
        first_matches = matcher.find_first_matches(rules, skip_known_items=not is_classifier)
        fired, outcome_numbers = _number_outcomes(first_matches[page].tolist())
        messages = build_rule_messages(load_applied_rules(db, run, precedence, keys[fired].tolist()))

    prediction_type, outcomes = _infer_prediction_type(rules, zoned_times), [_Outcome()]
    for number, message in zip(fired, messages, strict=True):
        conclusion = (rule := rules[number]).conclusion
        prediction = _format_prediction(conclusion, message) if prediction_type else conclusion.text
        prediction = zoned_times.get(prediction, prediction)
        confidence = None if conclusion.kind == "mean" else _get_confidence(message, is_classifier)
        outcomes.append(_Outcome(rule=message, prediction=prediction, text=str(rule), confidence=confidence))
        if prediction_type == "double" and prediction in ("high", "low"):  # an unmeasured subgroup
            prediction_type = "string"
    return Predictions(
        rows.table.ids[page],
        outcome_numbers,
        outcomes,
        infer_id_type(rows.table),
        prediction_type or "string",
        describe_input_rows(rows.table, rows.parsed.id_column),
        int((first_matches >= 0).sum()),
        notes,
    )


def _number_outcomes(first_matches: list[int]) -> tuple[list[int], list[int]]:
    """Return the rules that fired, in order of first occurrence, and each row's number among them, from 1."""
    numbers = {rule: number for number, rule in enumerate(dict.fromkeys([-1, *first_matches]))}
    return list(numbers)[1:], [*map(numbers.__getitem__, first_matches)]
