"""`keep: N`: configure and run the memetic search for the best significant, non-redundant rules."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Array, Ints
from genlore_core.results.rules import Rule, Rules
from genlore_core.results.run import SearchRecord, StopReason
from genlore_core.rules.index.bitmap_index import (
    DEFAULT_LEVEL_COUNT,
    DEFAULT_SAMPLE_ROWS,
    SUBJECT,
    IndexedTable,
    build_index,
)
from genlore_core.rules.index.genes import FEATURE
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem
from genlore_core.rules.result_builder import MiningResult, rank_rules
from genlore_core.rules.top_k.hill_climbing import RuleWorkspace
from genlore_core.rules.top_k.operators import generate_offspring
from genlore_core.rules.top_k.redundancy import RedundancyCriteria, select_non_redundant
from genlore_core.rules.top_k.selection import NichingStrategy
from genlore_core.rules.top_k.validation import RuleValidator
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.search.interface import (
    GeneticAlgorithmConfig,
    OffspringBatch,
    VariationRates,
    plan_without_variation,
)
from genlore_core.search.stopping import NoImprovement
from genlore_core.spec.search import Search

_LANE_COUNT = 4 * DEFAULT_LEVEL_COUNT + 8  # enough for every candidate interval of one feature


@dataclass(frozen=True)
class TopKParams:
    offspring_count: int = 64
    default_population_size: int = 100
    population_per_rule: int = 4
    population_margin: int = 10
    """The population is at least `population_per_rule * keep + population_margin`."""
    max_stall_generations: int | None = None
    """By default it grows with `keep` and the number of features, within `stall_generation_range`."""
    stall_generation_range: tuple[int, int] = (20, 400)
    stall_growth_rate: float = 0.25
    adjusted_fitness_probability: float = 0.6
    """The fraction of offspring whose local search maximises `adjust_fitness`, where that applies."""
    words_per_task: float = 1e8
    """Bitset words that one task may scan: about 10 ms."""
    min_sampled_hits: int = 1000
    """The sample is enlarged until it is expected to have this many rows of the rarest consequent."""


@dataclass(frozen=True)
class TopKMiner:
    problem: RulesProblem
    objective: Objective
    indexed_table: IndexedTable
    keep: int
    params: TopKParams

    @cached_property
    def criteria(self) -> RedundancyCriteria:
        options, terms = self.problem.options, self.objective.terms
        min_surprisal = -math.log(options.significance) if options.significance < 1 else -math.inf
        maximizes_leverage = (
            len(terms) == 1 and terms[0].value.value == "leverage" and terms[0].term.term_type == "maximize"
        )
        return RedundancyCriteria(
            max_overlap=options.max_overlap,
            min_surprisal=min_surprisal,
            any_consequent=not options.then,
            use_adjusted_fitness=maximizes_leverage and min_surprisal > 0 and not options.target,
        )

    def mine(self, search: Search, context: SearchContext) -> MiningResult:
        index, rules = self.indexed_table.index, []
        record = SearchRecord(search.algorithm, stop_reason=StopReason.OPTIMAL)
        if len(index.antecedent_features) and len(index.consequent_features):
            strategy = self._build_strategy(search)
            _, population, record = run_genetic_algorithm(
                self._build_config(strategy), search, context, self.objective.lower_is_better
            )
            # Validate a quarter more rules than `keep`, since some may fail, in their population order.
            candidate_count = self.keep * 5 // 4 + 1
            fittest = np.argsort(-population.fitness[: strategy.elite_count], kind="stable")[:candidate_count]
            rules = list(self._iter_valid_rules(population.genomes[np.sort(fittest)]))
        measured = self.problem.matcher.measure_rules(Rules.from_rules(rules))
        result = rank_rules(measured, self.objective, record, self.indexed_table.notes)
        return replace(result, rules=result.rules.take(slice(self.keep)))

    def _iter_valid_rules(self, genomes: Ints) -> Iterator[Rule]:
        validator = RuleValidator(self.problem, self.objective, self.indexed_table, self.criteria)
        return validator.iter_valid_rules(genomes)

    @cached_property
    def _elite_bitsets(self) -> Array:
        return np.zeros((2 * self.keep + 1, 3, len(self.indexed_table.index.all_rows)), np.uint64)

    def _select_elite(self, genomes: Ints) -> Ints:
        index, elite = self.indexed_table.index, np.zeros(len(self._elite_bitsets), np.int64)
        subjects = index.features[genomes[:, 0, FEATURE], SUBJECT]
        count = select_non_redundant(index, genomes, subjects, self.criteria, self._elite_bitsets, elite)
        return elite[:count]

    def _build_strategy(self, search: Search) -> NichingStrategy:
        params = self.params
        size = getattr(search, "population", None) or params.default_population_size
        size = max(size, params.population_per_rule * self.keep + params.population_margin)
        return NichingStrategy(
            self.indexed_table.index,
            self.criteria,
            self.keep,
            size,
            params.offspring_count,
            self._select_elite,
        )

    def _get_max_stall_generations(self) -> float:
        index = self.indexed_table.index
        lower_limit, upper_limit = self.params.stall_generation_range
        search_breadth = len(index.antecedent_features) * math.sqrt(len(index.consequent_features))
        return self.params.max_stall_generations or min(
            lower_limit + self.keep // 2 + search_breadth / 4, upper_limit
        )

    def _build_config(self, strategy: NichingStrategy) -> GeneticAlgorithmConfig[VariationRates]:
        params, max_conditions = self.params, self.problem.options.max_conditions
        words_per_offspring = max_conditions * self.indexed_table.index.bits.size + 1
        task_size = int(np.clip(params.words_per_task // words_per_offspring, 1, params.offspring_count // 2))
        stopping = NoImprovement(self._get_max_stall_generations(), growth_rate=params.stall_growth_rate)
        return GeneticAlgorithmConfig(
            genome_dtype=np.dtype((np.int64, (max_conditions + 1, 2))),
            initial_plan=plan_without_variation(min(params.offspring_count, 4 * task_size)),
            initializers=[self._generate_offspring],
            operators=[self._generate_offspring],
            strategy=strategy,
            default_stopping=[stopping],
            offspring_per_task=task_size,
            needs_full_initial_population=True,
            reported_parameters={"population": strategy.population_size},
        )

    def _generate_offspring(self, batch: OffspringBatch[VariationRates], start: int, stop: int) -> None:
        genomes = batch.offspring.genomes[start:stop]
        if batch.generation:
            parents = batch.population.genomes[batch.parents[start:stop]]
        else:
            parents = np.full((len(genomes), 2, *genomes.shape[1:]), -1, np.int64)
        self._run_operators(
            parents,
            batch.params.crossover[start:stop],
            batch.rng_states[start:stop],
            genomes,
            batch.offspring.fitness[start:stop],
            batch.offspring.violation[start:stop],
            batch.evaluations[start:stop],
        )

    def _run_operators(self, *arrays: Array) -> None:
        workspace = self._allocate_workspace(gene_count=self.problem.options.max_conditions + 1)
        generate_offspring(self.indexed_table.index, workspace, *arrays)

    def _allocate_workspace(self, gene_count: int) -> RuleWorkspace:
        program, sample_size = self.objective.program, len(self.indexed_table.sample)
        probability = self.params.adjusted_fitness_probability if self.criteria.use_adjusted_fitness else 0.0
        return RuleWorkspace(
            code=program.code,
            outputs=program.outputs,
            registers=program.allocate_registers(_LANE_COUNT),
            bitsets=bitsets.allocate_bitsets(gene_count + 2, sample_size),
            counters=np.zeros((8, _LANE_COUNT), np.int64),
            min_surprisal=self.criteria.min_surprisal,
            scale=self.problem.row_count / sample_size,
            needs_p_value=self.objective.needs_p_value,
            required_count=sum(attribute.is_required for attribute in self.problem.attributes),
            adjusted_fitness_probability=probability,
        )


def mine_top_k(
    problem: RulesProblem, objective: Objective, search: Search, context: SearchContext
) -> MiningResult:
    keep, params = problem.options.keep, TopKParams()
    assert isinstance(keep, int)
    hit_counts = [np.count_nonzero(target.column.codes == 0) for target in problem.targets if target.outcomes]
    min_hits = max(min(hit_counts, default=problem.row_count), 1)
    max_rows = max(DEFAULT_SAMPLE_ROWS, int(params.min_sampled_hits * problem.row_count / min_hits))
    indexed_table = build_index(problem, objective.count_classes, context.raise_if_stopped, max_rows=max_rows)
    result = TopKMiner(problem, objective, indexed_table, keep, params).mine(search, context)
    return add_shortfall_note(result, problem, objective)


def add_shortfall_note(result: MiningResult, problem: RulesProblem, objective: Objective) -> MiningResult:
    if len(result.rules) == problem.options.keep:
        return result
    return replace(result, notes=[*result.notes, _describe_shortfall(len(result.rules), problem, objective)])


def _describe_shortfall(rule_count: int, problem: RulesProblem, objective: Objective) -> str:
    options, test = problem.options, "is statistically significant"
    if objective.requirements:
        test = f"meets the constraints and {test}"
    if not rule_count:
        return f"No rule {test}."
    return (
        f"Kept {rule_count:,} of up to {options.keep:,} rules: the search found no other that is "
        f"non-redundant and {test}. For more, raise `significance` (now {options.significance:g}) "
        f"or `max_overlap` (now {options.max_overlap:g})."
    )
