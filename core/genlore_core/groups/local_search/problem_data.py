"""Building the kernels' arrays from the accumulators that the formulas read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from genlore_core.formula.expr import Expr, list_inputs
from genlore_core.groups.local_search.blocking_tracker import build_blocking_tracker, copy_tracker
from genlore_core.groups.local_search.kernel_data import (
    BATCH_SIZE,
    HISTOGRAM_BIN_COUNT,
    NO_GROUP,
    UNREACHABLE_COUNT,
    AccumulatorOffsets,
    BlockingTracker,
    CsrArrays,
    MoveBatch,
    ProblemData,
    SolutionState,
)
from genlore_core.groups.local_search.solution_state import load_assignment
from genlore_core.groups.matching.market import Market
from genlore_core.groups.model.accumulators import (
    SIZE,
    ColumnSum,
    CooccurrenceCost,
    DistinctLabelCount,
    GroupColumn,
    PairSum,
    PoolTotal,
    PreferenceSum,
    RepeatVisitCount,
    RoundNumber,
    SameLabelPairCount,
    SatisfiedRequestCount,
    get_operand,
)
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.memory import require_memory, track_arrays
from genlore_core.objective.pairs import PairSet

T = TypeVar("T")


@dataclass(frozen=True)
class PairStorageParams:
    """When a pair table is stored as a matrix, and when it serves as a candidate list.

    Attributes:
        small_item_count: A problem with at most this many items always uses matrices, provided that
            its item-group table has at most `small_cell_count` cells.
        small_cell_count: See `small_item_count`.
        dense_sparsity: A larger problem uses a matrix if that has fewer cells per pair than this.
        max_cell_count: The limit on the cells of that matrix, and of the item-group table.
        candidate_sparsity: A candidate list needs more cells per pair than this. If nearly every item
            is a partner, a guided move is no better than a random one.
    """

    small_item_count: int = 400
    small_cell_count: int = 100_000
    dense_sparsity: int = 50
    max_cell_count: int = 50_000_000
    candidate_sparsity: int = 8


_PARAMS = PairStorageParams()
_BYTES_PER_ENTRY = 100
_BYTES_PER_MATRIX_CELL = 20


def list_nested_inputs(*roots: Expr) -> list[Any]:
    """List the inputs of `roots`, including the inputs of any aggregates among them."""
    keys = dict.fromkeys(list_inputs(*roots))
    inner = [operand for key in keys if (operand := get_operand(key))]
    return list(keys | dict.fromkeys(list_nested_inputs(*inner) if inner else ()))


@dataclass(frozen=True)
class KernelModel:
    """The problem data, with the keys of its accumulators and co-occurrence totals in storage order."""

    structure: GroupStructure
    data: ProblemData
    accumulators: Sequence[Any]
    cooccurrences: Sequence[CooccurrenceCost]
    visit_counts: Sequence[RepeatVisitCount]
    has_group_specific_terms: bool
    """Whether an expression tells a section's groups apart: by columns, pools, preferences or visits."""
    markets: Sequence[Market]
    blocking: BlockingTracker | None

    @property
    def cross_round_totals(self) -> list[CooccurrenceCost | RepeatVisitCount]:
        """The keys of `SolutionState.cooccurrence_totals`."""
        return [*self.cooccurrences, *self.visit_counts]

    def create_state(self) -> SolutionState:
        data, item_round_count = self.data, self.structure.round_count * self.structure.item_count
        group_count, padded_item_count = self.structure.round_count * data.group_count, data.item_count + 1
        state = SolutionState(
            group_indices=np.zeros(item_round_count, np.uint32),
            positions=np.zeros(item_round_count, np.uint32),
            members=np.zeros(data.member_offsets[-1], np.uint32),
            sizes=np.zeros(group_count, np.uint32),
            min_sizes=np.zeros(group_count, np.uint32),
            max_sizes=np.zeros(group_count, np.uint32),
            accumulators=np.zeros((group_count, data.offsets.end)),
            item_group_weights=np.zeros((len(data.dense_pairs), group_count, padded_item_count)),
            label_counts=np.zeros((group_count, data.labels.max(initial=-1) + 1), np.int32),
            request_surplus=np.zeros((len(data.required_counts), item_round_count), np.int32),
            cooccurrence_counts=np.zeros(
                (padded_item_count, padded_item_count) if self.cooccurrences else (0, 0), np.uint8
            ),
            cooccurrence_totals=np.zeros(len(self.cross_round_totals)),
            repeat_counts=np.zeros(group_count, np.int32),
            blocking=self.blocking and copy_tracker(self.blocking),
        )
        return track_arrays(state, "the search's workspace")

    def create_batch(self) -> MoveBatch:
        group_count = self.structure.round_count * self.data.group_count
        round_offset, item, other, source, target = np.zeros((5, BATCH_SIZE + 1), np.uint32)
        return MoveBatch(
            *(round_offset, item, other, source, target),
            last_requested=np.full(self.data.required_counts.shape, NO_GROUP, np.uint32),
            last_modified=np.zeros(group_count, np.int64),
            violated_groups=np.zeros(group_count + 1, np.uint32),
            cursor=np.zeros(2, np.int64),
            delta_histogram=np.zeros(HISTOGRAM_BIN_COUNT, np.int64),
            request_bonuses=np.zeros(self.data.required_counts.shape),
            bonus_deltas=np.zeros(BATCH_SIZE),
        )

    def load_state(self, state: SolutionState, assignment: Ints) -> None:
        """Reset `state` to `assignment`."""
        structure, capacities = self.structure, np.diff(self.data.member_offsets[: self.data.group_count + 1])
        for round_assignment in assignment:
            sizes = np.bincount(round_assignment, minlength=len(capacities))
            if np.count_nonzero(sizes > capacities):  # the kernels do not check bounds
                raise AssertionError(f"group sizes {sizes} exceed the allocated capacities {capacities}")
        load_assignment(self.data, state, np.ascontiguousarray(assignment, np.int32))
        # Without optional groups, all rounds have the bounds of the first.
        rounds = assignment if structure.is_optional.any() else assignment[:1]
        bounds = [structure.get_size_bounds(structure.find_open_groups(groups)) for groups in rounds]
        for table, values in zip((state.min_sizes, state.max_sizes), zip(*bounds, strict=True), strict=True):
            table.reshape(structure.round_count, -1)[:] = values

    def get_assignment(self, state: SolutionState) -> Ints:
        assignment = state.group_indices.reshape(self.structure.round_count, -1)
        return (assignment % np.uint32(self.data.group_count) if len(assignment) > 1 else assignment).astype(
            np.int32
        )


