"""Mining, adding, listing, applying and rechecking rules."""

import io
import os
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TypedDict, Unpack

from genlore._client_handle import ClientHandle
from genlore._html import render_heading, render_table
from genlore._output_files import (
    check_output_path,
    get_output_format,
    join_file_parts,
    open_output,
    write_file_parts,
)
from genlore._requests import RunOptions
from genlore._result_tables import (
    TabularResult,
    build_arrow_table,
    get_frame_index,
    read_arrow_table,
    restore_index,
)
from genlore._run_html import get_field, render_rules
from genlore._runs import RunsMixin
from genlore._specs import SpecLike
from genlore._tables import TableLike
from genlore.errors import InvalidInput, validate_integer
from genlore.listings import Listing
from genlore.run import Run, RunOrId, get_run_id
from genlore_api.arrow import build_arrow_array, list_outcome_columns
from genlore_api.v1 import rule_types_pb2
from genlore_api.v1 import rules_pb2 as pb
from genlore_api.v1.inputs_pb2 import File, Spec, Table

if TYPE_CHECKING:
    import pyarrow as pa

VERDICTS = tuple(name.lower() for name in rule_types_pb2.Rule.Verdict.keys()[1:])
_PAGE_SIZE = 5000
_MAX_PREFETCHED_RULES = 100_000


class Rule:
    """Every field of the API's `Rule` message is an attribute. A measure with no value is None."""

    id: str
    if_text: str
    then_text: str

    def __init__(self, message: rule_types_pb2.Rule) -> None:
        self.message = message

    def __getattr__(self, name: str) -> Any:
        if name == "message" or name.startswith("_"):  # `copy` and `pickle` must not reach the message
            raise AttributeError(name)
        return get_field(self.message, name)

    @property
    def verdict(self) -> str:
        """One of `VERDICTS`."""
        return VERDICTS[self.message.verdict - 1]

    def __str__(self) -> str:
        return f"if {self.if_text} then {self.then_text}"

    def __repr__(self) -> str:
        return f"<Rule {self.id}: {self}; {self.verdict}, {self.count} of {self.covered}>"

    def as_dict(self) -> dict[str, Any]:
        """For a row of a data frame."""
        fields = {name: getattr(self, name) for name in self.message.DESCRIPTOR.fields_by_name}
        texts = {"id": self.id, "if": fields.pop("if_text"), "then": fields.pop("then_text")}
        return texts | fields | {"definitions": dict(self.definitions)}


class RulesRun(Run):
    """A run that mined, added or rechecked rules."""

    def __init__(self, response: Any, handle: ClientHandle) -> None:
        """`response` has the `run`, the first page of its `rules`, and a `next_page_token`."""
        super().__init__(response.run, handle)
        self._first_rules, self._next_page_token = [*map(Rule, response.rules)], response.next_page_token
        self.rule_count: int = self.message.rules.rule_count
        self.verdicts: dict[str, int] = {name: self.message.rules.verdicts.get(name, 0) for name in VERDICTS}
        if self.rule_count <= _MAX_PREFETCHED_RULES:
            _ = self.rules

    @cached_property
    def rules(self) -> list[Rule]:
        """Best first. More than 100,000 are fetched only when asked for."""
        if not (token := self._next_page_token):
            return self._first_rules
        request = pb.ListRulesRequest(
            filter=pb.RuleFilter(run=self.id), page_size=_PAGE_SIZE, page_token=token
        )
        return [*self._first_rules, *RuleListing(self._handle, request)]

    def _prefetch(self) -> None:
        if self.rule_count <= _MAX_PREFETCHED_RULES:
            _ = self.rules
            super()._prefetch()


class RuleListing(Listing[Rule]):
    _subject = "rules"

    def __init__(self, handle: ClientHandle, request: pb.ListRulesRequest) -> None:
        def iterate_rules(client: RunsMixin) -> Iterator[Rule]:
            return map(Rule, client._iterate_pages(client.knowledge_base.ListRules, copy(request), "rules"))

        super().__init__(handle, iterate_rules)
        self._request = pb.ExportRulesRequest(
            filter=request.filter, order_by=request.order_by, format="arrow"
        )

    def to_arrow(self) -> "pa.Table":
        with self._handle.connect() as client:
            parts = client._call_streaming(client.knowledge_base.StreamRuleExport, self._request)
            return read_arrow_table(join_file_parts(parts))

    def _render_entries(self, entries: list[Rule]) -> str:
        return render_rules([rule.message for rule in entries], None)


class Prediction(NamedTuple):
    id: str
    prediction: str | None
    rule: Rule | None
    """The rule that fired, or None if none did."""


