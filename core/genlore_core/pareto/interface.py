"""What an encoding provides to the multi-objective search.

An objective is a fitness term's contribution at weight 1, so higher is always better.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from genlore_core.formula.expr import Expr
from genlore_core.kernels.arrays import Array, Floats
from genlore_core.objective.terms import CompiledTerm
from genlore_core.results.run import Result
from genlore_core.search.context import SearchContext


class Effort(IntEnum):
    """The work to spend on a subproblem."""

    LOW = 0
    MEDIUM = 1
    HIGH = 2
    FULL = 3
    """That of the single-objective search under default stopping."""


class Evaluation(NamedTuple):
    """One row for each solution."""

    objectives: Floats
    violation: Floats
    priority_cost: Floats


class Mating(NamedTuple):
    """The input of variation. `parents` and `mates` are copies, with one genome for each offspring."""

    parents: Array
    mates: Array
    population: Array
    is_exploring: bool
    """Whether the population has stalled, so that only new values are likely to improve it."""


class Subproblem(NamedTuple):
    """Maximise a weighted sum of the objectives, subject to a lower bound on each and to the constraints."""

    weights: Floats
    lower_bounds: Floats
    """Negative infinity for an unbounded objective."""
    start: Array
    """The best known genome for this subproblem."""
    effort: Effort

    def list_bounds(self) -> list[tuple[int, float]]:
        """Return the index and the lower bound of each bounded objective."""
        return [(index, bound) for index, bound in enumerate(self.lower_bounds.tolist()) if bound > -np.inf]

    def reweight_terms(self, terms: Sequence[CompiledTerm[Expr]]) -> list[CompiledTerm[Expr]]:
        """Return the objectives' terms with `weights`, without those of weight 0."""
        return [
            CompiledTerm(term.term.model_copy(update={"weight": weight}), term.value)
            for term, weight in zip(terms, self.weights.tolist(), strict=True)
            if weight
        ]


@dataclass(frozen=True)
class EncodingParams:
    """How the search divides its work for one encoding.

    Attributes:
        offspring_count: The size of a generation of variation.
        offspring_per_task: See `GeneticAlgorithmConfig`.
        initial_generations: The limit on the generations of variation before the first subproblem.
        early_generations: The limit on those after the first extremes, which give a short search a front.
        max_generations: The limit on those at the end of each pass.
        stall_generations: Variation pauses after this many without an improvement of the front.
        min_pass_count: Default stopping waits for this many passes, of at most three.
        max_interior_count: The limit on one pass's subproblems between the extremes.
        full_front_failures: Replaces `ScheduleParams.max_failures` once the front has reached its capacity.
        has_bounded_subproblems: Whether those may have lower bounds, or only weights.
        is_continuous: Whether the front is a continuum, in which tiny gains are ignored.
        keeps_dominated: Whether the next best solutions fill the population while the front is small.
    """

    offspring_count: int
    offspring_per_task: int
    initial_generations: int = 1
    early_generations: int = 15
    max_generations: int = 200
    stall_generations: int = 15
    min_pass_count: int = 3
    max_interior_count: int = 20
    full_front_failures: int = 3
    has_bounded_subproblems: bool = True
    is_continuous: bool = False
    keeps_dominated: bool = True


class ParetoProblem(Protocol):
    @property
    def genome_dtype(self) -> np.dtype[np.generic]: ...

    @property
    def params(self) -> EncodingParams: ...

    @property
    def start(self) -> Array | None:
        """The genome of `search.start`."""

    def create_genomes(self, count: int, rng: np.random.Generator) -> Array:
        """Return random genomes."""

    def vary_genomes(self, mating: Mating, rng: np.random.Generator) -> Array:
        """Return one offspring for each parent. It runs on any thread."""

    def evaluate_genomes(self, genomes: Array) -> Evaluation:
        """Evaluate from scratch, on any thread."""

    def solve_subproblem(self, subproblem: Subproblem, context: SearchContext) -> tuple[Array, int]:
        """Run the encoding's single-objective search. Return its best genome and its evaluations."""

    def count_solutions(self) -> float:
        """Return the cost of an enumeration in evaluations, or infinity if there is none."""

    def generate_solutions(self) -> Iterator[Array]:
        """Yield every solution, in blocks."""

    def build_result(self, genome: Array) -> Result[Any]:
        """Evaluate a solution from scratch, with the spec's own weights."""
