"""`target` with `keep: N`: the memetic search of `top_k`, with operators and tests for a mean."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Array, Ints
from genlore_core.results.rules import Rule
from genlore_core.results.run import Measure
from genlore_core.rules.index.bitmap_index import BitmapIndex, build_index
from genlore_core.rules.index.genes import SELECTOR
from genlore_core.rules.numeric.candidates import Workspace, allocate_workspace
from genlore_core.rules.numeric.hill_climbing import SubgroupCriteria, generate_subgroups
from genlore_core.rules.numeric.rank_test import SCORE_COUNT
from genlore_core.rules.numeric.redundancy import select_distinct_subgroups
from genlore_core.rules.numeric.target import (
    TargetIndex,
    build_mean_condition,
    build_target_index,
    get_target_values,
)
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem
from genlore_core.rules.result_builder import MiningResult
from genlore_core.rules.top_k.miner import TopKMiner, TopKParams, add_shortfall_note
from genlore_core.search.context import SearchContext
from genlore_core.spec.search import Search

_PARAMS = TopKParams(
    offspring_count=32,
    default_population_size=60,
    population_per_rule=3,
    stall_generation_range=(0, 400),
    words_per_task=2e7,
)


@dataclass(frozen=True)
class SubgroupMiner(TopKMiner):
    @cached_property
    def _target(self) -> TargetIndex:
        return build_target_index(get_target_values(self.problem), self.indexed_table, self.objective)

    @cached_property
    def _subgroup_criteria(self) -> SubgroupCriteria:
        required_count = sum(attribute.is_required for attribute in self.problem.attributes)
        return SubgroupCriteria(self.criteria.min_surprisal, self.criteria.max_overlap, required_count)

    def _build_kernel_arguments(self) -> tuple[BitmapIndex, TargetIndex, Workspace, SubgroupCriteria]:
        index = self.indexed_table.index
        workspace = allocate_workspace(index, len(self.indexed_table.sample), self.objective)
        return index, self._target, workspace, self._subgroup_criteria

    def _select_elite(self, genomes: Ints) -> Ints:
        capacity = self.keep * 5 // 4 + 1
        covers = bitsets.allocate_bitsets(capacity, len(self.indexed_table.sample))
        histograms, elite = np.empty((capacity, SCORE_COUNT)), np.empty(capacity, np.int64)
        count = select_distinct_subgroups(*self._build_kernel_arguments(), genomes, covers, histograms, elite)
        return elite[:count]

    def _run_operators(self, *arrays: Array) -> None:
        generate_subgroups(*self._build_kernel_arguments(), *arrays)

    def _iter_valid_rules(self, genomes: Ints) -> Iterator[Rule]:
        """The search's tests are exact, and a random sample of the rows does not invalidate them."""
        for genes in genomes:
            conclusion = build_mean_condition(self.problem, is_low=bool(genes[0, SELECTOR]))
            yield Rule(self.indexed_table.decode_rule(genes).conditions, conclusion)


def mine_subgroups(
    problem: RulesProblem, objective: Objective, search: Search, context: SearchContext
) -> MiningResult:
    target, keep = get_target_values(problem), problem.options.keep
    assert isinstance(keep, int)
    indexed_table = build_index(
        problem,
        objective.count_classes,
        context.raise_if_stopped,
        eligible_rows=np.flatnonzero(target.has_value),
    )
    result = SubgroupMiner(problem, objective, indexed_table, keep, _PARAMS).mine(search, context)
    return replace(
        add_shortfall_note(result, problem, objective), measures=[Measure("overall mean", target.mean)]
    )