def build_kernel_model(
    structure: GroupStructure,
    exprs: Iterable[Expr],
    pins: Ints,
    candidates: Sequence[object],
    capacities: Ints,
) -> KernelModel:
    """Lay out the accumulators that `exprs` read.

    Args:
        structure: The groups and their size bounds.
        exprs: Every expression that will be evaluated.
        pins: Each item's required group index, or -1.
        candidates: The pair sets and preferences that guide move sampling.
        capacities: The maximum number of members that each group can ever have.
    """
    keys, item_count = list_nested_inputs(*exprs), structure.item_count

    def filter_keys(value_type: type[T], all_keys: Iterable[object] = keys) -> list[T]:
        return [key for key in all_keys if isinstance(key, value_type)]

    sums = filter_keys(ColumnSum)
    group_columns = filter_keys(GroupColumn)
    group_constants: list[GroupColumn | RoundNumber] = [*group_columns, *filter_keys(RoundNumber)]
    requests = filter_keys(SatisfiedRequestCount)
    preferences = filter_keys(PreferenceSum)
    dense_pairs = [key for key in filter_keys(PairSum) if _is_dense(key.pairs, structure)]
    sparse_pairs = [key for key in filter_keys(PairSum) if key not in dense_pairs]
    labels = list(
        dict.fromkeys(
            [
                *(k.labels for k in filter_keys(SameLabelPairCount)),
                *(k.labels for k in filter_keys(DistinctLabelCount)),
            ]
        )
    )
    label_keys = [
        value_type(label) for label in labels for value_type in (SameLabelPairCount, DistinctLabelCount)
    ]
    blocks: list[list[Any]] = [
        [SIZE.value, *sums],
        dense_pairs,
        sparse_pairs,
        label_keys,
        requests,
        preferences,
        group_constants,
    ]
    require_memory(_estimate_table_bytes(keys, len(dense_pairs), item_count), "the terms' tables")
    label_offsets = np.cumsum([0, *(label.count for label in labels)])
    codes = [
        np.where(label.codes < 0, -1, label.codes + offset)
        for label, offset in zip(labels, label_offsets, strict=False)
    ]
    cooccurrences, visit_counts = filter_keys(CooccurrenceCost), filter_keys(RepeatVisitCount)
    candidate_tables = [
        pairs
        for pairs in filter_keys(PairSet, candidates)
        if _PARAMS.candidate_sparsity * len(pairs) < item_count**2
    ]
    candidate_partners = structure.select_possible_pairs(PairSet.from_union(item_count, candidate_tables))
    candidate_groups = [_select_own_groups(key, structure) for key in filter_keys(PreferenceSum, candidates)]
    data = ProblemData(
        item_count=item_count,
        group_count=structure.extended_group_count,
        unassigned_group=structure.group_count if structure.has_unassigned_group else -1,
        item_sections=structure.item_sections,
        section_starts=structure.section_starts,
        offsets=AccumulatorOffsets(*np.cumsum([len(block) for block in blocks]).tolist()),
        movable_indices=np.flatnonzero(np.tile(pins < 0, structure.round_count)).astype(np.uint32),
        is_pinned=np.append(pins >= 0, False),
        member_offsets=np.append(0, np.cumsum(np.tile(capacities, structure.round_count))).astype(np.uint32),
        group_columns=_stack_with_sentinel(
            [tabulate_group_constant(key, structure) for key in group_constants],
            structure.round_count * structure.extended_group_count,
            0,
            np.float64,
        )[:, :-1].T.copy(),
        item_columns=_stack_with_sentinel(
            [np.ones(item_count), *(key.values for key in sums)], item_count, 0, np.float64
        ).T.copy(),
        dense_pairs=np.array([_build_weight_matrix(key.pairs) for key in dense_pairs]).reshape(
            len(dense_pairs), item_count + 1, item_count + 1
        ),
        sparse_pairs=_build_pair_csr([key.pairs.symmetric for key in sparse_pairs], item_count),
        labels=_stack_with_sentinel(codes, item_count, -1, np.int32),
        requests=_build_pair_csr([key.requests for key in requests], item_count),
        requesters=_build_csr(
            [(key.requests.second, key.requests.first, key.weights[key.requests.first]) for key in requests],
            item_count,
        ),
        required_counts=_stack_with_sentinel(
            [np.where(key.required_count, key.required_count, UNREACHABLE_COUNT) for key in requests],
            item_count,
            UNREACHABLE_COUNT,
            np.int32,
        ),
        request_weights=_stack_with_sentinel([key.weights for key in requests], item_count, 0, np.float64),
        preferences=_build_preference_csr([[_sort_preferences(key)] for key in preferences], structure),
        cooccurrence_costs=np.array([key.costs for key in cooccurrences]).reshape(
            len(cooccurrences), structure.round_count + 2
        ),
        visit_tables=np.array([key.is_unassigned for key in visit_counts], np.bool_),
        candidate_partners=_build_pair_csr(
            [candidate_partners.select_pairs(candidate_partners.weight > 0).unweighted.symmetric], item_count
        ),
        candidate_groups=_build_preference_csr([candidate_groups], structure),
    )
    markets = filter_keys(Market)
    has_group_specific_terms = bool(
        any(not _is_section_constant(key, structure) for key in group_columns)
        or preferences
        or visit_counts
        or markets
        or filter_keys(PoolTotal)
        or (structure.is_split and structure.has_unassigned_group)
    )
    track_arrays((data.dense_pairs.base, data), "the terms' tables")
    accumulators = [key for block in blocks for key in block]
    blocking = build_blocking_tracker(markets, data.member_offsets)
    return KernelModel(
        structure,
        data,
        accumulators,
        cooccurrences,
        visit_counts,
        has_group_specific_terms,
        markets,
        blocking,
    )


