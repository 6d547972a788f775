"""The Python interface to the exchange search."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.groups.linear.model import LinearModel
from genlore_core.groups.packing.capacities import Capacities
from genlore_core.groups.packing.exchange_search import (
    PackingArrays,
    PackingState,
    insert_units,
    load_units,
    run_exchanges,
)
from genlore_core.groups.packing.formula_penalties import FormulaPenaltyFactory, list_group_violations
from genlore_core.kernels.arrays import Bools, Ints, Words
from genlore_core.kernels.rng import create_generator


@dataclass(frozen=True)
class PackerParams:
    """The settings of one search. Penalties are in loads of a typical unit.

    Attributes:
        base_penalties: Each search draws `PackingArrays.base_penalty` from these.
        conflict_penalties: Likewise the penalty for a pair of conflicting units, or a violated formula.
        max_tenures: Likewise the limit on the steps for which a moved unit is tabu.
        min_slots: The lower bound on the subsets that a group offers.
        max_slots: The upper bound.
        exchanges_per_step: Limits the groups that a step scans.
        work_per_call: Bounds a kernel call, so that the search checks for cancellation in time.
        setup_work: The work of the Python code around one search.
        loads_per_evaluation: Summing this many loads takes one unit of work.
    """

    base_penalties: tuple[float, ...] = (0.005, 0.01, 0.02)
    conflict_penalties: tuple[float, ...] = (0.008, 0.015, 0.03, 0.08)
    max_tenures: tuple[int, ...] = (2, 2, 3)
    min_slots: int = 7
    max_slots: int = 64
    exchanges_per_step: int = 40_000
    work_per_call: int = 400_000
    setup_work: int = 20_000
    loads_per_evaluation: int = 8


_PARAMS = PackerParams()
_PINNED_TABU_STEP = 2**62


class PackingResult(NamedTuple):
    unit_groups: Ints
    """The last solution of the search."""
    is_feasible: bool
    work: int


class Packer:
    """Assigns the units of one model to given open groups. Unassigned units stay so. It is thread-safe."""

    def __init__(self, model: LinearModel) -> None:
        self.model = model
        violations = list_group_violations(model)
        self._formula_factory = FormulaPenaltyFactory(model, violations) if violations else None
        side = model.unit_count + 1 if len(model.conflicts) else 0
        self._conflicts = np.zeros((side, side), np.bool_)
        self._conflicts[model.conflicts.first, model.conflicts.second] = True
        self._conflicts[model.conflicts.second, model.conflicts.first] = True

    def pack_units(
        self,
        unit_groups: Ints,
        is_open: Bools,
        capacities: Capacities,
        work_limit: int,
        rng_state: Words,
        raise_if_stopped: Callable[[], None],
    ) -> PackingResult:
        """Search from `unit_groups` for a solution within `capacities` that uses the groups `is_open`.

        Those groups must be in one section, and only its units move. Units whose group is closed or is -1
        are first inserted greedily, the largest first.
        """
        groups = np.append(np.flatnonzero(is_open), len(is_open))
        local_indices = np.full(len(is_open) + 2, -1, np.int32)
        local_indices[groups] = np.arange(len(groups))
        is_in_section = self.model.unit_sections == self.model.structure.group_sections[groups[0]]
        is_assigned = is_in_section & (unit_groups < len(is_open))
        slot_count = _choose_slot_count(is_assigned.sum() / is_open.sum())
        arrays = self._build_arrays(capacities, groups[:-1], is_assigned, slot_count, rng_state)
        local_groups = local_indices[np.where(is_in_section, unit_groups, len(is_open))]
        state = self._create_state(arrays, local_groups, slot_count)
        load_units(arrays, state, rng_state)

        displaced = np.flatnonzero(state.unit_groups < 0)
        displaced = displaced[np.argsort(-capacities.measure_units()[displaced], kind="stable")]
        units_per_call = max(_PARAMS.work_per_call // len(unit_groups), 1)
        for start in range(0, len(displaced), units_per_call):
            raise_if_stopped()
            insert_units(arrays, state, displaced[start : start + units_per_call], rng_state)
        work = (
            _PARAMS.setup_work
            + len(state.slot_penalties)
            + len(displaced) * estimate_insertion_work(int(is_in_section.sum()), len(groups))
        )

        def get_unit_groups() -> Ints:
            return np.where(is_in_section, groups[state.unit_groups], unit_groups)

        formulas = None
        if self._formula_factory:
            formulas = self._formula_factory.create_penalties(
                groups, get_unit_groups(), arrays.conflict_penalty
            )
        for _ in range(math.ceil(work_limit / _PARAMS.work_per_call)):
            raise_if_stopped()
            work += run_exchanges(arrays, state, formulas, rng_state, min(work_limit, _PARAMS.work_per_call))
            if not state.penalties.any():
                break
        return PackingResult(get_unit_groups(), not state.penalties.any(), work)

    def _build_arrays(
        self, capacities: Capacities, groups: Ints, is_assigned: Bools, slot_count: int, rng_state: Words
    ) -> PackingArrays:
        rng = create_generator(rng_state)
        lower, upper = capacities.tighten_bounds(groups, capacities.sum_loads(is_assigned))
        return PackingArrays(
            loads=capacities.loads,
            load_indices=capacities.load_indices.take(groups, axis=1),
            shared_row_count=capacities.shared_row_count,
            row_weights=capacities.row_weights,
            lower=lower,
            upper=upper,
            conflicts=self._conflicts,
            conflict_penalty=float(rng.choice(_PARAMS.conflict_penalties)),
            base_penalty=float(rng.choice(_PARAMS.base_penalties)),
            max_tenure=int(rng.choice(_PARAMS.max_tenures)),
            window_group_count=min(max(_PARAMS.exchanges_per_step // slot_count**2, 2), len(groups)),
        )

    def _create_state(self, arrays: PackingArrays, unit_groups: Ints, slot_count: int) -> PackingState:
        group_count = arrays.lower.shape[1]
        total_slots = group_count * slot_count
        slot_loads, slot_lower, slot_upper = np.zeros((3, arrays.shared_row_count, total_slots))
        return PackingState(
            unit_groups=unit_groups,
            members=np.empty((group_count, len(unit_groups)), np.int32),
            sizes=np.zeros(group_count, np.int64),
            totals=np.zeros(arrays.lower.shape),
            conflict_counts=np.zeros(group_count, np.int64),
            formula_penalties=np.zeros(group_count),
            penalties=np.zeros(group_count),
            tabu_until=np.append(self.model.unit_pins >= 0, False) * _PINNED_TABU_STEP,
            slot_units=np.zeros((total_slots, 2), np.int32),
            slot_loads=slot_loads,
            slot_lower=slot_lower,
            slot_upper=slot_upper,
            slot_penalties=np.zeros(total_slots),
            delta_bounds=np.zeros(total_slots),
            step_count=np.zeros(1, np.int64),
        )


def estimate_insertion_work(unit_count: int, group_count: int) -> int:
    """Return the work of inserting one unit, which tries each group and then sums the loads of one."""
    return group_count + unit_count // group_count // _PARAMS.loads_per_evaluation


def _choose_slot_count(mean_size: float) -> int:
    """Return the number of subsets of up to two units in a group of `mean_size`, within the limits."""
    size = math.ceil(mean_size)
    return min(max(1 + size * (size + 1) // 2, _PARAMS.min_slots), _PARAMS.max_slots)
