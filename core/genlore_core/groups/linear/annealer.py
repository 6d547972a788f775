"""One annealing run over a gain table: a sequence of stages, each at a fixed temperature."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from genlore_core.groups.linear.gain_table import (
    BEST_VALUE,
    VIOLATED_GROUPS,
    VIOLATED_PAIRS,
    GainTable,
    load_groups,
)
from genlore_core.groups.linear.model import LinearModel
from genlore_core.groups.linear.moves import (
    CHANGES,
    CHUNK_SIZE,
    REJECTIONS,
    TRIALS,
    WORK,
    WORSENINGS,
    Workspace,
)
from genlore_core.groups.linear.remainder import RemainderFactory, get_violated_constraints
from genlore_core.groups.linear.sweeps import Stage, run_sweeps
from genlore_core.groups.linear.tables import (
    build_adjacency,
    build_linear_arrays,
    create_gain_table,
    has_loose_sizes,
)
from genlore_core.kernels.arrays import Bools, Floats, Ints, Words


@dataclass(frozen=True)
class LinearAnnealerParams:
    """How a run adapts its move mix and its penalty weights.

    Attributes:
        reload_work: The tables are rebuilt after this much work, to discard rounding errors.
        stage_overhead: The work of a stage outside the kernel.
        min_move_share: The lower bound on the share of the work of each kind of move that is possible.
        swap_rate_factor: Scales the rate of swaps, since a visit to two groups offers many.
        stage_increase: After a stage, the factor on the weight of each violated conflict or formula.
        stage_decrease: The factor on the weights of the others.
        min_stage_weight: The lower bound on those weights, in temperatures.
    """

    reload_work: int = 30_000_000
    stage_overhead: int = 100_000
    min_move_share: float = 0.03
    swap_rate_factor: float = 0.7
    stage_increase: float = 1.5
    stage_decrease: float = 0.99
    min_stage_weight: float = 1.0


_PARAMS = LinearAnnealerParams()
_MAX_WEIGHT = 1e3
"""Higher penalties would leave too few digits of a float32 gain for the fitness."""


class LinearProblem:
    """What the runs on one model share. Its fitness is in typical deltas."""

    def __init__(self, model: LinearModel, typical_delta: float, has_interchangeable_groups: bool) -> None:
        self.model = model
        self.typical_delta = typical_delta
        self.arrays = build_linear_arrays(model, typical_delta, has_interchangeable_groups)
        self.conflicts = build_adjacency(model.conflicts)
        self.conflict_units = np.repeat(np.arange(model.unit_count), np.diff(self.conflicts.starts))
        self.remainder_factory = RemainderFactory(model, typical_delta) if model.has_remainder else None
        has_fitness = model.has_linear_fitness or not model.remainder_fitness.is_constant
        self.has_only_conflicts = bool(len(model.conflicts)) and not has_fitness
        weights = model.pair_weights.weight / typical_delta
        is_complete = 2 * len(weights) == model.unit_count * (model.unit_count - 1)
        can_be_positive = is_complete and len(weights) and not model.structure.has_unassigned_group
        self.min_weight = float(weights.min() if can_be_positive else weights.min(initial=0))


def _bound_swap_share(model: LinearModel, table: GainTable) -> tuple[float, float]:
    if (table.min_sizes == table.max_sizes).all():
        return 1.0, 1.0
    if has_loose_sizes(model) and not (table.has_side_values or model.has_remainder):
        return 0.0, 0.0  # where nothing limits a group, a swap is only two relocations
    return _PARAMS.min_move_share, 1 - _PARAMS.min_move_share


class LinearAnnealer:
    """The state of one run."""

    def __init__(
        self,
        problem: LinearProblem,
        groups: Ints,
        has_soft_sizes: bool,
        rng_state: Words,
        raise_if_stopped: Callable[[], None],
    ) -> None:
        model = problem.model
        self.problem = problem
        self.rng_state = rng_state
        self.raise_if_stopped = raise_if_stopped
        self.table = table = create_gain_table(model, problem.arrays, problem.conflicts, has_soft_sizes)
        self.workspace = Workspace(
            counts=np.zeros((2, 5)),
            cursors=np.zeros(2, np.int64),
            chunk_values=np.zeros((2, CHUNK_SIZE), np.float32),
            relocation_deltas=np.zeros((2, table.members.shape[1]), np.float32),
            unit_weights=np.zeros(model.unit_count, np.float32),
            targets=np.zeros(len(table.sizes), np.uint32),
            swap_share_bounds=_bound_swap_share(model, table),
            min_weight=problem.min_weight,
        )
        factory = problem.remainder_factory
        self.remainder = factory.create_remainder() if factory else None
        self.remainder_weights = np.ones(len(model.remainder_violations))
        self.change_count = self.rejection_count = 0.0
        self.work = self._loaded_work = 0.0
        load_groups(problem.arrays, table, groups.astype(np.uint32))

    @property
    def has_feasible_solution(self) -> bool:
        return bool(self.table.totals[BEST_VALUE] > -np.inf)

    @property
    def is_violated(self) -> bool:
        """Whether the current solution violates any constraint."""
        is_remainder_violated = self.remainder and get_violated_constraints(self.remainder).any()
        totals = self.table.totals
        return bool(totals[VIOLATED_GROUPS] or totals[VIOLATED_PAIRS] or is_remainder_violated)

    def get_best_groups(self) -> Ints:
        """Return the best feasible solution seen, or the current solution if there was none."""
        return self.table.best_groups if self.has_feasible_solution else self.table.groups

    def run_stage(self, stage: Stage) -> None:
        self.raise_if_stopped()
        problem, table, counts = self.problem, self.table, self.workspace.counts
        if len(table.conflicts.weights) or self.work - self._loaded_work > _PARAMS.reload_work:
            load_groups(problem.arrays, table, table.groups.copy())
            self._loaded_work = self.work
        if problem.remainder_factory and self.remainder:
            problem.remainder_factory.load_groups(self.remainder, table.groups, self.remainder_weights)
        counts.fill(0)
        run_sweeps(problem.arrays, table, self.remainder, self.workspace, self.rng_state, stage)
        self.change_count += counts[:, CHANGES].sum()
        self.rejection_count += counts[:, REJECTIONS].sum()
        self.work += counts[:, WORK].sum() + _PARAMS.stage_overhead
        decrease = _PARAMS.stage_decrease if stage.violated_fraction else 1.0
        # Without a fitness to outweigh, unequal weights help only to leave a local minimum.
        if not (problem.has_only_conflicts and stage.violated_fraction):
            self._update_stage_weights(stage.temperatures[1], decrease)

    def measure_pass_rate(self) -> float:
        """Return the fraction of the moves accepted by the gain table that the remainder accepts too."""
        return (self.change_count + 1) / (self.change_count + self.rejection_count + 1)

    def measure_worsening_rate(self) -> float:
        """Return the last stage's worsening moves per unit and sweep.

        It is scaled up where groups are few, since a unit then has few worse groups at any temperature.
        """
        counts, section_count = self.workspace.counts, len(self.problem.model.structure.sections)
        group_count = np.count_nonzero(self.table.sizes) / section_count
        rates = counts[:, WORSENINGS] / np.maximum(counts[:, TRIALS], 1)
        pairs_per_unit = group_count * (group_count - 1) / 2 * section_count / len(self.table.groups)
        # A kind of move that receives little work has a noisy rate, and little effect.
        weights = np.minimum(2 * counts[:, WORK] / counts[:, WORK].sum(), 1)
        rate = weights @ (rates * [1, _PARAMS.swap_rate_factor * max(pairs_per_unit, 1)])
        return float(rate / (1 - 1 / max(group_count, 2)) ** 2)

    def _update_stage_weights(self, temperature: float, decrease: float) -> None:
        def update_weights(weights: Floats, is_violated: Bools) -> Floats:
            factors = np.where(is_violated, _PARAMS.stage_increase, decrease)
            return np.asarray(np.clip(weights * factors, _PARAMS.min_stage_weight * temperature, _MAX_WEIGHT))

        conflicts, groups = self.table.conflicts, self.table.groups
        if len(conflicts.weights):
            is_violated = groups[self.problem.conflict_units] == groups[conflicts.neighbors]
            conflicts.weights[:] = -update_weights(-conflicts.weights, is_violated)
        if self.remainder:
            is_violated = get_violated_constraints(self.remainder)
            self.remainder_weights = update_weights(self.remainder_weights, is_violated)