def _is_section_constant(key: GroupColumn, structure: GroupStructure) -> bool:
    first_groups = structure.section_starts[structure.group_sections]
    return structure.is_split and bool((key.values == key.values[first_groups]).all())


def _select_own_groups(key: PreferenceSum, structure: GroupStructure) -> PreferenceSum:
    """Keep the entries whose item can join their group."""
    if not structure.is_split:
        return key
    is_kept = structure.can_join(key.item_round_indices % structure.item_count, key.group_indices)
    return PreferenceSum(key.item_round_indices[is_kept], key.group_indices[is_kept], key.values[is_kept])


def tabulate_group_constant(key: GroupColumn | RoundNumber, structure: GroupStructure) -> Floats:
    """Return the value of `key` for each group of each round."""
    if isinstance(key, GroupColumn):
        return np.tile(key.values, structure.round_count)
    return np.repeat(np.arange(1.0, structure.round_count + 1), structure.extended_group_count)


def _sort_preferences(key: PreferenceSum) -> PreferenceSum:
    """Sort the entries by item and group, and merge duplicates, for `get_preference_value`."""
    stride = int(key.group_indices.max(initial=0)) + 1
    cells = key.item_round_indices.astype(np.int64) * stride + key.group_indices
    if (cells[1:] > cells[:-1]).all():
        return key
    cells, inverse = np.unique(cells, return_inverse=True)
    return PreferenceSum(*np.divmod(cells, stride), np.bincount(inverse, key.values).astype(np.float64))