class Predictions(list[Prediction], TabularResult):
    """A prediction for each row."""

    notes: Sequence[str] = ()
    """Such as which rules were left out."""

    def __init__(self, pages: Iterable[pb.ApplyRulesResponse], index: Any = None) -> None:
        """`pages` are the responses of `StreamPredictions`, and `index` is that of a pandas input."""
        self._index = index
        self._ids: list[str] = []
        self._outcome_numbers: list[int] = []
        for page in pages:
            if not (offset := page.columns.row_offset):  # a retried stream starts again
                self.notes, self._matched_count = list(page.notes), page.matched
                self._input_rows, self._prediction_type = (
                    copy(page.columns.input_rows),
                    page.columns.prediction_type,
                )
                self._outcomes = [pb.PredictionColumns.Outcome()]
            self._ids[offset:] = page.columns.ids
            self._outcome_numbers[offset:] = page.columns.outcome_numbers
            self._outcomes += map(copy, page.columns.outcomes)
        values = [outcome.prediction or None for outcome in self._outcomes]
        rules = [None, *(Rule(outcome.rule) for outcome in self._outcomes[1:])]
        numbers = self._outcome_numbers
        rows = zip(self._ids, map(values.__getitem__, numbers), map(rules.__getitem__, numbers), strict=True)
        super().__init__(map(tuple.__new__, repeat(Prediction), rows))  # faster than `Prediction._make`

    def __repr__(self) -> str:
        return f"<Predictions: a rule fired on {self._matched_count:,} of {len(self._ids):,} rows>"

    def _repr_html_(self) -> str:
        heading = render_heading(
            f"A rule fired on {self._matched_count:,} of {len(self._ids):,} rows", self.notes
        )
        counts = Counter(filter(None, self._outcome_numbers)).most_common()
        rules = ((self._outcomes[number].text, row_count) for number, row_count in counts)
        rule_table = render_table(["rule", "rows"], rules, len(counts))
        return heading + rule_table + render_table(Prediction._fields, self, len(self))

    def to_arrow(self) -> "pa.Table":
        outcomes = build_arrow_table(list_outcome_columns(self._outcomes, self._prediction_type))
        table = outcomes.take(build_arrow_array(self._outcome_numbers, "int64"))
        return table.add_column(0, "id", build_arrow_array(self._ids, self._input_rows.id_type))

    def to_pandas(self) -> Any:
        return restore_index(super().to_pandas(), self._input_rows, self._index)


class RuleFilter(TypedDict, total=False):
    collection: str
    column: str
    """A column that the rule names, on either side."""
    conclusion: str
    """A column concluded about, or a whole conclusion."""
    verdict: str | Sequence[str]
    where: str | Sequence[str]
    """Bounds on measures, such as "confidence >= 0.9"."""
    redundant: bool | None
    """Whether a more general rule is as confident, whatever the verdict."""
    decision: str
    """approved or rejected."""


