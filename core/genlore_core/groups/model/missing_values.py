"""Items with no value: groups that have only such items, and the penalty that spreads them out."""

import numpy as np

from genlore_core.formula.expr import Expr, add_all, constant, equal, maximum
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.kernels.arrays import Bools

_STRICT_MARGIN = 1.01
"""Makes the penalty strictly greater than the term's possible gain."""


def detect_all_missing(builder: ExpressionBuilder, missing: Bools) -> Expr:
    """Return 1 for a group whose members are all `missing`, and otherwise 0."""
    return equal(builder.sum(~missing), 0) if builder.can_fill_group(missing) else constant(0)


def build_spreading_penalty(builder: ExpressionBuilder, missing: Bools, max_gain: float) -> Expr:
    """Return a cost that is 0 when each group has its quota of `missing` items, rounded up or down.

    A term that skips these items could otherwise gain by collecting them, since fewer values cost less.

    Args:
        builder: Builds the accumulators.
        missing: Whether each item lacks the value that the term reads.
        max_gain: An upper bound on what the term's own cost can lose when a swap evens out two groups.
    """
    if not missing.any():
        return constant(0)

    def count_violations() -> Expr:
        # A quota can round up to the whole of a small group.
        all_missing = builder.total(detect_all_missing(builder, missing))
        avoidable = (
            all_missing
            if all_missing.equals(0)
            else maximum(all_missing - _count_unavoidable(builder, missing), 0)
        )
        return builder.total(builder.count_quota_deviation(missing)) + avoidable

    return builder.get_or_create(("spreading", missing.tobytes()), count_violations) * (
        _STRICT_MARGIN * max_gain
    )


def _count_unavoidable(builder: ExpressionBuilder, missing: Bools) -> Expr:
    """Count the groups that must have only `missing` members, as their section has too few others."""
    structure = builder.structure
    present_counts = np.bincount(structure.item_sections, ~missing)
    sections = np.arange(len(present_counts))
    return add_all(
        maximum(
            builder.total(builder.build_section_value(sections == index))
            - float(present_counts[index] * structure.round_count),
            0,
        )
        if structure.is_optional[structure.sections[index].groups].any()
        else constant(float((group_count - present_counts[index]) * structure.round_count))
        for index, group_count in enumerate(np.diff(structure.section_starts).tolist())
        if present_counts[index] < group_count
    )
