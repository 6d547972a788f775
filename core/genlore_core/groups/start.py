"""Reading `search.start` as an assignment, and completing it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.groups import repair
from genlore_core.groups.genetic.construction import complete_assignment
from genlore_core.groups.importer import read_grouping
from genlore_core.groups.model.copies import align_pinned_copies
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.problem import Problem, RunInputs
from genlore_core.spec.groups import GroupsEncoding
from genlore_core.start import describe_start_changes, locate_start_errors
from genlore_core.tables.transforms.person_labels import format_person


def read_start(
    problem: Problem[GroupsEncoding], structure: GroupStructure, pinned: Sequence[Sequence[str]]
) -> tuple[GroupStructure, Ints]:
    """Map the start onto the items and groups, as `repair.build_initial_assignment` maps a repair's."""
    assert problem.start_table is not None
    with locate_start_errors(problem.spec):
        grouping = read_grouping(
            problem.start_table, problem.items.id_column, groups_per_item=structure.copy_count
        )
        run_inputs = RunInputs(initial_solution=grouping, is_repair=True)
        structure, assignment = repair.build_initial_assignment(
            replace(problem, run_inputs=run_inputs),
            structure,
            pinned,
            standard_sections=range(len(structure.sections)),
        )
        if (assignment < 0).all():
            raise InputError(
                f'none of its groups, such as "{grouping.groups[0].name}", is one of '
                f"{format_list(structure.names)}"
            )
    ids = [item for group in grouping.groups for item in group.members]
    unknown_ids = [item for item, row in zip(ids, problem.items.find_rows(ids), strict=True) if row < 0]
    problem.definitions.notes += describe_start_changes(
        {f"has ids that are not in {problem.items.name}, which were ignored": unknown_ids}
    )
    return structure, assignment


def complete_start(
    problem: Problem[GroupsEncoding], structure: GroupStructure, assignment: Ints, pins: Ints
) -> Ints:
    """Return the nearest assignment that the sizes, the sections and the pins allow."""
    rng, assignment = np.random.default_rng(0), align_pinned_copies(structure, assignment, pins)
    completed = np.array([complete_assignment(structure, groups, pins, rng) for groups in assignment])

    def list_labels(is_selected: Bools) -> list[str]:
        return [format_person(problem.items, row) for row in np.flatnonzero(is_selected.any(axis=0)).tolist()]

    problem.definitions.notes += describe_start_changes(
        {
            "has no valid group for these, which were given one": list_labels(assignment < 0),
            "does not fit the sizes or the pins, so these were moved": list_labels(
                (assignment >= 0) & (assignment != completed)
            ),
        }
    )
    return completed
