"""Giving a spec's unnamed groups the names and the number of those in an existing grouping."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice

import numpy as np

from genlore_core.groups.model.group_structure import (
    GroupStructure,
    Section,
    build_group_structure,
    qualify_name,
)
from genlore_core.kernels.arrays import Ints
from genlore_core.problem import Problem
from genlore_core.spec.groups import GroupsEncoding

Membership = tuple[int, int, str]
"""An item's row, a round's index, and the name of the item's group, which is empty if it is unassigned."""


def adopt_groups(
    problem: Problem[GroupsEncoding],
    structure: GroupStructure,
    memberships: Sequence[Membership],
    pinned: Sequence[Sequence[str]],
    standard_sections: Collection[int],
) -> tuple[GroupStructure, dict[str, str]]:
    """Return the structure with the groups of `memberships`, and the new name of each renamed group.

    Args:
        problem: The problem to repair or score.
        structure: The groups that its spec gives.
        memberships: The existing grouping.
        pinned: For each section, the names that its items are pinned to.
        standard_sections: The indices of the sections whose groups must not be enlarged.
    """
    is_repair, parts = problem.run_inputs.is_repair, []
    sizes, renamed = _count_members(structure, memberships, is_repair)
    for index, section in enumerate(structure.sections):
        spellings = {section.strip_prefix(name).casefold(): name for name in sizes[index]}
        pinned_names = [spellings.get(section.strip_prefix(name).casefold(), name) for name in pinned[index]]
        if index not in standard_sections:
            section = section._replace(
                structure=_select_sizes(problem, section.structure, sizes[index], pinned_names)
            )
        totals = Counter({name: int(round_sizes.sum()) for name, round_sizes in sizes[index].items()})
        parts.append(_adopt_group_names(section, totals, pinned_names, is_repair))
    return structure.replace_sections(parts), renamed


def _count_members(
    structure: GroupStructure, memberships: Sequence[Membership], is_repair: bool
) -> tuple[list[dict[str, Ints]], dict[str, str]]:
    """Return, for each section, its groups' sizes in each round; and the new name of each renamed group.

    A group belongs to the section that its name starts with, or else to that of most of its members. A
    repair does not count its other members, and corrects the prefix of a generated name.
    """
    members: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    item_sections = structure.item_sections.tolist()
    for row, round_index, name in memberships:
        if name:
            members[name].append((item_sections[row], round_index))
    index_by_prefix = {section.name.casefold(): index for index, section in enumerate(structure.sections)}
    sizes: list[dict[str, Ints]] = [{} for _ in structure.sections]
    renamed, taken_names = {}, set(members)
    for name, entries in members.items():
        prefix, _, plain_name = name.rpartition(" - ")
        if (index := index_by_prefix.get(prefix.casefold())) is None:
            [(index, _)] = Counter(section for section, _ in entries).most_common(1)
            if is_repair and structure.split_sections and re.fullmatch(r"Group [0-9]+", plain_name):
                renamed[name] = next(_generate_names(structure.sections[index], taken_names, [plain_name]))
                taken_names.add(renamed[name])
        if rounds := [round_index for section, round_index in entries if section == index or not is_repair]:
            sizes[index][renamed.get(name, name)] = np.bincount(rounds, minlength=structure.round_count)
    return sizes, renamed


def _select_sizes(
    problem: Problem[GroupsEncoding],
    standard: GroupStructure,
    sizes: dict[str, Ints],
    pinned_names: Sequence[str],
) -> GroupStructure:
    """Return a section's `standard` structure, or its enlarged one if that suits the grouping better.

    With a single `size`, items that do not fill another group may instead join one existing group each.
    A repair does that if it forces fewer moves, and a scored grouping if it has that number of groups.
    """
    encoding, item_count = problem.spec.encoding, standard.item_count
    if (
        not encoding.size
        or encoding.size[0] != encoding.size[1]
        or encoding.count
        or standard.has_unassigned_group
    ):
        return standard
    group_count, remainder = divmod(item_count, encoding.size[0])
    if not remainder <= group_count < standard.group_count:
        return standard
    counted = encoding.model_copy(update={"size": None, "count": (group_count, group_count)})
    enlarged = replace(build_group_structure(counted, item_count, None), is_enlarged=True)
    if not problem.run_inputs.is_repair:
        return enlarged if len(sizes) == group_count else standard
    needs_more_groups = len(pinned_names) > group_count or not sizes.keys() >= set(pinned_names)
    is_better = _count_forced_moves(enlarged, sizes) < _count_forced_moves(standard, sizes)
    return enlarged if is_better and not needs_more_groups else standard


def _count_forced_moves(structure: GroupStructure, sizes: dict[str, Ints]) -> int:
    """Count the members who must leave groups of these `sizes`, for the balanced sizes of `structure`."""
    descending = -np.sort(-np.reshape([*sizes.values()], (-1, structure.round_count)), axis=0)
    base_size, larger_count = divmod(structure.item_count, structure.group_count)
    ranks = np.arange(len(descending))[:, None]
    limits = (base_size + (ranks < larger_count)) * (ranks < structure.group_count)
    return int(np.maximum(descending - limits, 0).sum())


def _generate_names(
    section: Section, taken_names: Collection[str], preferred: Sequence[str] = ()
) -> Iterator[str]:
    """Yield full names for new groups of `section`: the `preferred` ones, and then numbered ones."""
    for plain_name in chain(preferred, (f"Group {number}" for number in count(1))):
        if (name := qualify_name(section.name, plain_name)) not in taken_names:
            yield name


def _adopt_group_names(
    section: Section, sizes: Counter[str], pinned_names: Sequence[str], is_repair: bool
) -> GroupStructure:
    """Name a section's groups as in the grouping.

    If it has too many, a repair retains the pinned groups and then the largest. Scoring retains all.
    """
    structure = section.structure
    names_by_priority = list(dict.fromkeys([*pinned_names, *(name for name, _ in sizes.most_common())]))
    retained_names = set(names_by_priority[: structure.group_count if is_repair else None])
    names = [name for name in dict.fromkeys([*sizes, *pinned_names]) if name in retained_names]
    names += islice(
        _generate_names(section, set(names_by_priority)), max(structure.group_count - len(names), 0)
    )
    min_sizes, max_sizes = (
        np.resize(bound, len(names)) for bound in (structure.min_sizes, structure.max_sizes)
    )
    optional = np.arange(len(names)) >= structure.required_group_count
    max_sizes[structure.group_count :] = min_sizes[structure.group_count :] = (
        0  # groups beyond the spec's count
    )
    has_balanced_sizes = structure.has_balanced_sizes and len(names) == structure.group_count
    return replace(
        structure,
        names=names,
        min_sizes=min_sizes,
        max_sizes=max_sizes,
        is_optional=optional,
        has_balanced_sizes=has_balanced_sizes,
    )
