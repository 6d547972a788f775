"""The report of a grouping: terms against their baselines, unsatisfied items, and a card per group."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from genlore_core.groups.result_builder import compute_group_means
from genlore_core.groups.solver import GroupingSolver
from genlore_core.groups.terms.pairs import EachGets
from genlore_core.results.groupings import Group, Grouping
from genlore_core.results.run import ConstraintResult
from genlore_kb.solutions import groupings, history
from genlore_server.encodings.groupings.rosters import load_names
from genlore_server.reports.context import ReportContext
from genlore_server.reports.scales import Scale

_MAX_CARDS = 20_000
_MAX_LISTED_MEMBERS = 100_000
"""Over all cards."""
_MAX_STRIP_PLOTS_PER_TERM = 4
_MAX_SCHEDULE_ITEMS = 1_000
_MAX_SCHEDULE_ROUNDS = 10
_PREFERENCE_TERM_TYPES = ("each_gets", "prefer", "together")


class GroupMeans(NamedTuple):
    """Each group's mean of one column, in the actual grouping and in a shuffled one."""

    name: str
    scale: Scale
    actual: Sequence[float]
    shuffled: Sequence[float]


class GroupCard(NamedTuple):
    group: Group
    listed_members: Sequence[str]
    """The group's members, truncated to fit `_MAX_LISTED_MEMBERS`."""
    violated_constraints: Sequence[ConstraintResult]
    previous_groups: Mapping[str, str]
    """The previous group of each member that a repair moved here, or "" for a new item."""


def build_content(context: ReportContext) -> dict[str, Any]:
    grouping = groupings.load_grouping(context.db, context.run.id)
    cards_by_round = defaultdict(list)
    for card in _build_cards(context, grouping):
        cards_by_round[card.group.round].append(card)
    group_counts = Counter(group.round for group in grouping.groups)
    is_single_round = len(group_counts) == 1
    sizes = [len(group.members) for group in grouping.groups] or [0]
    schedules = _build_schedules(grouping)
    members = (member for group in grouping.groups for member in group.members)
    group_by_member = {member: schedules[member].get(grouping.groups[0].round, "") for member in members}
    preference_terms = [
        term
        for term in context.result_summary.terms
        if term.items or term.term_type in _PREFERENCE_TERM_TYPES
    ]
    has_schedule = (
        1 < len(cards_by_round) <= _MAX_SCHEDULE_ROUNDS and len(group_by_member) <= _MAX_SCHEDULE_ITEMS
    )
    return {
        "grouping": grouping,
        "cards_by_round": cards_by_round,
        "assigned_count": len(group_by_member),
        "group_by_member": group_by_member if is_single_round else {},
        "size_range": (min(sizes), max(sizes)),
        "group_counts": sorted(group_counts.values()) or [0],
        "omitted_group_count": len(grouping.groups[_MAX_CARDS:]),
        "display_names": load_names(context.db, context.run, grouping),
        "is_published": history.is_published(context.db, context.run.id),
        "preference_terms": preference_terms,
        "unsatisfied_ids": {item for term in preference_terms for item in term.items},
        "is_fully_unsatisfied": is_single_round
        and not (preference_terms and _has_multiple_partner_term(context)),
        "group_means_by_term": dict(_compute_means_by_term(context, grouping)),
        "moved_count": sum(1 for move in grouping.moves if move.source and move.target),
        "schedules": schedules if has_schedule else {},
    }


def _has_multiple_partner_term(context: ReportContext) -> bool:
    """Return whether an `each_gets` term has `at_least` > 1, so an unsatisfied item may have a partner."""
    fitness = context.compiled.problem.spec.fitness if context.compiled else ()
    return any(isinstance(term, EachGets) and term.at_least > 1 for term in fitness)


def _build_cards(context: ReportContext, grouping: Grouping) -> Iterator[GroupCard]:
    violations = defaultdict(list)
    for constraint in context.result_summary.constraints:
        for title in constraint.groups:
            violations[title].append(constraint)
    previous_groups = defaultdict[tuple[int, str], dict[str, str]](dict)
    for move in grouping.moves:
        previous_groups[move.round, move.target][move.id] = move.source
    groups = grouping.groups[:_MAX_CARDS]
    member_count = sum(len(group.members) for group in groups)
    member_limit = None if member_count <= _MAX_LISTED_MEMBERS else _MAX_LISTED_MEMBERS // len(groups)
    for group in groups:
        title = f"Round {group.round}: {group.name}" if group.round else group.name
        yield GroupCard(
            group, group.members[:member_limit], violations[title], previous_groups[group.round, group.name]
        )


def _compute_means_by_term(
    context: ReportContext, grouping: Grouping
) -> Iterator[tuple[str, list[GroupMeans]]]:
    """Yield each fitness term's label with the first round's group means of the term's columns.

    The shuffled grouping assigns the same items at random to groups of the same sizes.
    """
    groups = [group for group in grouping.groups if group.round <= 1]
    if not (any(group.values for group in groups) and len(groups) > 1 and context.compiled):
        return
    solver = context.compiled.solver
    assert isinstance(solver, GroupingSolver)
    rows = context.compiled.problem.items.find_rows([member for group in groups for member in group.members])
    assignment = np.repeat(np.arange(len(groups)), [len(group.members) for group in groups])[rows >= 0]
    rows = rows[rows >= 0]
    shuffled_assignment = np.random.default_rng(0).permutation(assignment)
    for term in solver.problem.fitness:
        columns = [column for component in term.components for column in component.statistic_columns.items()]
        means = []
        for name, values in columns[:_MAX_STRIP_PLOTS_PER_TERM]:
            actual = compute_group_means(values[rows], assignment, len(groups))
            shuffled = compute_group_means(values[rows], shuffled_assignment, len(groups))
            means.append(GroupMeans(name, Scale.from_values(actual + shuffled), actual, shuffled))
        yield term.label, means


def _build_schedules(grouping: Grouping) -> dict[str, dict[int, str]]:
    """Return each item's group names by round, sorted by id, with numeric ids in numeric order."""
    schedules = defaultdict[str, dict[int, str]](dict)
    for group in grouping.groups:
        for member in group.members:
            earlier_names = schedules[member].get(group.round)
            schedules[member][group.round] = f"{earlier_names}, {group.name}" if earlier_names else group.name
    sorted_ids = sorted(schedules, key=lambda id: id.zfill(20) if id.isdecimal() else id)
    return {id: schedules[id] for id in sorted_ids}
