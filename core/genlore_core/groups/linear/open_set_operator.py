"""Search over which groups are open, where a fixed cost or a minimum size blocks single moves.

This is the add, drop and interchange neighbourhood of facility location. A brief annealing run evaluates each
neighbour.
"""

from dataclasses import dataclass

import numpy as np

from genlore_core.groups.genetic.operators import select_by_tournament
from genlore_core.groups.linear.annealing_operator import LinearAnnealing, RunParams
from genlore_core.groups.linear.model import LinearModel
from genlore_core.kernels.arrays import Ints
from genlore_core.kernels.rng import create_generator
from genlore_core.search.interface import MatingPlan, OffspringBatch
from genlore_core.search.population import Population


@dataclass(frozen=True)
class OpenSetParams:
    """The neighbours of a generation.

    Attributes:
        offspring_count: Their number. Half are neighbours of the best solution.
        replacement_candidates: A group is replaced by one of this many that suit its members best.
        work_growth: The factor on the work of a run after each generation that improves nothing.
    """

    offspring_count: int = 8
    replacement_candidates: int = 3
    work_growth: float = 1.03


_PARAMS = OpenSetParams()


class OpenSetSearch(LinearAnnealing):
    """An `ImprovementOperator`."""

    def plan_generation(
        self, population: Population, rng: np.random.Generator
    ) -> MatingPlan[list[RunParams]]:
        if not self.start_temperature:
            return super().plan_generation(population, rng)
        parents = select_by_tournament(len(population), _PARAMS.offspring_count, rng)
        parents[::2] = 0
        return MatingPlan(parents, [RunParams(self.offsets, True)] * len(parents))

    def create_start(self, batch: OffspringBatch[list[RunParams]], index: int) -> tuple[Ints, bool]:
        if not self.start_temperature:
            return super().create_start(batch, index)
        model = self.problem.model
        groups = model.contract_assignment(batch.population.genomes[batch.parents[index, 0], 0])
        return toggle_group(model, groups, create_generator(batch.rng_states[index])), False

    def update_from_batch(self, batch: OffspringBatch[list[RunParams]], has_improved: bool) -> None:
        if not has_improved:
            self.run_length.work = min(self.run_length.work * _PARAMS.work_growth, self.run_length.max_work)


def has_opening_barrier(model: LinearModel) -> bool:
    count = model.structure.group_count
    is_costly = (model.size_values[:count, 1] < 0) | ~model.is_size_allowed[:count, 1]
    return bool((model.structure.is_optional & is_costly).any())


def toggle_group(model: LinearModel, groups: Ints, rng: np.random.Generator) -> Ints:
    """Return `groups` with an optional group opened, closed or replaced, whatever the bounds."""
    structure, groups = model.structure, groups.copy()
    is_open = np.bincount(groups, minlength=structure.extended_group_count)[: structure.group_count] > 0
    candidates = structure.draw_optional_groups(rng)
    section = structure.group_sections[candidates.argmax()]
    is_in_section = structure.group_sections[: structure.group_count] == section
    closable, closed = np.flatnonzero(is_open & candidates), np.flatnonzero(~is_open & is_in_section)
    is_open &= is_in_section
    can_close = len(closable) and is_open.sum() > 1
    actions = ["open"] * bool(len(closed)) + ["close"] * bool(can_close)
    actions += ["replace"] * 2 * bool(len(closed) and len(closable))
    action = rng.choice(actions) if actions else ""
    values = model.unit_values + rng.random(model.unit_values.shape) * 1e-9  # breaks ties at random
    if action == "open":
        group = rng.choice(closed)
        units = np.flatnonzero(model.unit_sections == section)
        gains = values[group, units] - values[groups[units], units]
        groups[units[np.argsort(-gains)[: max(len(units) // (is_open.sum() + 1), 1)]]] = group
    elif action == "close":
        is_open[group := rng.choice(closable)] = False
        members, targets = np.flatnonzero(groups == group), np.flatnonzero(is_open)
        groups[members] = targets[values[np.ix_(targets, members)].argmax(axis=0)]
    elif action == "replace":
        members = np.flatnonzero(groups == rng.choice(closable))
        ranking = np.argsort(-values[np.ix_(closed, members)].sum(axis=1) - model.size_values[closed, 1])
        groups[members] = closed[rng.choice(ranking[: _PARAMS.replacement_candidates])]
    return model.apply_pins(groups)