class RulesMixin(RunsMixin):
    def mine_rules(
        self, spec: SpecLike, *, timeout: float | None = None, **options: Unpack[RunOptions]
    ) -> RulesRun:
        """Run a `type: rules` spec and wait. Each rule is compared with the collection's stored rules."""
        return self._build_rules_run(
            self._call_unary(self.solver.MineRules, self._build_run_request(spec, **options), timeout)
        )

    def list_rules(
        self,
        run: RunOrId | None = None,
        *,
        order_by: str = "",
        page_size: int = _PAGE_SIZE,
        **filter: Unpack[RuleFilter],
    ) -> RuleListing:
        """A run's rules, or the stored ones with their latest evidence. `order_by` is a measure."""
        request = pb.ListRulesRequest(
            filter=_build_filter(run, filter), order_by=order_by, page_size=page_size
        )
        return RuleListing(self._get_handle(), request)

    def write_rules(
        self,
        run: RunOrId | None,
        path: str | os.PathLike[str],
        *,
        order_by: str = "",
        limit: int | None = None,
        force: bool = False,
        **filter: Unpack[RuleFilter],
    ) -> None:
        """As `list_rules`, into a file. `force` lets `path` replace one of the run's input files."""
        validate_integer("limit", limit, minimum=1, maximum=2**63 - 1)
        rule_filter = _build_filter(run, filter)
        check_output_path(path, self.list_run_files(rule_filter.run) if rule_filter.run else (), force)
        request = pb.ExportRulesRequest(
            filter=rule_filter, order_by=order_by, format=get_output_format(path), limit=limit
        )
        with open_output(path) as file:
            write_file_parts(self._call_streaming(self.knowledge_base.StreamRuleExport, request), file)

    def export_rules(
        self,
        run: RunOrId | None = None,
        format: str = "csv",
        *,
        order_by: str = "",
        **filter: Unpack[RuleFilter],
    ) -> bytes:
        """Return the file that `write_rules` would write."""
        request = pb.ExportRulesRequest(filter=_build_filter(run, filter), order_by=order_by, format=format)
        return join_file_parts(self._call_streaming(self.knowledge_base.StreamRuleExport, request))

    def add_rules(
        self,
        rules: str | Iterable[str],
        collection: str = "",
        *,
        data: TableLike | None = None,
        let: Mapping[str, str] | None = None,
        file_name: str = "",
    ) -> RulesRun:
        """Store rules written as `if A and B then C`, one a line, and compare them with the stored ones."""
        request = pb.AddRulesRequest(
            collection=collection,
            rules=rules.splitlines() if isinstance(rules, str) else list(rules),
            let=let,
            table=None if data is None else self._prepare_table(data, pb.RuleFilter(collection=collection)),
            file_name=file_name,
            request_id=str(uuid.uuid4()),
        )
        return self._build_rules_run(self._call_unary(self.knowledge_base.AddRules, request))

    def apply_rules(self, run: RunOrId | None, data: TableLike, **filter: Unpack[RuleFilter]) -> Predictions:
        """For each row, what the rules predict. `run` may also be a collection's name."""
        rule_filter = _build_filter(run, filter)
        request = pb.ApplyRulesRequest(filter=rule_filter, table=self._prepare_table(data, rule_filter))
        pages = self._call_streaming(self.knowledge_base.StreamPredictions, request)
        return Predictions(pages, get_frame_index(data))

    def write_predictions(
        self,
        run: RunOrId | None,
        data: TableLike,
        path: str | os.PathLike[str],
        *,
        force: bool = False,
        **filter: Unpack[RuleFilter],
    ) -> pb.ApplyRulesResponse:
        """As `apply_rules`, into a file, as `export` writes it. Returns `rows`, `matched` and `notes`.

        `force` lets `path` replace `data` or one of the run's input files.
        """
        rule_filter, format = _build_filter(run, filter), get_output_format(path)
        check_output_path(path, [data, *(rule_filter.run and self.list_run_files(rule_filter.run))], force)
        with open_output(path) as file:
            return self._receive_predictions(rule_filter, data, format, file)

    def export_predictions(
        self, run: RunOrId | None, data: TableLike, format: str = "csv", **filter: Unpack[RuleFilter]
    ) -> pb.ApplyRulesResponse:
        """As `write_predictions`, with the file's bytes in `.file.data`."""
        summary = self._receive_predictions(_build_filter(run, filter), data, format, file := io.BytesIO())
        summary.file.data = file.getvalue()
        return summary

    def _receive_predictions(
        self, rule_filter: pb.RuleFilter, data: TableLike, format: str, file: BinaryIO
    ) -> pb.ApplyRulesResponse:
        request = pb.ApplyRulesRequest(
            filter=rule_filter, table=self._prepare_table(data, rule_filter), format=format
        )
        summary = pb.ApplyRulesResponse()

        def iterate_file_parts() -> Iterator[File]:
            for response in self._call_streaming(self.knowledge_base.StreamPredictions, request):
                summary.rows, summary.matched, summary.notes[:] = (
                    response.rows,
                    response.matched,
                    response.notes,
                )
                yield response.file

        write_file_parts(iterate_file_parts(), file)
        return summary

    def recheck_rules(self, run: RunOrId | None, data: TableLike, **filter: Unpack[RuleFilter]) -> RulesRun:
        """Measure a run's rules, or a named collection's, on new data. Those that fail are `weakened`."""
        rule_filter = _build_filter(run, filter)
        request = pb.RecheckRulesRequest(
            filter=rule_filter, table=self._prepare_table(data, rule_filter), request_id=str(uuid.uuid4())
        )
        return self._build_rules_run(self._call_unary(self.knowledge_base.RecheckRules, request))

    def _build_rules_run(self, response: Any) -> RulesRun:
        return RulesRun(response, self._get_handle())

    def _prepare_table(self, data: TableLike, rule_filter: pb.RuleFilter) -> Table:
        """The table is read with the options of the spec that mined the rules."""

        def find_source() -> tuple[str, Spec]:
            selected_runs = [self.get_run(rule_filter.run)] if rule_filter.run else []
            collection = selected_runs[0].collection if selected_runs else rule_filter.collection
            for run in chain(selected_runs, self.list_runs(collection, "succeeded")):
                if (run.kind, run.action) == ("rules", "solve"):
                    return run.collection, self.get_run(run, full=True).spec
            return collection, Spec()

        return self._prepare_new_rows(data, find_source)


def _build_filter(run: RunOrId | None, filter: RuleFilter) -> pb.RuleFilter:
    if unknown := filter.keys() - RuleFilter.__annotations__.keys():
        raise TypeError(f"unknown filter {min(unknown)}; choose from {', '.join(RuleFilter.__annotations__)}")
    verdicts, bounds = (
        [v] if isinstance(v, str) else v for v in (filter.get("verdict", ()), filter.get("where", ()))
    )
    if not {verdict.lower() for verdict in verdicts} <= set(VERDICTS):
        raise InvalidInput(f"verdict must be one of {', '.join(VERDICTS)}, got {', '.join(verdicts)}")
    collection = filter.get("collection")
    if isinstance(run, str) and not run.isdecimal():
        if collection and collection != run:
            raise InvalidInput(f'name one collection, got "{run}" and "{collection}"')
        run, collection = None, run
    return pb.RuleFilter(
        run="" if run is None else get_run_id(run),
        collection=collection,
        column=filter.get("column"),
        conclusion=filter.get("conclusion"),
        verdicts=[verdict.upper() for verdict in verdicts],
        where=bounds,
        redundant=filter.get("redundant"),  # type: ignore[arg-type]
        decision=filter.get("decision"),
    )
