"""Items that `allow` keeps out of every group in a round, and so leave fewer to fill the groups."""

from dataclasses import replace

import numpy as np

from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.terms.allow import Allow
from genlore_core.kernels.arrays import Bools
from genlore_core.problem import Problem
from genlore_core.spec.groups import GroupsEncoding


def make_group_count_flexible(problem: Problem[GroupsEncoding]) -> Problem[GroupsEncoding]:
    """Give `count` a range if absences can leave too few items for every group of a single `size`."""
    spec, encoding = problem.spec, problem.spec.encoding
    has_fixed_groups = (
        encoding.size and encoding.size[0] == encoding.size[1] and not (encoding.count or encoding.groups)
    )
    if not (has_fixed_groups and encoding.unplaced == "allow" and _list_allow_constraints(problem)):
        return problem
    encoding = encoding.model_copy(update={"count": (1, len(problem.items))})
    return replace(problem, spec=spec.model_copy(update={"encoding": encoding}))


def find_absent_items(builder: ExpressionBuilder) -> Bools | None:
    """Return, for each round, the items that an `allow` constraint permits no group, or None."""
    terms = _list_allow_constraints(builder.problem) if builder.structure.has_unassigned_group else []
    masks = [term.evaluate_permissions(builder).sum_over_groups() == 0 for term in terms]
    return np.logical_or.reduce(masks) if np.any(masks) else None


def _list_allow_constraints(problem: Problem[GroupsEncoding]) -> list[Allow]:
    return [term for term in problem.spec.constraints if isinstance(term, Allow)]
