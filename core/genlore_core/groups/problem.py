"""A validated grouping problem: its group structure, and its terms compiled to cost components."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError
from genlore_core.groups import repair
from genlore_core.groups.absences import find_absent_items, make_group_count_flexible
from genlore_core.groups.model.accumulators import SIZE
from genlore_core.groups.model.copies import align_pinned_copies, expand_items, select_parallel_pairs
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_names import apply_pinned_names, list_pinned_names
from genlore_core.groups.model.group_structure import GroupStructure, select_open_groups
from genlore_core.groups.model.sections import build_structure
from genlore_core.groups.start import complete_start, read_start
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.component import CostComponent
from genlore_core.groups.terms.formulas import compile_objective, compile_requirement
from genlore_core.groups.terms.preferences import Pin
from genlore_core.groups.terms.visits import UNPLACED_COST, build_sit_out_cost
from genlore_core.kernels.arrays import Ints
from genlore_core.objective.terms import compile_terms
from genlore_core.problem import Problem
from genlore_core.registry import load_builtin_term_types
from genlore_core.spec.groups import GroupsEncoding
from genlore_core.spec.terms import Maximize, Minimize, Term
from genlore_core.tables.transforms.person_labels import format_people


class GroupingTerm(NamedTuple):
    """A fitness term or constraint, as cost components."""

    label: str
    components: Sequence[CostComponent]
    weight: float = 1.0
    term: Term | None = None
    """The spec's term; None for a constraint that the encoding or a repair implies."""


@dataclass(frozen=True)
class GroupingProblem:
    builder: ExpressionBuilder
    fitness: Sequence[GroupingTerm]
    constraints: Sequence[GroupingTerm]
    pins: Ints
    """The group index that each item is pinned to, or -1."""
    priority: CostComponent | None = None
    """A count to minimise that ranks below the constraints and above fitness: moves, or unplaced items."""
    initial_assignment: Ints | None = None
    """The group indices of a grouping to repair or score, with -1 for an item that it does not assign."""
    distinct_copies: GroupingTerm | None = None
    """With `groups_per_item`, the one of `constraints` that keeps an item's copies in different groups."""
    start: Ints | None = None
    """The group indices of `search.start`, completed to satisfy the sizes and the pins."""
    baseline_pins: Ints | None = None
    """The spec's own pins, if locks have added others. They alone determine the scale of the score."""

    @property
    def structure(self) -> GroupStructure:
        return self.builder.structure

    @property
    def enlarged_sections(self) -> set[int]:
        return {
            index for index, section in enumerate(self.structure.sections) if section.structure.is_enlarged
        }

    @property
    def components(self) -> list[CostComponent]:
        compiled_terms = (*self.fitness, *self.constraints)
        return [
            *(component for compiled_term in compiled_terms for component in compiled_term.components),
            *filter(None, [self.priority]),
        ]


