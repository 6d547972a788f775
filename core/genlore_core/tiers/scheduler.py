"""Interleaves the stages of one problem, and keeps its lexicographically best solution.

A stage holds each higher tier at the incumbent's value, so it is discarded when one of those improves.
Without a limit on time or work, each stage runs to its end before the next starts. With one, the stages take
turns in passes of growing work, so that every tier has been searched whenever the run stops.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from genlore_core.kernels.arrays import Array, Floats
from genlore_core.results.run import StopReason
from genlore_core.search.genetic_algorithm import GeneticSearch
from genlore_core.search.population import WORST_RANK_KEY, RankKey
from genlore_core.search.stopping import FirstOf
from genlore_core.tiers.interface import Stage, TieredProblem, TierValues


@dataclass(frozen=True)
class PassParams:
    """The work of each stage in one pass. Work is in evaluations, and a turn has at least one generation.

    Attributes:
        leading_share: That of the highest stage which has not stalled, as a fraction of all work so far.
        other_share: That of all other stages together.
        restart_share: That of the stages which a turn has discarded. They interrupt it to start again.
        restart_growth: They wait until all work has grown by this factor since the last such restart.
    """

    leading_share: float = 0.4
    other_share: float = 0.2
    restart_share: float = 0.05
    restart_growth: float = 1.12


_PARAMS = PassParams()
_CONSTRAINT_LEVEL = -1
"""The level of a difference in violation or priority cost, which rank above the tier with index 0."""


@dataclass
class _StageState:
    search: GeneticSearch
    stop_reason: StopReason | None = None
    offered_key: RankKey = WORST_RANK_KEY
    bound: float | None = None
    """On its fitness, as of its last complete step."""
    is_faithful: bool = True
    """Whether its best solution is feasible and ties with the incumbent in every higher tier."""

    @property
    def is_stalled(self) -> bool:
        """Whether default stopping would end it, whatever the spec's own limits."""
        criterion = FirstOf(self.search.config.default_stopping)
        return criterion.get_stop_reason(self.search.statistics.state) is not None


