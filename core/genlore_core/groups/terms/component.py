"""The result of compiling a term: cost expressions, with what the search and the reports need to know."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from genlore_core.formula.expr import Expr
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_structure import Section
from genlore_core.groups.model.missing_values import build_spreading_penalty
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.objective.pairs import PairSet
from genlore_core.results.run import Measure


class Assignment(NamedTuple):
    """A solution, with the queries that results need."""

    group_indices: Ints
    """A row for each round, and a column for each item."""
    is_assigned: Bools

    def sort_copies(self, copy_count: int) -> "Assignment":
        """Order each item's groups, so that two items with the same groups agree in every copy."""
        shape = len(self.group_indices), copy_count, -1
        groups = np.where(self.is_assigned, self.group_indices, -1)
        groups = np.sort(groups.reshape(shape), axis=1).reshape(groups.shape)
        return Assignment(groups, groups >= 0)

    def are_together(self, pairs: PairSet) -> Bools:
        """Return, for each round and pair, whether both items are in the same group."""
        return np.asarray(
            (self.group_indices[:, pairs.first] == self.group_indices[:, pairs.second])
            & self.is_assigned[:, pairs.first]
        )

    def count_same_code_members(self, codes: Ints) -> Ints:
        """Count, for each round and item, the other members of its group with the same code."""
        keys = (
            self.group_indices + np.arange(len(self.group_indices))[:, None] * (self.group_indices.max() + 1)
        ).astype(np.int64)
        _, inverse, counts = np.unique(
            keys * (codes.max() + 2) + codes + 1, return_inverse=True, return_counts=True
        )
        return np.asarray((counts[inverse].reshape(keys.shape) - 1) * (codes >= 0) * self.is_assigned)


@dataclass(frozen=True, eq=False)
class CostComponent:
    """A cost to minimise: a term has one, or one for each of its columns. A constraint holds at cost 0."""

    cost: Expr
    """The cost of the whole solution."""
    unit: str
    """What `display_value` counts, such as "pairs together"."""
    display_value: Expr | None = None
    """The value that results show, if it is not the cost."""
    ideal_cost: float | None = 0.0
    """A lower bound on the cost. None for a formula, which is not scaled."""
    name: str = ""
    precedence: int = 0
    """Divides the term's tier further: any gain at a higher precedence outranks every lower one."""
    display_slope: int = 0
    """1 or -1 if `display_value` is a constant plus that multiple of the cost. Bounds then use its unit."""
    cost_unit: str = ""
    """What the cost counts, if `display_value` is not linear in it. Bounds then use this unit."""
    violation: Expr | None = None
    """The total magnitude of the violations. It guides the search where the cost is flat."""
    group_violation: Expr | None = None
    """A value for each group, above 0 in the groups that violate the term."""
    group_condition: Expr | None = None
    """If the cost counts the active groups in which a condition is false: that condition."""
    global_condition: Expr | None = None
    """If the cost is whether a condition about all groups is false: that condition."""
    find_unsatisfied: Callable[[Assignment], Bools] | None = None
    """Returns the items for which the term is not satisfied."""
    rank_items: Callable[[Assignment], Ints] | None = None
    """Returns each item's rank, where satisfaction has degrees. Lower is better."""
    build_details: Callable[[Assignment], Sequence[Measure]] | None = None
    describe_violations: Callable[[Assignment], Sequence[str]] | None = None
    """Returns the phrases that follow the count in the result of a violated constraint."""
    assign_roles: Callable[[Assignment], Sequence[Sequence[str]]] | None = None
    """Returns, for each round, each item's role or an empty string."""
    missing: Bools | None = None
    """The items that lack a value which the term reads."""
    penalty: Expr | None = None
    """The part of `cost` that penalises concentrating items with no value. The term's scale excludes it."""
    required_values: Mapping[str, Bools] = field(default_factory=dict)
    """For each column or formula of which every group needs a value, the items that have none."""
    undefined: Sequence[Expr] = ()
    """Counts of formulas that have no value. A solution with any is infeasible."""
    statistic_columns: Mapping[str, Floats] = field(default_factory=dict)
    """Item values whose mean to show for each group."""
    candidate_pairs: Sequence[object] = ()
    """`PairSet`s and `PreferenceSum`s of preferred partners and groups, which bias the choice of moves."""
    must_link_pairs: PairSet | None = None
    """Pairs that a constraint puts in one group."""
    cannot_links: PairSet | Ints | None = None
    """Pairs, or items of one code, that a constraint keeps apart."""
    pins: Ints | None = None
    """The group index that a constraint fixes for each item, or -1."""
    infeasibility_reason: str = ""
    """A counting argument that proves the constraint infeasible, if there is one."""


def add_missing_value_penalty(
    builder: ExpressionBuilder, component: CostComponent, missing: Bools, max_gain: float
) -> CostComponent:
    """Return `component`, with the penalty of `build_spreading_penalty` added to its cost."""
    if not missing.any():
        return component
    penalty = build_spreading_penalty(builder, missing, max_gain)
    return replace(
        component,
        cost=component.cost + penalty,
        display_value=component.display_value or component.cost,
        penalty=penalty,
    )


def find_section_reason(builder: ExpressionBuilder, prove_section: Callable[[Section], str]) -> str:
    """Return the first `infeasibility_reason` that `prove_section` gives, with its section's name."""
    for section in builder.structure.sections:
        if reason := prove_section(section):
            column = builder.problem.spec.encoding.split_by
            return f'{reason}, where "{column}" is "{section.name}"' if column else reason
    return ""


def count_even_pairs(count: Ints | int, bin_count: Ints | int) -> Ints:
    """Return the number of pairs that share a bin, when `count` objects are spread evenly over the bins."""
    quotient, remainder = np.divmod(count, bin_count)
    return np.asarray(bin_count * quotient * (quotient - 1) // 2 + remainder * quotient)


def mark_paired_items(pairs: PairSet, is_selected: Any) -> Bools:
    """Return a mask of the items that are in a selected pair."""
    items = np.zeros(pairs.item_count, np.bool_)
    items[pairs.first[is_selected]] = items[pairs.second[is_selected]] = True
    return items
