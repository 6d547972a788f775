"""`stable`: no item prefers a group that has room for it, or that holds an item of lower priority."""

import ast
import re
from functools import partial

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import variable
from genlore_core.formula.parser import parse_formula
from genlore_core.groups.local_search.kernel_data import TOP_PRIORITY
from genlore_core.groups.matching.market import Market
from genlore_core.groups.matching.proofs import prove_underfilled
from genlore_core.groups.model.copies import reject_copies
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.membership_scope import evaluate_membership_formula, reads_membership
from genlore_core.groups.model.membership_tables import read_membership_table
from genlore_core.groups.model.membership_values import MembershipValues, get_cell_shape, look_up_cells
from genlore_core.groups.model.scope import GroupScope
from genlore_core.groups.terms.allow import Allow
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.choices import Choices, read_choices
from genlore_core.groups.terms.component import Assignment, CostComponent
from genlore_core.groups.terms.preferences import Pin
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.memory import require_memory
from genlore_core.results.run import Measure
from genlore_core.spec.base import Names, Text
from genlore_core.tables.transforms.person_labels import format_person

_MAX_NAMED_PAIRS = 10
_BYTES_PER_ENTRY = 200
_MAX_ENTRIES = 10_000_000
"""The limit on the choices of all rounds."""
_ASCENDING_NAME = re.compile(r"(?<![a-z])(rank|ranking|position|place|order|lottery|distance)(?![a-z])", re.I)
"""In a column with such a name, a lower number is usually better."""


class Stable(GroupTerm):
    """Counts the blocking pairs: an item, and a group that it prefers and that would admit it."""

    stable: Names
    """A ranking or ratings of the named groups, or a column for each choice."""
    by: Text | None = None
    """An item's priority: COLUMN, TABLE.COLUMN or a formula. Higher comes first; `-COLUMN` reverses that."""
    match: Text | None = None
    """`group.COLUMN`, if the choices are values of that column, which several groups may share."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        if self.by is None:
            raise InputError(
                "stable needs `by: COLUMN` or `by: TABLE.COLUMN`, which says whom a group admits first",
                self.get_key_location("stable"),
            )
        choices = read_choices(builder, self.stable, self.match)
        market = _build_market(builder, choices, *_read_priorities(builder, self.by), self)
        return [
            CostComponent(
                variable(market),
                "blocking pairs",
                find_unsatisfied=partial(_find_blocking_items, market),
                build_details=partial(_list_blocking_pairs, builder, market),
                describe_violations=lambda assignment: [
                    measure.name for measure in _list_blocking_pairs(builder, market, assignment)
                ],
                candidate_pairs=[market.list_choices()],
                missing=~choices.has_choices,
                infeasibility_reason=prove_underfilled(builder.structure, market) if is_constraint else "",
            )
        ]


def _find_blocking_items(market: Market, assignment: Assignment) -> Bools:
    entries = market.find_blocking_entries(assignment.group_indices)
    return np.asarray(np.isin(market.applicants, market.entry_applicants[entries]).any(0))


def _list_blocking_pairs(builder: ExpressionBuilder, market: Market, assignment: Assignment) -> list[Measure]:
    """Name the first blocking pairs, each with the reason why the group would admit the item."""
    structure, items, measures = builder.structure, builder.problem.items, []
    for entry in market.find_blocking_entries(assignment.group_indices)[:_MAX_NAMED_PAIRS].tolist():
        round_index, group = divmod(int(market.entry_lanes[entry]), market.group_count)
        applicants = market.applicants[round_index]
        item = int(np.argmax(applicants == market.entry_applicants[entry]))
        members = np.flatnonzero(assignment.group_indices[round_index] == group)
        reason = "has room"
        if len(members) >= market.capacities[group]:
            priorities = market.get_ranks_and_priorities(applicants[members], members * 0 + group)[1]
            reason = f"holds {format_person(items, members[priorities.argmin()])} of lower priority"
        prefix = f"in round {round_index + 1}, " if structure.round_count > 1 else ""
        label = format_person(items, item)
        measures.append(Measure(f"{prefix}{label} prefers {structure.names[group]}, which {reason}", 1))
    return measures


def _read_priorities(builder: ExpressionBuilder, text: str) -> tuple[MembershipValues, Floats]:
    """Return the priorities that depend on the group, and each item's priority elsewhere. NaN is lowest."""
    problem, shape = builder.problem, get_cell_shape(builder.structure)
    sign, name = (-1, text[1:].strip()) if text.startswith("-") else (1, str(text))
    no_cells = MembershipValues(shape, np.empty(0, np.int64), np.empty(0))
    if sign > 0 and re.fullmatch(r"[\w. ]+", name) and _ASCENDING_NAME.search(name.rpartition(".")[2]):
        builder.notes.append(
            f"`stable` admits the HIGHEST {name} first. If the lowest comes first, write `by: -{name}`."
        )
    if name not in problem.definitions.trees and problem.items.find_column(name) is not None:
        return no_cells, _validate_priorities(
            sign * problem.items.get_column(name, text).as_numbers(text), text
        )
    if name in problem.tables and name not in problem.definitions.trees:
        raise InputError(f'"{name}" is a table; name its column of priorities, as in `{name}.COLUMN`', text)
    node = parse_formula(text)
    match node.operand if isinstance(node, ast.UnaryOp) and sign < 0 else node:
        case ast.Attribute(value=ast.Name(id=table_name), attr=column_name) if (
            table_name in list(problem.tables)[1:]
        ):
            table = read_membership_table(builder, table_name, text)
            numbers = sign * table.get_values(column_name, text).as_numbers(text)
            table = table.drop_repeats()
            values = MembershipValues(shape, table.cells, numbers[table.rows], np.nan)
        case _ if reads_membership(builder, node):
            values = evaluate_membership_formula(builder, node).values
        case _:
            return no_cells, _validate_priorities(GroupScope(builder).evaluate_item_values(node), text)
    return values, np.full(shape[1], values.default)


