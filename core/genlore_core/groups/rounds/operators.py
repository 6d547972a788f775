"""The improvement operators for tight schedules, where the annealer rarely finds the last few meetings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.groups.genetic.formula_annealing import FormulaAnnealing
from genlore_core.groups.genetic.portfolio import ImprovementOperator
from genlore_core.groups.local_search.problem_data import list_nested_inputs
from genlore_core.groups.model.accumulators import CooccurrenceCost
from genlore_core.groups.model.group_structure import Section
from genlore_core.groups.rounds.design import DesignSpec, assign_items, derive_design_spec
from genlore_core.groups.rounds.relabelling import improve_labels
from genlore_core.kernels.arrays import Ints
from genlore_core.kernels.rng import create_generator
from genlore_core.search.interface import MatingPlan, OffspringBatch
from genlore_core.search.population import Population


@dataclass(frozen=True)
class RoundsParams:
    """When the operators apply, and their effort.

    Attributes:
        max_items: The design search builds tables of all pairs for each trial, so it skips larger sections.
        min_mean_meetings: The annealer alone solves a schedule in which pairs meet less often on average.
        annealing_generations: The annealer first has this many, which spares easy problems a compilation.
        design_share: The prior share of the design search.
        relabelling_share: The prior share of relabelling.
        offspring_count: The offspring of one generation.
        work_per_pair: The work for one offspring is this times the squared number of items.
        max_work: The limit on that.
    """

    max_items: int = 150
    min_mean_meetings: float = 0.3
    annealing_generations: int = 4
    design_share: float = 4.0
    relabelling_share: float = 1.0
    offspring_count: int = 2
    work_per_pair: int = 4000
    max_work: int = 6_000_000


_PARAMS = RoundsParams()


class _SectionDesign(NamedTuple):
    """The design that one section needs. `pins` are in the section's own numbering."""

    section: Section
    pins: Ints
    spec: DesignSpec

    @property
    def work(self) -> int:
        return min(_PARAMS.work_per_pair * self.spec.point_count**2, _PARAMS.max_work)

    def is_satisfied_by(self, assignment: Ints) -> bool:
        return self.spec.is_satisfied_by(assignment[:, self.section.items] - self.section.first_group)


def create_rounds_operators(annealing: FormulaAnnealing) -> list[ImprovementOperator]:
    """Return the operators that apply to the problem, which is none unless it counts co-occurrences."""
    problem, costs = annealing.operators.problem, annealing.objective.model.cooccurrences
    if not costs or problem.initial_assignment is not None:
        return []
    designs = []
    for section in problem.structure.sections:
        pins = problem.structure.to_section_groups(section, problem.pins[section.items])
        spec = derive_design_spec(section.structure, pins, costs)
        if spec and len(pins) <= _PARAMS.max_items and spec.mean_meetings >= _PARAMS.min_mean_meetings:
            designs.append(_SectionDesign(section, pins, spec))
    if not designs:
        return []
    inputs = list_nested_inputs(*(component.cost for component in problem.components))
    has_other_terms = not all(isinstance(key, CooccurrenceCost) for key in inputs)
    relabelling = Relabelling(annealing, designs)
    if not has_other_terms:
        return [SymmetricDesign(annealing, designs, None)]
    return [SymmetricDesign(annealing, designs, relabelling), relabelling]


class _RoundsOperator:
    """The parts of an `ImprovementOperator` that both operators share."""

    def __init__(self, annealing: FormulaAnnealing, designs: Sequence[_SectionDesign]) -> None:
        self.annealing = annealing
        self.operators = annealing.operators
        self.designs = designs

    def list_unsolved(self, assignment: Ints) -> list[_SectionDesign]:
        return [design for design in self.designs if not design.is_satisfied_by(assignment)]

    def find_design_rows(self, population: Population) -> list[int]:
        return [row for row, genome in enumerate(population.genomes) if not self.list_unsolved(genome)]

    def plan_generation(self, population: Population, rng: np.random.Generator) -> MatingPlan[None]:
        """The parent is the best solution that is a design, or else the best of all."""
        row = min(self.find_design_rows(population), default=0)
        return MatingPlan(np.full((_PARAMS.offspring_count, 2), row), None)

    def update_from_batch(self, batch: OffspringBatch[None], has_improved: bool) -> None:
        pass


class Relabelling(_RoundsOperator):
    """Improves the other terms of a solution that is a design."""

    def get_prior_share(self, population: Population) -> float:
        return _PARAMS.relabelling_share if self.find_design_rows(population) else 0.0

    def create_offspring(self, batch: OffspringBatch[None], index: int) -> None:
        self.operators.copy_first_parent(batch, index)
        self.improve_offspring(batch, index)

    def improve_offspring(self, batch: OffspringBatch[None], index: int) -> None:
        assignment, rng = batch.offspring.genomes[index], create_generator(batch.rng_states[index])
        work = min(sum(design.work for design in self.designs), _PARAMS.max_work)
        batch.evaluations[index] += improve_labels(
            self.operators, assignment, work, rng, batch.raise_if_stopped
        )


class SymmetricDesign(_RoundsOperator):
    """Builds a new design, until the best solution is a feasible one."""

    def __init__(
        self, annealing: FormulaAnnealing, designs: Sequence[_SectionDesign], relabelling: Relabelling | None
    ) -> None:
        super().__init__(annealing, designs)
        self.relabelling = relabelling

    def get_prior_share(self, population: Population) -> float:
        if self.annealing.generation < _PARAMS.annealing_generations:
            return 0.0
        is_solved = population.violation[0] == 0 and not self.list_unsolved(population.genomes[0])
        return 0.0 if is_solved else _PARAMS.design_share

    def create_offspring(self, batch: OffspringBatch[None], index: int) -> None:
        from genlore_core.groups.rounds.design_search import DesignSearch  # loads kernels

        assignment, _ = self.operators.copy_first_parent(batch, index)
        has_new_design = False
        for design in self.list_unsolved(assignment) or self.designs:
            search = DesignSearch(design.spec, batch.rng_states[index], batch.raise_if_stopped)
            blocks = search.find_design(design.work)
            batch.evaluations[index] += search.work
            if blocks is not None:
                groups = assign_items(blocks, design.pins, create_generator(batch.rng_states[index]))
                assignment[:, design.section.items], has_new_design = (
                    groups + design.section.first_group,
                    True,
                )
        if self.relabelling and has_new_design:
            self.relabelling.improve_offspring(batch, index)