def _estimate_table_bytes(keys: Sequence[object], matrix_count: int, item_count: int) -> int:
    """Return the peak memory of laying out the pairs and preferences among `keys`."""
    entry_count = sum(
        2 * len(key.pairs) if isinstance(key, PairSum) else len(key.values)
        for key in keys
        if isinstance(key, PairSum | PreferenceSum)
    )
    return _BYTES_PER_ENTRY * entry_count + _BYTES_PER_MATRIX_CELL * matrix_count * item_count**2


def _is_dense(pairs: PairSet, structure: GroupStructure) -> bool:
    """Return whether to use a matrix, with which evaluating a move is O(1) and applying it O(items)."""
    matrix_cells = structure.item_count**2
    item_group_cells = structure.round_count * structure.extended_group_count * structure.item_count
    if structure.item_count <= _PARAMS.small_item_count and item_group_cells <= _PARAMS.small_cell_count:
        return True
    has_many_pairs = _PARAMS.dense_sparsity * len(pairs) > matrix_cells
    return has_many_pairs and max(matrix_cells, item_group_cells) < _PARAMS.max_cell_count


def _build_weight_matrix(pairs: PairSet) -> Floats:
    weights = np.zeros((pairs.item_count + 1, pairs.item_count + 1))
    weights[pairs.first, pairs.second] = pairs.weight
    return weights + weights.T


def _stack_with_sentinel(arrays: Sequence[Any], length: int, sentinel_value: int, value_type: type) -> Any:
    table: Any = np.full((len(arrays), length + 1), sentinel_value, value_type)
    for index, row in enumerate(arrays):
        table[index, :length] = row
    return table


def _build_pair_csr(tables: Sequence[PairSet], item_count: int) -> CsrArrays:
    return _build_csr([(pairs.first, pairs.second, pairs.weight) for pairs in tables], item_count)


def _build_preference_csr(tables: Sequence[Sequence[PreferenceSum]], structure: GroupStructure) -> CsrArrays:
    def concatenate_entries(preferences: Sequence[PreferenceSum]) -> tuple[Ints, Ints, Floats]:
        empty = np.empty(0, np.int64)
        columns = zip(
            *((key.item_round_indices, key.group_indices, key.values) for key in preferences),
            (empty, empty, empty),
            strict=True,
        )
        indices, groups, values = map(np.concatenate, columns)
        return indices, indices // structure.item_count * structure.extended_group_count + groups, values

    return _build_csr([*map(concatenate_entries, tables)], structure.round_count * structure.item_count)


def _build_csr(tables: Sequence[tuple[Ints, Ints, Floats]], row_count: int) -> CsrArrays:
    starts, entries, values, offset = np.zeros((len(tables), row_count + 2), np.uint32), [], [], 0
    for index, (row_indices, entry, value) in enumerate(tables):
        order = np.argsort(row_indices, kind="stable")
        starts[index] = offset + np.searchsorted(row_indices[order], np.arange(row_count + 2))
        entries.append(entry[order])
        values.append(value[order])
        offset += len(order)
    return CsrArrays(starts, np.concatenate([[], *entries]).astype(np.uint32), np.concatenate([[], *values]))
