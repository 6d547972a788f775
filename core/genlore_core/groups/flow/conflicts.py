"""Proving by a flow that constraints such as `allow` conflict with the sizes, and naming the cause."""

from collections.abc import Sequence

import numpy as np

from genlore_core.errors import format_list
from genlore_core.groups.analysis.presolve import build_proved_conflict
from genlore_core.groups.flow.cell_model import CellConstraint, CellModel
from genlore_core.groups.flow.polytope import Polytope
from genlore_core.groups.flow.transportation import FlowSolution, FlowSolver
from genlore_core.groups.problem import GroupingProblem
from genlore_core.kernels.arrays import Bools, Floats
from genlore_core.results.run import Conflict
from genlore_core.tables.transforms.person_labels import format_people

_TOLERANCE = 1e-6


def minimize_violation(
    solver: FlowSolver, polytope: Polytope, constraints: Sequence[CellConstraint]
) -> tuple[FlowSolution | None, bool]:
    """Return the flow of least total violation, and whether that is proved to be above 0."""
    solution = solver.minimize_cost(polytope, _sum_costs(constraints))
    offset = sum(constraint.form.offset for constraint in constraints)
    return solution, solution is not None and offset + solution.bound > _TOLERANCE * (1 + 1e-3 * abs(offset))


def explain_conflict(problem: GroupingProblem, model: CellModel, solver: FlowSolver) -> Conflict:
    """Reduce the infeasible cell constraints by a deletion filter, and describe their bottleneck."""
    constraints = list(model.cell_constraints)
    for constraint in model.cell_constraints:
        others = [other for other in constraints if other is not constraint]
        if others and minimize_violation(solver, model.polytope, others)[1]:
            constraints = others
    terms = [constraint.term for constraint in constraints]
    terms += [term for term in problem.constraints if any(part.pins is not None for part in term.components)]
    solution, _ = minimize_violation(solver, model.polytope, constraints)
    reason = solution and _describe_bottleneck(problem, model.polytope, _sum_costs(constraints), solution)
    unique_terms = list({term.label: term for term in terms}.values())
    return build_proved_conflict(unique_terms, reason or "no assignment of items to groups meets them all")


def _sum_costs(constraints: Sequence[CellConstraint]) -> Floats:
    return np.asarray(sum(constraint.form.costs for constraint in constraints))


def _describe_bottleneck(
    problem: GroupingProblem, polytope: Polytope, costs: Floats, solution: FlowSolution
) -> str:
    """Describe the set that violates Hall's condition, which the potentials of one round separate."""
    structure, index = problem.structure, int(np.ptp(solution.potentials, axis=1).argmax())
    potentials = solution.potentials[index]
    sizes = np.bincount(solution.groups[index].ravel(), minlength=len(potentials))
    is_full, is_lacking = potentials > _TOLERANCE, potentials < potentials.max() - _TOLERANCE
    thresholds = polytope.price_cells(costs).thresholds[index]

    def format_names(names: Sequence[str], is_selected: Bools) -> str:
        return format_list([name for name, flag in zip(names, is_selected, strict=False) if flag], 8)

    is_at_minimum = is_lacking.any() and (sizes == polytope.min_sizes[index])[is_lacking].all()
    if is_at_minimum and not 0 < is_full.sum() <= is_lacking.sum():
        return (
            f"too few items may join {format_names(structure.names, is_lacking)} to fill the "
            f"{sizes[is_lacking].sum():,} places that the minimum sizes require"
        )
    is_competing = solution.pricing.thresholds[index] > thresholds + _TOLERANCE
    if not (is_full.any() and is_competing.any()):
        return ""
    labels = format_people(problem.builder.problem.items, np.flatnonzero(is_competing), 8)
    return (
        f"too few groups have room for {labels}: "
        f"they need more than the {sizes[is_full].sum():,} places in {format_names(structure.names, is_full)}"
    )