def compile_grouping_problem(
    problem: Problem[GroupsEncoding], standard_sections: Collection[int] = ()
) -> GroupingProblem:
    """Compile the spec against its tables. Errors in terms are added to `problem.diagnostics`.

    In a repair, the sections with the indices `standard_sections` do not have enlarged groups.
    """
    spec, run_inputs, problem = problem.spec, problem.run_inputs, expand_items(problem)
    departed_ids = repair.find_departed_ids(problem)
    structure, initial_assignment, pins = (
        _build_structure_or_placeholder(make_group_count_flexible(problem)),
        None,
        [],
    )
    if structure.table is None:
        with problem.diagnostics.collect():
            pins = _read_pins(ExpressionBuilder(problem, structure, departed_ids))
    pinned_names = list_pinned_names(structure, pins)
    start = None
    if run_inputs.initial_solution:
        structure, initial_assignment = repair.build_initial_assignment(
            problem, structure, pinned_names, standard_sections
        )
    elif problem.start_table is not None:
        problem.diagnostics.raise_if_any()
        structure, start = read_start(problem, structure, pinned_names)
    else:
        structure = apply_pinned_names(structure, pinned_names)
    builder = ExpressionBuilder(problem, structure, departed_ids)
    fitness, constraints = _compile_terms(builder)
    if not problem.diagnostics.diagnostics and (is_absent := find_absent_items(builder)) is not None:
        builder.structure = structure = replace(structure, is_absent=is_absent)
    priority = None
    has_formula_objective = any(isinstance(term, Maximize | Minimize) for term in spec.fitness)
    if structure.has_unassigned_group and not has_formula_objective:
        # Terms such as `balance` could otherwise gain by unassigning items. In a repair, a move costs more.
        priority = CostComponent(
            UNPLACED_COST * (structure.item_count * structure.round_count - builder.total(SIZE)),
            "items unplaced",
        )
    has_even_sit_outs = spec.encoding.sit_outs == "even" and structure.copy_count == 1
    if structure.has_unassigned_group and structure.round_count > 1 and has_even_sit_outs:
        priority = build_sit_out_cost(builder, counts_unplaced=priority is not None)
    if run_inputs.is_repair and initial_assignment is not None:
        moves = repair.build_move_cost(builder, initial_assignment, run_inputs.max_moves)
        if run_inputs.max_moves is not None:
            constraints.append(GroupingTerm(f"moves: at most {run_inputs.max_moves}", [moves]))
        else:
            priority = replace(moves, cost=moves.cost + (priority.cost if priority else 0))
    merged_pins = _merge_pins(builder, constraints)
    if start is not None:
        problem.diagnostics.raise_if_any()
        start = complete_start(problem, structure, start, merged_pins)
    compiled = GroupingProblem(
        builder, fitness, constraints, merged_pins, priority, initial_assignment, start=start
    )
    return compiled if structure.copy_count == 1 else _constrain_copies(compiled)


def _constrain_copies(problem: GroupingProblem) -> GroupingProblem:
    """Keep each item's copies in different groups, and adapt what depends on the copies' order."""
    builder, structure, pins = problem.builder, problem.structure, problem.pins
    rows = np.arange(structure.item_count) % structure.source_item_count
    repeat_count = builder.count_same_label_pairs(rows, builder.problem.spec.encoding)
    component = CostComponent(
        builder.total(repeat_count), "repeated members", group_violation=repeat_count, cannot_links=rows
    )
    distinct_copies = GroupingTerm(f"groups_per_item: {structure.copy_count}", [component])

    def link_copies(part: CostComponent) -> CostComponent:
        """Linked items have the same groups, which can be put in the same order unless a pin fixes one."""
        pairs = part.must_link_pairs
        links = select_parallel_pairs(structure, pairs) if pairs and (pins < 0).all() else None
        return replace(part, must_link_pairs=links)

    constraints = [
        term._replace(components=list(map(link_copies, term.components))) for term in problem.constraints
    ]
    initial = problem.initial_assignment
    return replace(
        problem,
        constraints=[*constraints, distinct_copies],
        initial_assignment=None if initial is None else align_pinned_copies(structure, initial, pins),
        distinct_copies=distinct_copies,
    )


def _build_structure_or_placeholder(problem: Problem[GroupsEncoding]) -> GroupStructure:
    """Build the group structure or, if the sizes are invalid, a placeholder to validate the terms against."""
    with problem.diagnostics.collect():
        return build_structure(problem)
    encoding = problem.spec.encoding
    is_simple = not (encoding.groups or encoding.split_by) and encoding.groups_per_item == 1
    if not (is_simple and problem.tables and len(problem.items)):
        problem.diagnostics.raise_if_any()
    item_count = len(problem.items)
    names = [f"Group {number + 1}" for number in range(item_count)]
    return GroupStructure(
        item_count,
        problem.spec.encoding.rounds,
        names,
        *np.tile([[1], [item_count]], item_count),
        np.ones(item_count, bool),
    )


