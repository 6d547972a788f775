"""What an encoding passes to `run_genetic_algorithm`: a genome, operators and a selection strategy.

`Params` is the type in which a strategy tells its operators how to make each offspring: rates for a
textbook GA, temperatures for an annealer, restart flags for k-means. The loop only passes it along.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from genlore_core.kernels.arrays import Array, Floats, Ints, Words
from genlore_core.results.run import StopReason
from genlore_core.search.population import Population, RankKey
from genlore_core.search.stopping import SearchState, StoppingCriterion

Params = TypeVar("Params")


class VariationRates(NamedTuple):
    """The `Params` of an algorithm that has only crossover and mutation. One entry for each offspring."""

    crossover: Floats
    """The probability that the parents are crossed. Otherwise the first is copied."""
    mutation: Floats
    """The rate that the mutation operator applies."""


@dataclass(frozen=True, slots=True)
class MatingPlan(Generic[Params]):
    """How to make one generation."""

    parents: Ints
    """For each offspring, the population rows of its two parents."""
    params: Params


def plan_without_parents(offspring_count: int, params: Params) -> MatingPlan[Params]:
    """Plan generation 0, or a generation whose operators choose their own parents."""
    return MatingPlan(np.zeros((offspring_count, 2), np.int64), params)


def plan_without_variation(offspring_count: int) -> MatingPlan[VariationRates]:
    """Plan generation 0 of an algorithm whose `Params` are `VariationRates`."""
    return plan_without_parents(
        offspring_count, VariationRates(np.zeros(offspring_count), np.zeros(offspring_count))
    )


@dataclass(slots=True)
class OffspringBatch(Generic[Params]):
    """One generation's offspring while the operators make them."""

    generation: int
    population: Population
    """The parents' generation. It is empty in generation 0."""
    parents: Ints
    params: Params
    offspring: Population
    rng_states: Words
    """One for each offspring, derived from the seed, the generation and the offspring's index."""
    evaluations: Ints
    """Solutions and moves evaluated for each offspring. Operators add to it."""
    raise_if_stopped: Callable[[], None]
    """Raises `SearchInterrupted` on a cancellation or a timeout. Call it at least every 50 ms."""
    exact_row: int | None = None
    """The offspring that an exact task's solution has replaced, if any. Its `params` did not produce it."""


Operator: TypeAlias = Callable[[OffspringBatch[Params], int, int], None]
"""Called as `operator(batch, start, stop)`, on any thread.

It writes only the offspring from `start` to `stop - 1`, and draws only from their RNG states.
"""


class OperatorSet(NamedTuple):
    """An encoding's textbook operators, for the algorithms that suit any encoding."""

    initialize: Operator[VariationRates]
    crossover: Operator[VariationRates]
    mutate: Operator[VariationRates]
    evaluate: Operator[VariationRates]


class Survivors(NamedTuple):
    """The outcome of survivor selection. The defaults suit a search for one best solution."""

    population: Population
    progress: RankKey | None = None
    """What the convergence curve and the stopping criteria follow. By default, the best offspring's key."""
    has_improved: bool | None = None
    """Whether to reset the stall count. By default, whether `progress` rose by the threshold."""
    stop_reason: StopReason | None = None
    """Ends the search whatever its limits, because the strategy has nothing left to try."""


class SelectionStrategy(Protocol[Params]):
    """Parent and survivor selection. The loop calls it on one thread, in order, so it may keep state."""

    def select_parents(self, population: Population, rng: np.random.Generator) -> MatingPlan[Params]: ...

    def select_survivors(self, batch: OffspringBatch[Params], rng: np.random.Generator) -> Survivors: ...


@dataclass(frozen=True)
class Proof:
    """What is known about all feasible solutions. The default is nothing.

    Attributes:
        max_fitness: No feasible solution is fitter, unless it has a higher priority cost than the incumbent.
        min_priority_cost: No feasible solution has a lower priority cost.
        tolerance: A fitness this close to `max_fitness` differs from it only by rounding.
        is_infeasible: There is no feasible solution.
    """

    max_fitness: float = math.inf
    min_priority_cost: float = 0.0
    tolerance: float = 0.0
    is_infeasible: bool = False

    def is_optimal(self, key: RankKey) -> bool:
        return (
            key.is_feasible
            and -key.negated_priority_cost <= self.min_priority_cost
            and key.fitness >= self.max_fitness - self.tolerance
        )


class ExactSearch(Protocol):
    """Exact methods that run beside the offspring. `exact/scheduler.py` implements it."""

    @property
    def proof(self) -> Proof: ...

    @property
    def defers_stall(self) -> bool:
        """Whether default stopping should wait for the next task."""

    def schedule_task(self, state: SearchState, is_stalled: bool) -> bool:
        """Account for a complete generation, and return whether the next one has an exact task.

        Args:
            state: The search after that generation.
            is_stalled: Whether default stopping would end the search, whatever the spec's own limits.
        """

    def run_task(
        self,
        incumbent: Population,
        population: Population,
        rng: np.random.Generator,
        raise_if_stopped: Callable[[], None],
    ) -> tuple[RankKey, Array] | None:
        """Do one generation's exact work, on any thread. Return the best new genome, with its rank key."""


@dataclass(frozen=True)
class ImprovementThreshold:
    """How far fitness must rise above its last counted value to reset the stall count."""

    absolute: float = 0.0
    relative: float = 0.0
    """A fraction of the distance to `fitness_upper_bound` if that is finite, and of the fitness otherwise."""


@dataclass(frozen=True, kw_only=True)
class GeneticAlgorithmConfig(Generic[Params]):
    """One algorithm, as a configuration of the loop."""

    genome_dtype: np.dtype[np.generic]
    """One solution's type and shape, such as `np.dtype((np.int32, (n,)))`."""
    initial_plan: MatingPlan[Params]
    """Generation 0. Its first task is never interrupted, so keep that task short."""
    initializers: Sequence[Operator[Params]]
    """Create and evaluate generation 0, in order."""
    operators: Sequence[Operator[Params]]
    """Cross, mutate, improve and evaluate each later generation, in order."""
    strategy: SelectionStrategy[Params]
    default_stopping: Sequence[StoppingCriterion] = ()
    """Applied when the spec's `search.stop` sets no limit."""
    improvement_threshold: ImprovementThreshold = ImprovementThreshold()
    fitness_upper_bound: float = math.inf
    """A feasible solution that reaches it ends the search as `optimal`."""
    exact_search: ExactSearch | None = None
    """Its solution replaces the generation's worst offspring, and its proofs end the search."""
    stall_reason: StopReason = StopReason.STALLED
    """`SETTLED` where the result of a stalled search is not a verified local optimum."""
    final_local_search: Operator[Any] | None = None
    """Run after a stall, with no params, to make offspring 0 from the incumbent in population row 0."""
    offspring_per_task: int = 1
    """Offspring that a thread takes at a time. Raise it when an offspring is cheap."""
    has_interruptible_initializers: bool = False
    """Whether `raise_if_stopped` applies within the tasks of generation 0, other than the first."""
    needs_full_initial_population: bool = False
    """Never interrupt generation 0, because the result is read from the strategy's population."""
    reported_parameters: Mapping[str, object] = field(default_factory=dict)
    """Values that the algorithm chose for itself, for the run's record."""
