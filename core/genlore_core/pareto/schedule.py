"""What each generation of the multi-objective search does.

The search makes passes of rising effort. A pass solves subproblems with the encoding's single-objective
search, and fills in the front around their solutions by variation, as in two-phase Pareto local search
(Lust and Teghem, 2010). A small search space is enumerated instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from genlore_core import limits
from genlore_core.kernels.arrays import Array, Floats
from genlore_core.pareto.archive import Archive
from genlore_core.pareto.interface import Effort, ParetoProblem, Subproblem
from genlore_core.pareto.subproblems import SubproblemSampler
from genlore_core.results.run import StopReason
from genlore_core.search.stopping import SearchState


@dataclass(frozen=True)
class ScheduleParams:
    """The limits that all encodings share. `EncodingParams` has the others.

    Attributes:
        max_enumerated_count: A search space of at most this many solutions is enumerated.
        enumeration_capacity: The size up to which the front is kept whole during an enumeration.
        stall_growth_rate: Extends the stall limit of variation for each generation before its last gain.
        exploration_delay: After this many generations without a gain, every second one explores.
        max_failures: A pass skips a kind of subproblem after this many in a row without an improvement.
    """

    max_enumerated_count: int = 1_100_000
    enumeration_capacity: int = 2 * limits.MAX_FRONT_SIZE
    stall_growth_rate: float = 0.15
    exploration_delay: int = 3
    max_failures: int = 4


_PARAMS = ScheduleParams()

_PASS_EFFORTS = ((Effort.LOW, Effort.LOW), (Effort.MEDIUM, Effort.MEDIUM), (Effort.FULL, Effort.HIGH))
"""Each pass's effort for the extremes and the spec's weights, and for the other subproblems."""


class Variation(NamedTuple):
    is_exploring: bool = False


class Enumeration(NamedTuple):
    genomes: Array


Step: TypeAlias = Variation | Enumeration | Subproblem


class Schedule:
    """Generates the steps. It reads the archive between them, so it is advanced after survivor selection.

    Attributes:
        has_improved: Whether the last step improved the front. The caller sets it.
        is_exhausted: Whether every solution has been evaluated.
        is_stalled: Whether default stopping ends the search.
    """

    def __init__(
        self, problem: ParetoProblem, archive: Archive, weights: Floats, rng: np.random.Generator
    ) -> None:
        self._problem, self._params = problem, problem.params
        self._archive, self._weights, self._rng = archive, weights, rng
        self.has_improved = self.is_exhausted = self.is_stalled = False

    def get_stop_reason(self, state: SearchState) -> StopReason | None:
        return StopReason.SETTLED if self.is_stalled else None

    def generate_steps(self) -> Iterator[Step]:
        yield from self._generate_variation(self._params.initial_generations)
        if self._problem.count_solutions() <= _PARAMS.max_enumerated_count:
            yield from self._generate_enumeration()
        for pass_count in count(1):
            has_pass_improved = False
            for step in self._generate_pass(*_PASS_EFFORTS[:pass_count][-1]):
                yield step
                has_pass_improved |= self.has_improved and isinstance(step, Subproblem)
            is_sparse = self._params.is_continuous and not self._archive.is_thinned
            has_converged = self._archive.is_feasible and not (has_pass_improved or is_sparse)
            self.is_stalled = pass_count >= (
                self._params.min_pass_count if has_converged else len(_PASS_EFFORTS)
            )

    def _generate_enumeration(self) -> Iterator[Step]:
        """Give up if the front outgrows its capacity, since a discarded solution may dominate a later one."""
        archive, capacity = self._archive, self._archive.capacity
        archive.capacity, archive.is_thinned = _PARAMS.enumeration_capacity, False
        for block in filter(len, self._problem.generate_solutions()):
            yield Enumeration(block)
            if archive.is_thinned:
                archive.capacity = capacity
                return
        self.is_exhausted = True

    def _generate_pass(self, effort: Effort, reduced_effort: Effort) -> Iterator[Step]:
        sampler = SubproblemSampler(self._archive, not self._params.is_continuous, self._rng)
        indices = range(len(self._weights))
        yield sampler.build_weighted_sum(self._weights, effort)
        if self._archive.is_feasible:
            for index in indices:
                yield sampler.build_extreme(index, effort)
            if effort is Effort.LOW:
                yield from self._generate_variation(self._params.early_generations)
            elif self._params.has_bounded_subproblems:
                for index in indices:
                    yield sampler.build_extreme_refinement(index, reduced_effort)
            yield from self._generate_interior(sampler, reduced_effort)
        yield from self._generate_variation(self._params.max_generations)

    def _generate_interior(self, sampler: SubproblemSampler, effort: Effort) -> Iterator[Step]:
        """Alternate between weighted sums and bounded subproblems, for as long as each kind improves."""
        params = self._params
        kinds = [sampler.sample_weighted_sum, sampler.sample_bounded][: 1 + params.has_bounded_subproblems]
        failure_counts = [0] * len(kinds)
        for index in range(params.max_interior_count):
            kind = index % len(kinds)
            max_failures = params.full_front_failures if self._archive.is_thinned else _PARAMS.max_failures
            if failure_counts[kind] < max_failures:
                yield kinds[kind](effort)
                failure_counts[kind] = 0 if self.has_improved else failure_counts[kind] + 1

    def _generate_variation(self, max_generations: int) -> Iterator[Step]:
        last_improved = 0
        for generation in range(1, max_generations + 1):
            yield Variation(generation - last_improved > _PARAMS.exploration_delay and generation % 2 == 0)
            last_improved = generation if self.has_improved else last_improved
            stall_limit = self._params.stall_generations + _PARAMS.stall_growth_rate * last_improved
            if generation - last_improved >= stall_limit:
                return
