"""A grouping problem as a `ParetoProblem`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from genlore_core import limits
from genlore_core.formula.expr import Expr, add_all, constant, maximum
from genlore_core.groups.exact.block_evaluation import BlockEvaluator
from genlore_core.groups.exact.problem import GroupingExactProblem
from genlore_core.groups.genetic.algorithms import add_exact_search, measure_scales
from genlore_core.groups.genetic.construction import create_random_assignment
from genlore_core.groups.genetic.memetic import MemeticAlgorithm
from genlore_core.groups.genetic.operators import GroupOperators
from genlore_core.groups.local_search.evaluator_factory import EvaluatorFactory, build_weighted_sum
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.metropolis import VIOLATION_TOLERANCE
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.groups.problem import GroupingTerm
from genlore_core.groups.result_builder import GroupingResultBuilder
from genlore_core.groups.solver import GroupingSolver
from genlore_core.groups.terms.component import CostComponent
from genlore_core.kernels.arrays import Ints
from genlore_core.pareto.interface import EncodingParams, Evaluation, Mating, Subproblem
from genlore_core.pareto.single_objective import run_subproblem
from genlore_core.results.groupings import Grouping
from genlore_core.results.run import Result
from genlore_core.search.context import SearchContext
from genlore_core.search.stopping import MaxEvaluations


@dataclass(frozen=True)
class GroupingParetoParams:
    """Sizes count item-rounds.

    Attributes:
        max_offspring_count: The size of a generation of variation.
        max_generation_size: Limits that size times the size of the problem.
        min_offspring_count: The lower bound on that limit.
        max_generations: The limit on those generations in one pass.
        relocation_probability: The probability that a move is a relocation, where the sizes allow it.
        evaluations_per_item: The work of a subproblem for each effort below `Effort.FULL`.
    """

    max_offspring_count: int = 1000
    max_generation_size: int = 100_000
    min_offspring_count: int = 4
    max_generations: int = 50
    relocation_probability: float = 0.3
    evaluations_per_item: tuple[int, ...] = (1000, 8000, 50_000)


_PARAMS = GroupingParetoParams()


class GroupingParetoProblem:
    def __init__(self, solver: GroupingSolver) -> None:
        problem = solver.problem
        self._problem, self._structure, self.start = problem, problem.structure, problem.start
        self._evaluator = evaluator = SolutionEvaluator(problem)
        self._terms = [term for term in problem.fitness if term.weight]
        self._objectives = [self._build_objective(term) for term in self._terms]
        violation = add_all(evaluator.build_violations(problem.constraints))
        priority_cost = problem.priority.cost if problem.priority else constant(0)
        factory = EvaluatorFactory(evaluator.model, [*self._objectives, violation, priority_cost], [])
        self._block_evaluator = BlockEvaluator(factory)
        self._exact_problem = GroupingExactProblem(problem, evaluator, factory)
        items = np.argsort(self._structure.item_sections, kind="stable")
        self._movable_items = items[problem.pins[items] < 0]
        shape = self._structure.round_count, self._structure.item_count
        self.genome_dtype = np.dtype((np.int32, shape))
        self._size = shape[0] * shape[1]
        count = _PARAMS.max_generation_size // self._size
        count = min(max(count, _PARAMS.min_offspring_count), _PARAMS.max_offspring_count)
        # There is one evaluator, so a generation is one task.
        self.params = EncodingParams(
            count,
            offspring_per_task=limits.MAX_POPULATION,
            early_generations=0,
            keeps_dominated=False,
            max_generations=_PARAMS.max_generations,
        )

    def _build_objective(self, term: GroupingTerm) -> Expr:
        """Return the term's contribution at weight 1."""
        evaluator, term = self._evaluator, term._replace(weight=1)
        costs = [
            (component.cost - (component.ideal_cost or 0), -evaluator.compute_cost_weight(term, component))
            for component in term.components
        ]
        return build_weighted_sum([(constant(evaluator.get_max_contribution(term)), 1.0), *costs])

    def create_genomes(self, count: int, rng: np.random.Generator) -> Ints:
        return np.array(
            [create_random_assignment(self._structure, self._problem.pins, rng) for _ in range(count)]
        )

    def vary_genomes(self, mating: Mating, rng: np.random.Generator) -> Ints:
        """Apply one swap or relocation to each parent, and a second one to half of them."""
        if len(self._movable_items):
            for genomes in (mating.parents, mating.parents[::2]):
                self._apply_moves(genomes, rng)
        return mating.parents

    def _apply_moves(self, genomes: Ints, rng: np.random.Generator) -> None:
        structure, rows = self._structure, np.arange(len(genomes))
        rounds = rng.integers(structure.round_count, size=len(rows))
        first, second = self._sample_item_pairs(len(rows), rng)
        assignments = genomes[rows, rounds]
        source, target = assignments[rows, first], assignments[rows, second]
        source_size = np.count_nonzero(assignments == source[:, None], axis=1)
        target_size = np.count_nonzero(assignments == target[:, None], axis=1)
        # The last entries are those of the unassigned items' group.
        can_relocate = (source_size > np.append(np.maximum(structure.min_sizes, 1), 0)[source]) & (
            target_size < np.append(structure.max_sizes, structure.item_count)[target]
        )
        if structure.has_balanced_sizes:
            can_relocate &= source_size > target_size
        is_relocation = can_relocate & (rng.random(len(rows)) < _PARAMS.relocation_probability)
        genomes[rows, rounds, second] = np.where(is_relocation, target, source)
        genomes[rows, rounds, first] = target

    def _sample_item_pairs(self, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Draw pairs of movable items, each from one section."""
        items = self._movable_items
        sections, indices = self._structure.item_sections[items], rng.integers(len(items), size=count)
        starts, stops = (np.searchsorted(sections, sections[indices] + offset) for offset in (0, 1))
        return items[indices], items[rng.integers(starts, stops)]

    def evaluate_genomes(self, genomes: Ints) -> Evaluation:
        results = self._block_evaluator.compute_results(genomes, len(self._terms) + 2)
        violation = results[:, -2]
        violation = np.where(violation <= VIOLATION_TOLERANCE, 0, np.nan_to_num(violation, nan=np.inf))
        return Evaluation(results[:, :-2], violation, results[:, -1])

    def solve_subproblem(self, subproblem: Subproblem, context: SearchContext) -> tuple[Ints, int]:
        weights = subproblem.weights.tolist()
        terms = [
            term._replace(weight=weight) for term, weight in zip(self._terms, weights, strict=True) if weight
        ]
        bounds = [self._build_bound(index, bound) for index, bound in subproblem.list_bounds()]
        problem = replace(self._problem, fitness=terms, constraints=[*self._problem.constraints, *bounds])
        evaluator = SolutionEvaluator(problem)
        local_search = LocalSearch(Objective(evaluator))
        operators = GroupOperators(problem, local_search)
        config = MemeticAlgorithm(operators, measure_scales(problem, local_search), None).build_config()
        config = add_exact_search(config, operators)
        work_limits = [MaxEvaluations(count * self._size) for count in _PARAMS.evaluations_per_item]
        return run_subproblem(config, subproblem, work_limits, context)

    def _build_bound(self, index: int, bound: float) -> GroupingTerm:
        deficit = maximum(bound - self._objectives[index], 0)
        return GroupingTerm(self._terms[index].label, [CostComponent(deficit > 0, "", violation=deficit)])

    def count_solutions(self) -> float:
        return self._exact_problem.count_solutions()

    def generate_solutions(self) -> Iterator[Ints]:
        return self._exact_problem.generate_solutions()

    def build_result(self, genome: Ints) -> Result[Grouping]:
        return GroupingResultBuilder(self._evaluator, genome).build_result()
