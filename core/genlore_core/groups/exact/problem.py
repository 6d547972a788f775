"""A grouping problem as an `ExactProblem`: its formulations, its neighbourhoods and its enumeration."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from genlore_core.exact.affine import Affine, add_forms
from genlore_core.exact.builder import ModelBuilder, VariableType
from genlore_core.exact.lowering import ExactProblem, Lowering, MipObjective
from genlore_core.exact.reformulations import Polarity
from genlore_core.formula.expr import Expr
from genlore_core.groups.exact import domain, enumeration
from genlore_core.groups.exact.assignment_model import AssignmentModel
from genlore_core.groups.exact.block_evaluation import BlockEvaluator
from genlore_core.groups.exact.linearizers import SolutionLinearizer
from genlore_core.groups.exact.neighborhoods import NeighborhoodSampler
from genlore_core.groups.exact.symmetry import GroupSymmetry, find_symmetry
from genlore_core.groups.local_search.evaluator_factory import EvaluatorFactory
from genlore_core.groups.local_search.problem_data import list_nested_inputs
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.matching.market import Market
from genlore_core.groups.model import accumulators
from genlore_core.groups.problem import GroupingProblem
from genlore_core.groups.terms.component import CostComponent
from genlore_core.kernels.arrays import Array, Bools, Ints
from genlore_core.objective.pairs import PairSet
from genlore_core.search.population import RankKey


@dataclass(frozen=True)
class FormulationParams:
    """The limits on the models.

    Attributes:
        max_items: A problem with more items times rounds has no models.
        max_dense_candidates: One with more units times groups has no dense formulation.
        max_counting_groups: One with more groups has no counting formulation.
        max_listed_fraction: The sparse formulation is used if at most this fraction of those is listed.
    """

    max_items: int = 200_000
    max_dense_candidates: int = 40_000
    max_counting_groups: int = 5000
    max_listed_fraction: float = 0.4


_PARAMS = FormulationParams()
_PAIR_INPUTS = (
    accumulators.PairSum,
    accumulators.SameLabelPairCount,
    accumulators.DistinctLabelCount,
    accumulators.SatisfiedRequestCount,
    accumulators.CooccurrenceCost,
)


def _list_component_inputs(components: Sequence[CostComponent]) -> list[object]:
    return list_nested_inputs(
        *(expr for component in components for expr in (component.cost, *component.undefined))
    )


class GroupingExactProblem(ExactProblem):
    """Formulation 0 is sparse, with wildcards for unlisted groups, and formulation 1 is dense.

    Args:
        problem: The terms to lower. They may be a subset of the evaluator's.
        evaluator: Supplies the terms' weights.
        factory: Ranks solutions. Its first results are the fitness, the violation and the priority cost.
    """

    formulation_count = 2

    def __init__(
        self, problem: GroupingProblem, evaluator: SolutionEvaluator, factory: EvaluatorFactory
    ) -> None:
        self.problem, self.structure = problem, problem.structure
        self.evaluator, self.factory = evaluator, factory
        self.core_cells: Bools | None = None
        """If set before the first neighbourhood, these cells of a `Polytope` replace the listed ones."""
        self._is_too_large = self.structure.round_count * self.structure.item_count > _PARAMS.max_items

    @cached_property
    def _inputs(self) -> list[object]:
        return _list_component_inputs(self.problem.components)

    @cached_property
    def _symmetry(self) -> GroupSymmetry:
        return find_symmetry(self.structure, self.problem.pins, self._inputs)

    @cached_property
    def _must_links(self) -> PairSet:
        components = [component for term in self.problem.constraints for component in term.components]
        pair_sets = [component.must_link_pairs for component in components if component.must_link_pairs]
        return PairSet.from_union(self.structure.item_count, [pairs.unweighted for pairs in pair_sets])

    @cached_property
    def _is_wildcard_exact(self) -> bool:
        """Whether no term can tell apart the members of a group that did not list it."""
        has_item_terms = any(
            isinstance(key, (accumulators.ColumnSum, Market, *_PAIR_INPUTS)) for key in self._inputs
        )
        return self.structure.round_count == self.structure.copy_count == 1 and not has_item_terms

    @cached_property
    def _sampler(self) -> NeighborhoodSampler:
        structure = self.structure
        if self.core_cells is None:
            preferences = domain.list_preferences(structure, self._inputs)
        else:
            preferences = domain.list_cells(structure, self.core_cells)
        # `merge_copies` needs the same links for each copy, and a neighbourhood has only the satisfied ones.
        must_links = (
            self._must_links if structure.copy_count == 1 else PairSet.from_union(structure.item_count, [])
        )
        is_wildcard_exact = self._is_wildcard_exact and self.core_cells is None
        return NeighborhoodSampler(
            structure, self.problem.pins, must_links, self._inputs, preferences, is_wildcard_exact
        )

    @property
    def listed_cell_count(self) -> int:
        """The entries of the terms' tables of items and groups, for one copy of each item."""
        tables = [key for key in self._inputs if isinstance(key, accumulators.PreferenceSum)]
        return sum(len(table.values) for table in tables) // self.structure.copy_count

    @cached_property
    def _block_evaluator(self) -> BlockEvaluator:
        return BlockEvaluator(self.factory)

    def evaluate_genome(self, genome: Array) -> RankKey:
        return RankKey(*self._block_evaluator.compute_rank_keys(genome[None])[0].tolist())

    def count_solutions(self) -> float:
        if self.structure.item_count > enumeration.MAX_ITEMS:
            return np.inf
        return enumeration.count_solutions(self.structure, self.problem.pins, self._symmetry)

    def generate_solutions(self) -> Iterator[Ints]:
        return enumeration.generate_solutions(self.structure, self.problem.pins, self._symmetry)

    def find_best_solution(self, raise_if_stopped: Callable[[], None]) -> Array:
        blocks = self.generate_solutions()
        return enumeration.find_best_solution(
            blocks, self._block_evaluator.compute_rank_keys, raise_if_stopped
        )

    def lower_problem(self, builder: ModelBuilder, formulation: int) -> Lowering | None:
        if self._is_too_large or self.listed_cell_count > builder.max_entries:
            return None
        structure, item_units = self.structure, domain.label_units(self.structure, self._must_links)
        unit_pins = domain.find_unit_pins(structure, self.problem.pins, item_units)
        preferences = domain.list_preferences(structure, self._inputs)
        dense_count = len(unit_pins) * structure.mean_option_count
        has_dense = dense_count <= _PARAMS.max_dense_candidates * structure.copy_count
        has_lists = 2 * len(np.unique(preferences[0])) > structure.item_count
        is_sparse = has_lists and len(preferences[0]) <= _PARAMS.max_listed_fraction * dense_count
        is_counting = (
            not has_lists and self._has_counting_bound() and (self._symmetry.is_dominant or not has_dense)
        )
        has_sparse = structure.round_count == structure.copy_count == 1 and (
            is_sparse or is_counting or self._is_wildcard_exact
        )
        if formulation == 0 and has_sparse:
            sparse_domain = domain.build_sparse_domain(structure, unit_pins, item_units, preferences)
            lowering = self.lower_domain(
                builder, sparse_domain, can_decode=has_lists or self._is_wildcard_exact
            )
            return lowering if lowering.decode or lowering.is_exact else None
        if formulation == 1 and has_dense and not self._is_wildcard_exact:
            return self.lower_domain(
                builder, domain.build_dense_domain(structure, unit_pins, item_units, self._symmetry)
            )
        return None

    def _has_counting_bound(self) -> bool:
        """Whether the totals of columns can limit the fitness, without knowing which item is where."""
        if self.structure.group_count > _PARAMS.max_counting_groups:
            return False
        fitness_inputs = _list_component_inputs(
            [part for term in self.problem.fitness for part in term.components]
        )
        has_columns = any(isinstance(key, accumulators.ColumnSum) for key in self._inputs)
        return has_columns and not any(isinstance(key, _PAIR_INPUTS) for key in fitness_inputs)

    def lower_neighborhood(
        self, builder: ModelBuilder, genome: Array, size: int, rng: np.random.Generator
    ) -> Lowering | None:
        if self._is_too_large or any(isinstance(key, accumulators.CooccurrenceCost) for key in self._inputs):
            return None
        return self.lower_domain(
            builder, self._sampler.sample_domain(genome, self._find_violated_lanes(genome), size, rng)
        )

    def _find_violated_lanes(self, assignment: Ints) -> Bools:
        is_violated = np.zeros(self.structure.round_count * self.structure.extended_group_count, np.bool_)
        if self.problem.constraints:
            values = self.evaluator.evaluate_components(assignment)
            for component in (part for term in self.problem.constraints for part in term.components):
                if values[component].cost > 0:
                    is_violated |= self.evaluator.get_group_violations(component).ravel() > 0
        return is_violated

    def lower_domain(
        self, builder: ModelBuilder, candidates: domain.Domain, can_decode: bool = True
    ) -> Lowering:
        """Lower every term over the solutions that `candidates` allows."""
        problem = self.problem
        model = AssignmentModel(builder, self.structure, candidates)
        builder.count_scanned(4 * len(candidates.item_units))
        linearizer = SolutionLinearizer(model, problem.builder.is_active_group)
        cost = self._lower_cost(linearizer)
        priority = problem.priority and linearizer.lower_value(problem.priority.cost, Polarity.OVER)
        required_zeros: list[Expr] = [part.cost for term in problem.constraints for part in term.components]
        for expr in (*required_zeros, *(count for part in problem.components for count in part.undefined)):
            linearizer.require_zero(expr)
        return Lowering(
            model=builder.build_model(),
            cost=MipObjective.from_form(builder, cost),
            priority=MipObjective.from_form(builder, priority) if priority else None,
            is_exact=builder.is_exact,
            is_symmetric=self._symmetry.is_dominant,
            decisions=model.choices.variables,
            is_one_hot=True,
            encode=model.encode_assignment,
            decode=partial(model.decode_solution, pins=problem.pins) if can_decode else None,
        )

    def _lower_cost(self, linearizer: SolutionLinearizer) -> Affine:
        """Return the negated fitness. A component that is relaxed costs at least its ideal cost."""
        builder, evaluator, parts = linearizer.builder, self.evaluator, [linearizer.build_constant(0)]
        for term in self.problem.fitness:
            parts.append(linearizer.build_constant(-evaluator.get_max_contribution(term)))
            for component in term.components:
                if not (weight := evaluator.compute_cost_weight(term, component)):
                    continue
                was_exact, builder.is_exact = builder.is_exact, True
                form = linearizer.lower_value(component.cost, Polarity.OVER if weight > 0 else Polarity.UNDER)
                if component.ideal_cost is not None and weight > 0 and not builder.is_exact:
                    ideal = np.array([component.ideal_cost])
                    limited = builder.add_variables(
                        ideal, np.maximum(form.upper, ideal + 1), VariableType.CONTINUOUS
                    )
                    builder.add_rows(limited - form, lower=0)
                    form = limited
                builder.is_exact &= was_exact
                parts.append((form - (component.ideal_cost or 0.0)) * weight)
        return add_forms(parts)
