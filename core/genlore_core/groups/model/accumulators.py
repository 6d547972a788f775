"""The inputs of group formulas. Every term is compiled to these, so a new term needs no new kernel.

An accumulator is a value that the kernels update incrementally for each group. An aggregate is a value
over all groups. Under `per`, pools of groups are a level between the two.
"""

from dataclasses import dataclass

from genlore_core.formula.expr import Expr, variable
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.objective.pairs import PairSet

SIZE = variable("size")


@dataclass(frozen=True, eq=False)
class GroupColumn:
    """A constant for each group."""

    values: Floats


@dataclass(frozen=True)
class RoundNumber:
    """The number of the group's round, from 1. Only a problem with several rounds has it."""


@dataclass(frozen=True, eq=False)
class ColumnSum:
    """The sum of the members' values."""

    values: Floats


@dataclass(frozen=True, eq=False)
class PairSum:
    """The weight of the pairs inside the group."""

    pairs: PairSet


@dataclass(frozen=True, eq=False)
class Labels:
    """A code for each item, or -1. It is the input of `SameLabelPairCount` and `DistinctLabelCount`."""

    codes: Ints
    count: int


@dataclass(frozen=True)
class SameLabelPairCount:
    """The number of pairs of members that have the same label."""

    labels: Labels


@dataclass(frozen=True)
class DistinctLabelCount:
    """The number of distinct labels among the members."""

    labels: Labels


@dataclass(frozen=True, eq=False)
class SatisfiedRequestCount:
    """The weight of the members with at least `required_count` requested partners, where that is above 0."""

    requests: PairSet
    required_count: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class PreferenceSum:
    """The sum of the members' values for the group, as a sparse matrix in coordinate format.

    An entry is (round * item_count + item, group index within the round, value).
    """

    item_round_indices: Ints
    group_indices: Ints
    values: Floats


@dataclass(frozen=True, eq=False)
class CooccurrenceCost:
    """An aggregate: the sum over all pairs of `costs[rounds in which they meet]`."""

    costs: Floats


@dataclass(frozen=True)
class RepeatVisitCount:
    """An aggregate: the sum of m(m - 1) / 2 over items and groups, where m is the item's rounds in the group.

    It covers the group of unassigned items if `is_unassigned`, and otherwise the other groups.
    """

    is_unassigned: bool


@dataclass(frozen=True)
class SumAggregate:
    """An aggregate: the sum over all groups."""

    group_value: Expr


@dataclass(frozen=True)
class MaxAggregate:
    """An aggregate: the maximum over all groups."""

    group_value: Expr


@dataclass(frozen=True, eq=False)
class Pools:
    """The pool of each group, or -1 for a group in none. Only a problem with one round has pools."""

    codes: Ints
    count: int


@dataclass(frozen=True, eq=False)
class PoolColumn:
    """An input of a pool-level expression: a constant for each pool."""

    pools: Pools
    values: Floats


@dataclass(frozen=True)
class PoolSum:
    """An input of a pool-level expression: the sum over the pool's groups."""

    pools: Pools
    group_value: Expr


@dataclass(frozen=True)
class PoolMax:
    """An input of a pool-level expression: the maximum over the pool's groups."""

    pools: Pools
    group_value: Expr


@dataclass(frozen=True)
class PoolTotal:
    """An aggregate: the sum of a pool-level expression over all pools."""

    pools: Pools
    pool_value: Expr


@dataclass(frozen=True)
class PoolValue:
    """A value for each group: `total.pool_value` of its pool, or 0. Move evaluation holds it constant."""

    total: PoolTotal


def get_operand(key: object) -> Expr | None:
    """Return the expression from which the input `key` is computed, or None if the kernels supply it."""
    if isinstance(key, SumAggregate | MaxAggregate | PoolSum | PoolMax):
        return key.group_value
    if isinstance(key, PoolValue):
        return variable(key.total)
    return key.pool_value if isinstance(key, PoolTotal) else None


@dataclass(frozen=True, eq=False)
class Parameter:
    """A number that the search sets, such as a constraint's penalty weight."""
