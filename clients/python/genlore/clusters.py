"""Assigning new rows to clusters, and describing groups with rules."""

import io
import os
import uuid
from collections.abc import Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

from genlore._html import render_heading, render_table
from genlore._output_files import (
    check_output_path,
    get_output_format,
    open_output,
    write_file_parts,
)
from genlore._result_tables import Records, TabularResult, build_arrow_table, get_frame_index, restore_index
from genlore._runs import RunsMixin
from genlore._tables import TableLike
from genlore._uploads import Header
from genlore.errors import validate_integer
from genlore.rules import Rule
from genlore.run import Run, RunOrId, get_run_id
from genlore_api.arrow import list_assignment_columns
from genlore_api.v1 import clusters_pb2 as pb
from genlore_api.v1.inputs_pb2 import File, InputRows, Spec, Table

if TYPE_CHECKING:
    import pyarrow as pa


class _AssignmentFields(NamedTuple):
    ids: list[str]
    groups: list[str]
    distances: list[float]
    """The distance to the centroid, in the run's scaled feature space. NaN for a row with no cluster."""
    notes: list[str]


class Assignment(_AssignmentFields, TabularResult):
    """`ids`, `groups` and `distances` have one entry for each new row, in the table's order."""

    _input_rows = InputRows(id_type="string")
    _index: Any = None

    def __repr__(self) -> str:
        return f"<Assignment of {len(self.ids):,} rows>"

    def _repr_html_(self) -> str:
        rows = zip(self.ids, self.groups, self.distances, strict=True)
        table = render_table(["id", "group", "distance"], rows, len(self.ids))
        return render_heading(f"Assignment of {len(self.ids):,} rows", self.notes) + table

    def to_arrow(self) -> "pa.Table":
        return build_arrow_table(list_assignment_columns(self, self._input_rows.id_type))

    def to_pandas(self) -> Any:
        return restore_index(super().to_pandas(), self._input_rows, self._index)

    def _add_page(self, page: pb.AssignResponse) -> None:
        """A page replaces the rows from its offset on, since a retried stream starts again."""
        self.ids[page.row_offset :] = page.ids
        self.groups[page.row_offset :] = page.groups
        self.distances[page.row_offset :] = page.distances
        if not page.row_offset:
            self.notes[:], self._input_rows = page.notes, copy(page.input_rows)


class GroupRule(Rule):
    @property
    def precision(self) -> float:
        """The fraction of the rule's matches that are in the group. See also `recall`."""
        return self.message.confidence


class _DescriptionFields(NamedTuple):
    run: Run
    """The run that stores the rules. Its parent is the described run."""
    rules: dict[str, list[GroupRule]]
    """Each group's rules, best first. The list is empty if no rule for the group is significant."""
    sizes: dict[str, int]
    summary: str


class Description(_DescriptionFields, TabularResult):
    """Its table has a row for each rule."""

    def __repr__(self) -> str:
        return f"<Description in run {self.run.id}: {self.summary}>"

    def _repr_html_(self) -> str:
        return self._build_records().render_html(self.summary)

    def to_arrow(self) -> "pa.Table":
        return self._build_records().to_arrow()

    def _build_records(self) -> Records:
        types = {
            "group": "string",
            "size": "int64",
            "if": "string",
            "precision": "double",
            "recall": "double",
        }
        rows = [
            (group, self.sizes[group], rule.if_text, rule.precision, rule.recall, rule.id)
            for group, rules in self.rules.items()
            for rule in rules
        ]
        return Records(types | {"rule_id": "int64"}, rows)


class ClustersMixin(RunsMixin):
    def assign(
        self,
        run: RunOrId,
        table: TableLike,
        *,
        out: str | os.PathLike[str] | None = None,
        force: bool = False,
    ) -> Assignment:
        """Assign each row to the run's nearest cluster, and write the table to `out`, as `export` does.

        `force` lets `out` replace `table` or one of the run's input files.
        """
        if out:
            check_output_path(out, [table, *self.list_run_files(run)], force)
        request = pb.AssignRequest(
            run=get_run_id(run),
            table=self._prepare_run_table(run, table),
            format=get_output_format(out) if out else "",
        )
        assignment = Assignment([], [], [], [])
        assignment._index = get_frame_index(table)

        def iterate_file_parts() -> Iterator[File]:
            for response in self._call_streaming(self.solver.StreamAssignments, request):
                if response.HasField("file"):
                    yield response.file
                else:
                    assignment._add_page(response)

        with open_output(out) if out else io.BytesIO() as file:
            write_file_parts(iterate_file_parts(), file)
        return assignment

    def describe(
        self,
        run: RunOrId,
        *,
        using: str | Sequence[str] = (),
        ignore: str | Sequence[str] = (),
        max_conditions: int | None = None,
        significance: float | None = None,
        round: int = 0,
        table: TableLike | None = None,
        id_column: str = "",
        timeout: float | None = None,
    ) -> Description:
        """Mine and store short rules that characterise the members of each group.

        Args:
            using: The only columns that rules may use. By default, all of them.
            ignore: Columns to leave out.
            max_conditions: The maximum number of conditions in a rule.
            significance: The probability that random groups get any rule.
            round: The round to describe, counted from 1, if there are rounds.
            table: A table with the same ids, to use instead of the run's.
            id_column: The id column of `table`.
        """
        validate_integer("round", round)
        validate_integer("max_conditions", max_conditions)
        request = pb.DescribeRequest(
            run=get_run_id(run),
            using=[using] if isinstance(using, str) else using,
            ignore=[ignore] if isinstance(ignore, str) else ignore,
            max_conditions=max_conditions,
            significance=significance,
            round=round,
            table=None
            if table is None
            else self._inline_or_upload(table, lambda: Header(collection=self.get_run(run).collection)),
            id_column=id_column,
            request_id=str(uuid.uuid4()),
        )
        response: pb.DescribeResponse = self._call_unary(self.solver.Describe, request, timeout)
        rules = {group.name: list(map(GroupRule, group.rules)) for group in response.groups}
        return Description(
            Run(response.run, self._get_handle()),
            rules,
            {g.name: g.size for g in response.groups},
            response.summary,
        )

    def _prepare_run_table(self, run: RunOrId, table: TableLike) -> Table:
        def find_source() -> tuple[str, Spec]:
            stored = self.get_run(run, full=True)
            return stored.collection, stored.spec

        return self._prepare_new_rows(table, find_source)