def _compile_terms(builder: ExpressionBuilder) -> tuple[list[GroupingTerm], list[GroupingTerm]]:
    """Return the compiled fitness terms and constraints."""
    spec = builder.problem.spec
    # Only this spec's plugin terms are listed, since listing all would scan the entry points on every run.
    term_classes = [*load_builtin_term_types().values(), *map(type, (*spec.fitness, *spec.constraints))]
    group_term_types = [
        term_class.term_type for term_class in term_classes if issubclass(term_class, GroupTerm)
    ]

    def compile_group_term(term: Term, is_constraint: bool) -> list[CostComponent]:
        assert isinstance(term, GroupTerm)
        return term.compile_components(builder, is_constraint)

    def build_compilers(is_constraint: bool) -> dict[str, Callable[[Term], list[CostComponent]]]:
        return {
            "require": partial(compile_requirement, builder, is_constraint=is_constraint),
            **dict.fromkeys(group_term_types, partial(compile_group_term, is_constraint=is_constraint)),
        }

    objective_compiler: Callable[[Term], list[CostComponent]] = partial(compile_objective, builder)
    objective_compilers = {"maximize": objective_compiler, "minimize": objective_compiler}
    sections = compile_terms(
        builder.problem,
        fitness_compilers=objective_compilers | build_compilers(is_constraint=False),
        constraint_compilers=build_compilers(is_constraint=True),
    )
    fitness, constraints = (
        [GroupingTerm(entry.term.label, entry.value, entry.term.weight, entry.term) for entry in section]
        for section in sections
    )
    return fitness, constraints


def _read_pins(builder: ExpressionBuilder) -> list[dict[int, str]]:
    """Return, for each `pin` term, the group name of each pinned row."""
    spec = builder.problem.spec
    return [
        term.read_group_names(builder) for term in (*spec.fitness, *spec.constraints) if isinstance(term, Pin)
    ]


def _merge_pins(builder: ExpressionBuilder, constraints: Sequence[GroupingTerm]) -> Ints:
    """Return each item's pinned group index, or -1, and check that the pins are consistent with the sizes."""
    structure, items = builder.structure, builder.problem.items
    pins = np.full(structure.item_count, -1)
    with builder.problem.diagnostics.collect(builder.problem.spec.get_key_location("constraints")):
        for term_pins in (
            component.pins
            for compiled_term in constraints
            for component in compiled_term.components
            if component.pins is not None
        ):
            if conflicting_rows := np.flatnonzero(
                (pins >= 0) & (term_pins >= 0) & (pins != term_pins)
            ).tolist():
                raise InputError(
                    f"{format_people(items, conflicting_rows)} cannot be pinned to "
                    + ("two groups" if structure.copy_count == 1 else f"over {structure.copy_count} groups")
                )
            pins = np.maximum(pins, term_pins)
        validate_pinned_counts(structure, pins)
    return pins


def validate_pinned_counts(structure: GroupStructure, pins: Ints) -> None:
    pinned_counts = np.bincount(pins[pins >= 0], minlength=structure.group_count)
    for section in structure.sections:
        if pinned_counts[section.groups].any():
            _validate_section_pins(section.structure, pinned_counts[section.groups])


def _validate_section_pins(structure: GroupStructure, pinned_counts: Ints) -> None:
    is_open = select_open_groups(structure, np.arange(structure.group_count), pinned_counts > 0)
    low, high = (
        bound[: structure.group_count]
        for bound in structure.get_size_bounds(pinned_counts > 0 if is_open is None else is_open)
    )
    if (
        is_open is None
        or (pinned_counts > high).any()
        or np.maximum(low, pinned_counts).sum() > structure.item_count
    ):
        raise InputError("the sizes cannot add up with these pins; pin fewer items, or change the sizes")
