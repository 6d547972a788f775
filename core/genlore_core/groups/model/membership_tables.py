"""Tables with a row for an item and a group, such as the affinities between papers and reviewers."""

from typing import NamedTuple

import numpy as np

from genlore_core.errors import DiagnosticCollector, InputError, SourceLocation, format_suggestion
from genlore_core.groups.model.copies import get_source_problem
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_names import find_group_indices, find_own_groups
from genlore_core.groups.model.membership_values import look_up_cells
from genlore_core.kernels.arrays import Ints
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.transforms.pairs import resolve_item_rows, select_membership_keys


class MembershipTable(NamedTuple):
    """The rows of `table` that apply to a run.

    Attributes:
        cells: The flat index of each (round, item, group) that has a row, in ascending order.
        rows: The row of each cell. A cell that the table repeats occurs once for each row.
    """

    table: Table
    cells: Ints
    rows: Ints

    def get_values(self, column_name: str, at: object) -> Column:
        """Return a column of `table`, after checking that it has one value for each cell."""
        column = self.table.get_column(column_name, at)
        repeats = np.flatnonzero(self.cells[1:] == self.cells[:-1])
        if len(repeats):
            codes = column.as_categories(at).codes[self.rows]
            if len(conflicts := repeats[codes[repeats] != codes[repeats + 1]]):
                rows = self.rows[conflicts[0] : conflicts[0] + 2]
                raise InputError(
                    f"{column.origin.format_rows(rows)} of {self.table.name} are about the same item and "
                    f'group, and differ in "{column.name}"; remove one',
                    _locate_row(column, rows[1], at),
                )
        return column

    def drop_repeats(self) -> "MembershipTable":
        is_first = np.diff(self.cells, prepend=-1) > 0
        return self._replace(cells=self.cells[is_first], rows=self.rows[is_first])

    def find_rows(self, cells: Ints) -> Ints:
        """Return a row for each of `cells`, or -1 if the table has none."""
        return look_up_cells(self.cells, self.rows, cells, -1)


def read_membership_table(builder: ExpressionBuilder, name: str, at: object) -> MembershipTable:
    """Resolve the table whose first two columns are an item's id and a group's name, in either order.

    A row applies to every round, unless the spec has rounds and the table has a column `round`.
    """
    table = builder.problem.get_table(name, at)
    return builder.get_or_create((MembershipTable, name), lambda: _resolve_cells(builder, table, at))


def _resolve_cells(builder: ExpressionBuilder, table: Table, at: object) -> MembershipTable:
    problem, structure = get_source_problem(builder.problem), builder.structure
    if table is builder.problem.items or len(table.columns) < 2:
        raise InputError(f"{table.name} must be a table that starts with an item's id and a group's name", at)
    if not len(table):
        return MembershipTable(table, np.empty(0, np.int64), np.empty(0, np.int64))
    # A matrix with a column for each group, or a file whose first row is data.
    if structure.table is not None and (header := list(table.columns)[1]) in structure.names:
        raise InputError(
            f'the header of {table.name} names the group "{header}"; the table needs a row for each '
            "item and group, under a header such as `item,group,score`",
            at,
        )
    item_column, group_column = select_membership_keys(table, problem.items)
    diagnostics = DiagnosticCollector()
    excluded_ids = set(map(normalize_text, [*builder.departed_ids, *problem.items.filtered_out]))
    items = resolve_item_rows(item_column, table, problem.items, excluded_ids, diagnostics, at)
    diagnostics.raise_if_any()
    rows = np.arange(len(table))
    if item_column.has_lists:
        rows = np.repeat(rows, np.diff(item_column.starts))
    group_column = group_column.as_spellings(at)
    _validate_group_names(builder, table, group_column, at)
    groups = find_own_groups(structure, items, group_column.codes[rows], group_column.labels)
    is_resolved = (items >= 0) & (groups >= 0)
    if dropped_count := np.count_nonzero(~is_resolved):
        builder.notes.append(
            f"Rows of {table.name} dropped for naming an item or a group not in this run: {dropped_count:,}."
        )
    rows, cells = rows[is_resolved], (items * structure.group_count + groups)[is_resolved]
    rounds = _read_round_indices(table, rows, structure.round_count, at)
    cells = rounds * (structure.item_count * structure.group_count) + cells
    order = np.argsort(cells, axis=None, kind="stable")
    cells, rows = cells.ravel()[order], np.resize(rows, cells.size)[order]
    if structure.copy_count > 1:
        cells = np.add.outer(
            np.arange(structure.copy_count) * len(problem.items) * structure.group_count, cells
        )
        order = np.argsort(cells, axis=None, kind="stable")
        cells, rows = cells.ravel()[order], np.tile(rows, structure.copy_count)[order]
    return MembershipTable(table, cells, rows)


def _validate_group_names(builder: ExpressionBuilder, table: Table, column: Column, at: object) -> None:
    """Check that each row names a group, unless groups were removed or `where` excludes some."""
    problem, structure = builder.problem, builder.structure
    if len(empty_rows := np.flatnonzero(column.missing)):
        raise InputError(
            f'"{column.name}" is empty on {column.origin.format_rows(empty_rows)} of {table.name}; '
            "give a group's name, or remove the row",
            _locate_row(column, empty_rows[0], at),
        )
    indices = find_group_indices(structure, column.labels, at, allow_unknown=True)
    is_filtered = structure.table is not None and problem.spec.data[structure.table.name].where
    may_lack_groups = problem.run_inputs.initial_solution or is_filtered
    if not may_lack_groups and len(unknown_codes := np.flatnonzero(indices < 0)):
        name, rows = column.labels[unknown_codes[0]], np.flatnonzero(column.codes == unknown_codes[0])
        raise InputError(
            f'there is no group "{name[:60]}", which {table.name} has on {column.origin.format_rows(rows)}'
            f"{format_suggestion(name, structure.names)}",
            _locate_row(column, rows[0], at),
        )


def _read_round_indices(table: Table, rows: Ints, round_count: int, at: object) -> Ints:
    """Return the round index of each of `rows`, or a column vector of all rounds."""
    column = table.find_column("round")
    if column is None or round_count == 1:
        return np.arange(round_count)[:, None]
    numbers = column.as_numbers(at)
    if len(invalid_rows := np.flatnonzero(~np.isin(numbers, np.arange(1, round_count + 1)))):
        raise InputError(
            f'"{column.name}" must be from 1 to {round_count}, and is not on '
            f"{column.origin.format_rows(invalid_rows)} of {table.name}",
            _locate_row(column, invalid_rows[0], at),
        )
    return np.asarray(numbers[rows] - 1, np.int64)


def _locate_row(column: Column, row: int, at: object) -> SourceLocation | object:
    return column.origin.get_row_location(row) if column.origin.file else at
