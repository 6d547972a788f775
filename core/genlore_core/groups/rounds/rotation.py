"""Cyclic schedules, in which each round is an earlier one with the items rotated by one position.

Over as many rounds as there are items, each item takes every position once, so sit-outs are even. Only the
base rounds are searched, as for a difference family.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genlore_core.groups.genetic.formula_annealing import FormulaAnnealing
from genlore_core.groups.genetic.portfolio import ImprovementOperator
from genlore_core.groups.model.group_structure import Section
from genlore_core.kernels.arrays import Ints
from genlore_core.kernels.rng import create_generator
from genlore_core.search.interface import MatingPlan, OffspringBatch, plan_without_parents
from genlore_core.search.population import Population


@dataclass(frozen=True)
class RotationParams:
    """The effort of one generation. Each move is evaluated from scratch.

    Attributes:
        offspring_count: Each offspring is a hill climb from random base rounds.
        moves_per_pair: Its length in each section is this times the squared number of items.
        max_moves: The limit on that length.
        base_work: The work of one move is this, plus `work_per_item` for each item in each round.
    """

    offspring_count: int = 2
    moves_per_pair: int = 3
    max_moves: int = 2000
    base_work: int = 2500
    work_per_item: int = 2


_PARAMS = RotationParams()


def create_rotation_operators(annealing: FormulaAnnealing) -> list[ImprovementOperator]:
    """Return the operator if meetings count, and a section with sit-outs makes whole rotations."""
    problem, structure = annealing.operators.problem, annealing.operators.structure
    if not annealing.objective.model.cooccurrences or problem.initial_assignment is not None:
        return []
    sections = [
        section
        for section in structure.sections
        if structure.round_count % len(section.items) == 0
        and section.structure.max_sizes.sum() < len(section.items)
        and (problem.pins[section.items] < 0).all()
    ]
    return [Rotation(annealing, sections)] if sections else []


def develop_rounds(base_rounds: Ints) -> Ints:
    """Return every rotation of each row of group indices."""
    positions = np.arange(base_rounds.shape[1])
    return base_rounds[:, positions - positions[:, None]].reshape(-1, len(positions))


class Rotation:
    """An `ImprovementOperator`. It replaces `sections` of the best solution by cyclic schedules."""

    def __init__(self, annealing: FormulaAnnealing, sections: Sequence[Section]) -> None:
        self.operators = annealing.operators
        self.sections = sections

    def get_prior_share(self, population: Population) -> float:
        return 1.0

    def plan_generation(self, population: Population, rng: np.random.Generator) -> MatingPlan[None]:
        return plan_without_parents(_PARAMS.offspring_count, None)

    def create_offspring(self, batch: OffspringBatch[None], index: int) -> None:
        assignment, _ = self.operators.copy_first_parent(batch, index)
        rng, evaluate = (
            create_generator(batch.rng_states[index]),
            self.operators.local_search.evaluate_assignment,
        )
        for section in self.sections:
            item_count = len(section.items)
            base_rounds = rng.permuted(assignment[::item_count, section.items], axis=1)
            assignment[:, section.items] = develop_rounds(base_rounds)
            best_key = evaluate(assignment)
            move_count = min(_PARAMS.moves_per_pair * item_count**2, _PARAMS.max_moves)
            for row, first, second in rng.integers(
                [len(base_rounds), item_count, item_count], size=(move_count, 3)
            ):
                batch.raise_if_stopped()
                candidate = base_rounds.copy()
                candidate[row, [first, second]] = base_rounds[row, [second, first]]
                assignment[:, section.items] = develop_rounds(candidate)
                if (key := evaluate(assignment)) >= best_key:
                    base_rounds, best_key = candidate, key
            assignment[:, section.items] = develop_rounds(base_rounds)
            batch.evaluations[index] += move_count * (
                _PARAMS.base_work + _PARAMS.work_per_item * assignment.size
            )

    def update_from_batch(self, batch: OffspringBatch[None], has_improved: bool) -> None:
        pass