class StageScheduler:
    """Advances by one generation of one stage at a time. The order depends only on counts of work.

    Args:
        problem: The problem.
        start_search: Returns a stage's search, after its generation 0.
        takes_turns: Whether the run has a limit on time or work.
    """

    genome: Array
    values: TierValues
    """The incumbent's."""

    def __init__(
        self,
        problem: TieredProblem,
        start_search: Callable[[TieredProblem, Stage], GeneticSearch],
        takes_turns: bool,
    ) -> None:
        self.problem, self._start_search, self._takes_turns = problem, start_search, takes_turns
        self.evaluations = self.improvement_count = 0
        self._stages: dict[int, _StageState] = {}
        self._references: Floats = np.zeros(len(problem.tiers))
        """Each tier's fitness when it last improved. Ties are measured from it, so they cannot add up."""
        self._requires_values = False
        self._next_restart_work = 0.0
        self._turns = self._generate_turns()

    @property
    def stop_reason(self) -> StopReason | None:
        """Why no stage is left to run, if none is."""
        if self._list_open_stages():
            return None
        reasons = [self._stages[index].stop_reason for index in sorted(self._stages)]
        if self.values.violation:
            return reasons[0]
        if self.list_slacks() == [0] * len(self.problem.tiers):
            return StopReason.OPTIMAL
        proofs = (StopReason.OPTIMAL, StopReason.IMPOSSIBLE)
        return next((reason for reason in reasons if reason not in proofs), StopReason.SETTLED)

    def run_step(self) -> None:
        """Run the next generation. If that is interrupted, the incumbent and the proofs are unchanged."""
        index = next(self._turns)
        if stage := self._stages.get(index):
            previous_evaluations = stage.search.statistics.state.evaluations
            stage.search.run_generation()
        else:
            previous_evaluations = 0
            stage = _StageState(self._start_search(self.problem, self._describe_stage(index)))
        search, reason = stage.search, stage.search.get_stop_reason()
        if reason is StopReason.STALLED:
            search.run_final_local_search()
            reason = search.config.stall_reason
        stage.stop_reason, self._stages[index] = reason, stage
        self.evaluations += search.statistics.state.evaluations - previous_evaluations
        if search.statistics.state.best != stage.offered_key or not self.improvement_count:
            stage.offered_key = search.statistics.state.best
            self._offer_solution(index, search.statistics.incumbent.genomes[0])
        stage.bound = search.exact.get_fitness_bound(stage.offered_key)

    def list_slacks(self) -> list[float | None]:
        """Return how much each tier's fitness can rise while no higher tier falls, where that is proved."""
        slacks: list[float | None] = [None] * len(self.problem.tiers)
        for index, stage in self._stages.items():
            if stage.stop_reason is StopReason.OPTIMAL and stage.is_faithful:
                slacks[index] = 0.0
            elif stage.bound is not None and stage.bound > self.values.fitness[index]:
                slacks[index] = stage.bound - float(self.values.fitness[index])
        return slacks

    def _list_open_stages(self) -> list[int]:
        """Return the indices of the stages that have not ended. Only the first seeks feasibility."""
        count = len(self.problem.tiers) if self.improvement_count and not self.values.violation else 1
        return [i for i in range(count) if i not in self._stages or not self._stages[i].stop_reason]

    def _generate_turns(self) -> Iterator[int]:
        """Yield the index of the stage for each step."""
        while not self._takes_turns:
            yield self._list_open_stages()[0]
        while True:
            indices, total_work = self._list_open_stages(), self.evaluations
            leader = next(
                (i for i in indices if not (i in self._stages and self._stages[i].is_stalled)), None
            )
            for index in range(len(self.problem.tiers)):
                other_share = _PARAMS.other_share / max(len(indices) - 1, 1)
                share = _PARAMS.leading_share if index == leader else other_share
                for _ in self._generate_turn(index, share * total_work):
                    yield index
                    yield from self._restart_lower_stages(index)

    def _generate_turn(self, index: int, work: float) -> Iterator[int]:
        final_evaluations = self.evaluations + work
        while index in self._list_open_stages():
            is_initialization = index not in self._stages
            yield index
            if self.evaluations >= final_evaluations and not is_initialization:
                return

    def _restart_lower_stages(self, index: int) -> Iterator[int]:
        """A stage ignores the lower tiers, so its best solution is poor in them until they are searched."""
        lower_indices = range(index + 1, len(self.problem.tiers))
        is_due = index in self._stages and self.evaluations >= self._next_restart_work
        if is_due and lower_indices and index + 1 not in self._stages:
            work = _PARAMS.restart_share * self.evaluations / len(lower_indices)
            for lower_index in lower_indices:
                yield from self._generate_turn(lower_index, work)
            self._next_restart_work = _PARAMS.restart_growth * self.evaluations

    def _describe_stage(self, index: int) -> Stage:
        if not self.improvement_count:
            return Stage([], None, False)
        references = np.nan_to_num(self._references)
        lower_bounds = references - self.problem.compute_tolerances(references)
        return Stage(lower_bounds[:index].tolist(), self.genome, self._requires_values)

    def _offer_solution(self, index: int, genome: Array) -> None:
        """Adopt the best solution of stage `index` if it outranks the incumbent."""
        stage, values = self._stages[index], self.problem.evaluate_genome(genome)
        level, is_better = (
            self._compare_values(values) if self.improvement_count else (_CONSTRAINT_LEVEL, True)
        )
        stage.is_faithful = not values.violation and (is_better or level >= index)
        if is_better:
            self._references = np.where(
                np.arange(len(values.fitness)) < level, self._references, values.fitness
            )
            self.genome, self.values = genome, values
            self.improvement_count += 1
            # The first stage holds nothing, so its own improvements never outdate it.
            last_valid = max(level, 0) if index == 0 else level
            self._stages = {i: state for i, state in self._stages.items() if i <= last_valid}
        if math.isinf(values.violation) and stage.offered_key.is_feasible and not self._requires_values:
            self._requires_values = True
            self._stages.pop(index, None)

    def _compare_values(self, values: TierValues) -> tuple[int, bool]:
        """Return the first level at which `values` differs from the incumbent's, and whether it is better."""
        if values[:2] != self.values[:2] or math.isinf(values.violation):
            return _CONSTRAINT_LEVEL, values[:2] < self.values[:2]
        gains, tolerances = (
            values.fitness - self._references,
            self.problem.compute_tolerances(self._references),
        )
        tolerances[-1] = 0
        # A stage may use up a whole tolerance, and then its evaluator rounds differently from this one.
        differs = (gains > tolerances) | (gains < -2 * tolerances)
        level = int(differs.argmax()) if differs.any() else len(gains)
        return level, level < len(gains) and bool(gains[level] > 0)