def _validate_priorities(priorities: Floats, text: str) -> Floats:
    if np.isnan(priorities).all():
        raise InputError(f'"{text}" is empty in every row', text)
    return priorities


def _build_market(
    builder: ExpressionBuilder, choices: Choices, values: MembershipValues, item_values: Floats, at: object
) -> Market:
    structure, (round_count, item_count, group_count) = builder.structure, values.shape
    if round_count * len(choices.items) > _MAX_ENTRIES:
        raise InputError(f"stable supports {_MAX_ENTRIES:,} choices over all rounds; list fewer choices", at)
    require_memory(_BYTES_PER_ENTRY * round_count * len(choices.items), "the choices")
    offsets = np.arange(round_count)[:, None] * (item_count * group_count)
    listed_cells = (offsets + choices.items * group_count + choices.group_indices).ravel()
    pins, (is_allowed, allowed_counts) = _read_pins(builder), _read_permissions(builder, listed_cells)
    if (is_pinned := pins >= 0).any():
        reject_copies(structure, "`stable` with `pin`", at)
    is_eligible = is_allowed & ~np.tile(is_pinned[choices.items], round_count)
    listed_cells, listed_ranks = listed_cells[is_eligible], np.tile(choices.ranks, round_count)[is_eligible]
    cells = np.union1d(listed_cells, values.cells) if len(values.cells) else listed_cells
    item_rounds, groups = np.divmod(cells, group_count)
    numbers = np.append(values.values, item_values)
    levels = np.where(np.isnan(numbers), 0, np.unique(numbers, return_inverse=True)[1] + 1)
    item_levels = np.where(is_pinned, TOP_PRIORITY, levels[len(values.cells) :])
    priorities = look_up_cells(values.cells, levels[: len(values.cells)], cells, -1)
    items = item_rounds % item_count
    is_first_copy, row_count = items < structure.source_item_count, structure.source_item_count
    applicants = np.arange(round_count)[:, None] * row_count + np.arange(item_count) % row_count
    listed_counts = np.bincount(listed_cells // group_count, minlength=len(allowed_counts))
    return Market(
        applicants=applicants,
        cells=(applicants.ravel()[item_rounds] * structure.extended_group_count + groups)[is_first_copy],
        ranks=look_up_cells(listed_cells, listed_ranks, cells[is_first_copy], choices.unlisted_rank),
        priorities=np.where((priorities < 0) | is_pinned[items], item_levels[items], priorities)[
            is_first_copy
        ],
        unlisted_rank=choices.unlisted_rank,
        default_priorities=np.tile(item_levels[:row_count], round_count),
        capacities=np.append(_read_capacities(builder), [0] * structure.has_unassigned_group).astype(
            np.int64
        ),
        can_open=np.resize(
            ~structure.is_optional | (structure.min_sizes <= 1), structure.extended_group_count
        ),
        pins=pins,
        may_join_unlisted=(listed_counts < allowed_counts).reshape(round_count, -1)[:, :row_count].ravel(),
    )


def _read_pins(builder: ExpressionBuilder) -> Ints:
    """Return the group to which a constraint pins each item, or -1."""
    pins = np.full(builder.structure.item_count, -1)
    for term in builder.problem.spec.constraints:
        if isinstance(term, Pin):
            pins = np.maximum(pins, term.read_pins(builder))
    return pins


def _read_permissions(builder: ExpressionBuilder, cells: Ints) -> tuple[Bools, Floats]:
    """Apply the `allow` constraints, to cells that `split_by` permits.

    Returns:
        Which of the (round, item, group) `cells` they allow, and for each round and item an upper bound on
        the number of groups that they allow.
    """
    structure, is_allowed = builder.structure, np.ones(len(cells), np.bool_)
    counts = np.tile(1.0 * np.diff(structure.section_starts)[structure.item_sections], structure.round_count)
    for term in builder.problem.spec.constraints:
        if isinstance(term, Allow):
            permissions = term.evaluate_permissions(builder)
            is_allowed &= look_up_cells(permissions.cells, permissions.values, cells, permissions.default) > 0
            counts = np.minimum(counts, permissions.sum_over_groups().ravel())
    return is_allowed, counts


def _read_capacities(builder: ExpressionBuilder) -> Ints:
    """Return the groups' stated maximum sizes. The structure lowers those that cannot be reached."""
    structure, size = builder.structure, builder.problem.spec.encoding.size
    stated = np.full(
        structure.group_count, float(size[1]) if size and not structure.has_balanced_sizes else 0
    )
    if (
        structure.table is not None
        and (column := structure.table.find_column("max"))
        and not column.missing.all()
    ):
        stated = np.where(column.missing, stated, column.as_numbers())
    return np.asarray(
        np.clip(stated, structure.max_sizes, np.maximum(structure.max_sizes, structure.item_count))
    )
