"""The improvement operator that solves a sequence of ever tighter feasibility problems.

Each problem demands a better set of open groups, or a lower maximum, than the last solution has. Any
solution to it is an improvement, so the search need not see the steps of the fitness.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.groups.genetic.construction import complete_assignment
from genlore_core.groups.genetic.operators import GroupOperators, select_by_tournament
from genlore_core.groups.linear.model import LinearModel
from genlore_core.groups.local_search.kernel_data import BATCH_SIZE
from genlore_core.groups.local_search.metropolis import MetropolisParams
from genlore_core.groups.packing.bottlenecks import Bottleneck, bound_bottlenecks, find_bottlenecks
from genlore_core.groups.packing.capacities import Capacities, build_size_row
from genlore_core.groups.packing.formula_penalties import list_group_violations
from genlore_core.groups.packing.open_groups import OpenGroupSelector, get_opening_values
from genlore_core.groups.packing.packer import Packer, PackingResult, estimate_insertion_work
from genlore_core.kernels.arrays import Bools, Ints, Words
from genlore_core.kernels.rng import create_generator
from genlore_core.search.interface import MatingPlan, OffspringBatch
from genlore_core.search.population import Population


@dataclass(frozen=True)
class PackingParams:
    """The operator's share and budgets.

    Attributes:
        prior_share: Applies while no solution is feasible, and if the operator covers the whole fitness.
        partial_share: Applies if the fitness has other terms.
        idle_factor: Multiplies the share after a generation in which no tighter problem could be stated.
        min_share: The lower bound on that product.
        feasibility_delay: With nothing to tighten, the other operators first have this many generations
            to find a feasible solution. That spares most specs the compilation of this one.
        offspring_count: The size of a generation.
        initial_work_per_unit: Sets the first budget for one feasibility problem.
        work_growth: Multiplies that budget after each generation.
        max_work: The limit on that budget, and the work after which an offspring starts no further problem.
        repair_fraction: A repair of the last solution receives this fraction of the budget.
        proposal_work: The work of the Python code that states a problem.
        descent_moves_per_item: The length of the descent that restores the other terms.
        max_conflict_units: A model that has conflicts among more units gets no packing search.
    """

    prior_share: float = 20.0
    partial_share: float = 3.0
    idle_factor: float = 0.1
    min_share: float = 0.02
    feasibility_delay: int = 4
    offspring_count: int = 2
    initial_work_per_unit: int = 4000
    work_growth: float = 1.5
    max_work: int = 10_000_000
    repair_fraction: float = 0.1
    proposal_work: int = 10_000
    descent_moves_per_item: int = 1000
    max_conflict_units: int = 6000


_PARAMS = PackingParams()


class _Goal(NamedTuple):
    """One feasibility problem, in the sections that have an open group."""

    is_open: Bools
    capacities: Capacities


def create_packing_operators(model: LinearModel, operators: GroupOperators) -> list["PackingSearch"]:
    """Return the operator if the model has capacities or linear maxima, and otherwise nothing."""
    bottlenecks = find_bottlenecks(model)
    is_too_large = len(model.conflicts) and model.unit_count > _PARAMS.max_conflict_units
    if is_too_large or model.structure.group_count < 2 or not (model.rows or bottlenecks):
        return []
    return [PackingSearch(model, bottlenecks, operators)]


class PackingSearch:
    """An `ImprovementOperator`. Its `Params` record, for each offspring, whether it had a goal."""

    def __init__(self, model: LinearModel, bottlenecks: list[Bottleneck], operators: GroupOperators) -> None:
        self.model = model
        self.bottlenecks = bottlenecks
        self.operators = operators
        rows = [*model.rows, *(bottleneck.build_unbounded_row() for bottleneck in bottlenecks)]
        self.capacities = Capacities.from_rows([*rows, build_size_row(model)], model.structure.group_count)
        self.selectors = [
            OpenGroupSelector(model, self.capacities, section)
            for section in range(len(model.structure.sections))
        ]
        self.packer = Packer(model)
        self.has_opening_values = bool(get_opening_values(model).any())
        has_other_constraints = len(list_group_violations(model)) < len(model.remainder_violations)
        has_other_remainder = not bottlenecks and (
            has_other_constraints or not model.remainder_fitness.is_constant
        )
        self.has_other_terms = bool(has_other_remainder or len(model.pair_weights) or model.unit_values.any())
        self.work = min(_PARAMS.initial_work_per_unit * model.unit_count, _PARAMS.max_work)
        self.idle_factor = 1.0
        self.selection_count = 0

    def get_prior_share(self, population: Population) -> float:
        self.selection_count += 1
        is_feasible = population.violation[0] == 0
        if not (self.has_opening_values or self.bottlenecks):
            is_needed = not is_feasible and self.selection_count > _PARAMS.feasibility_delay
            return _PARAMS.prior_share * is_needed
        share = _PARAMS.partial_share if self.has_other_terms and is_feasible else _PARAMS.prior_share
        return max(share * self.idle_factor, _PARAMS.min_share)

    def plan_generation(self, population: Population, rng: np.random.Generator) -> MatingPlan[Bools]:
        parents = select_by_tournament(len(population), _PARAMS.offspring_count, rng)
        parents[0] = 0
        return MatingPlan(parents, np.zeros(len(parents), np.bool_))

    def create_offspring(self, batch: OffspringBatch[Bools], index: int) -> None:
        rng_state, parent = batch.rng_states[index], batch.parents[index, 0]
        rng = create_generator(rng_state)
        assignment = batch.offspring.genomes[index]
        assignment[:] = batch.population.genomes[parent]
        groups = self.model.contract_assignment(assignment[0])
        is_feasible, has_changed, work = bool(batch.population.violation[parent] == 0), False, 0
        while work < _PARAMS.max_work:
            goal, proposal_count = self._propose_goal(groups, is_feasible, rng)
            work += proposal_count * _PARAMS.proposal_work
            if goal is None:
                break
            batch.params[index] = True
            result = self._reach_goal(groups, goal, rng_state, batch.raise_if_stopped)
            work += result.work
            if result.is_feasible or not is_feasible:
                groups, is_feasible, has_changed = result.unit_groups, result.is_feasible, True
            if not result.is_feasible:
                break
        if has_changed:
            item_groups = groups[self.model.item_units]
            assignment[0] = complete_assignment(
                self.model.structure, item_groups, self.operators.problem.pins, rng
            )
            work += self._run_descent(batch, index) if self.has_other_terms else 0
        batch.evaluations[index] = work

    def _propose_goal(
        self, groups: Ints, is_feasible: bool, rng: np.random.Generator
    ) -> tuple[_Goal | None, int]:
        """Return a problem whose solutions are better than `groups`, if any, and the number of attempts."""
        is_open = self.model.structure.find_open_groups(groups)
        sections = [
            (
                selector,
                is_open & selector.has_group,
                self.capacities.sum_loads((groups < len(is_open)) & selector.has_unit),
            )
            for selector in self.selectors
        ]
        if not is_feasible:
            is_open = np.any(
                [selector.add_slack(mask, totals, rng) for selector, mask, totals in sections], axis=0
            )
            return (_Goal(is_open, self.capacities) if is_open.any() else None), len(sections)
        attempt_count = 0
        if self.has_opening_values:
            for index in rng.permutation(len(sections)):
                selector, is_section_open, totals = sections[index]
                better_groups, step_count = selector.find_better_groups(is_section_open, totals, rng)
                attempt_count += step_count
                if better_groups is not None and (not self.bottlenecks or rng.random() < 0.5):
                    return _Goal(better_groups, self.capacities), attempt_count
        for _ in range(2 * len(self.bottlenecks) if is_open.any() else 0):
            attempt_count += 1
            capacities = bound_bottlenecks(self.capacities, self.bottlenecks, groups, rng)
            if all(capacities.can_hold(is_section_open, totals) for _, is_section_open, totals in sections):
                return _Goal(is_open, capacities), attempt_count
        return None, max(attempt_count, 1)

    def _reach_goal(
        self, groups: Ints, goal: _Goal, rng_state: Words, raise_if_stopped: Callable[[], None]
    ) -> PackingResult:
        is_feasible, work = True, 0
        for selector in self.selectors:
            if (is_open := goal.is_open & selector.has_group).any():
                section_goal = goal._replace(is_open=is_open)
                result = self._pack_section(
                    groups, selector.has_unit, section_goal, rng_state, raise_if_stopped
                )
                groups, is_feasible, work = (
                    result.unit_groups,
                    is_feasible and result.is_feasible,
                    work + result.work,
                )
        return PackingResult(groups, is_feasible, work)

    def _pack_section(
        self,
        groups: Ints,
        has_unit: Bools,
        goal: _Goal,
        rng_state: Words,
        raise_if_stopped: Callable[[], None],
    ) -> PackingResult:
        """Repair `groups`, or else start from empty groups: a repair can inherit a poor structure."""
        unit_count = int(has_unit.sum())
        work = self.work * unit_count // len(groups)
        repair_work = int(work * _PARAMS.repair_fraction)
        repair = self.packer.pack_units(groups, *goal, repair_work, rng_state, raise_if_stopped)
        insertion_work = unit_count * estimate_insertion_work(unit_count, int(goal.is_open.sum()))
        if repair.is_feasible or insertion_work > _PARAMS.max_work:
            return repair
        is_fixed = (self.model.unit_pins >= 0) | (groups == len(goal.is_open)) | ~has_unit
        result = self.packer.pack_units(
            np.where(is_fixed, groups, -1), *goal, work, rng_state, raise_if_stopped
        )
        return result._replace(work=result.work + repair.work)

    def _run_descent(self, batch: OffspringBatch[Bools], index: int) -> int:
        """Improve the terms that the packing ignored, and return the work done."""
        local_search, move_count = self.operators.local_search, _PARAMS.descent_moves_per_item
        local_search.load_assignment(batch.offspring.genomes[index])
        local_search.evaluations = 0
        params = MetropolisParams(
            min(move_count * self.model.structure.item_count, _PARAMS.max_work) // BATCH_SIZE,
            is_lexicographic=True,
            guided_move_count=local_search.guided_move_count,
        )
        local_search.run_metropolis(
            local_search.exact, batch.rng_states[index], params, batch.raise_if_stopped
        )
        batch.offspring.genomes[index] = local_search.get_assignment()
        return local_search.evaluations

    def update_from_batch(self, batch: OffspringBatch[Bools], has_improved: bool) -> None:
        self.work = min(int(self.work * _PARAMS.work_growth), _PARAMS.max_work)
        # The first offspring starts from the best solution.
        self.idle_factor = 1.0 if batch.params[0] else self.idle_factor * _PARAMS.idle_factor
