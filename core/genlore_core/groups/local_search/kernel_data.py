"""The records that the kernels read and write.

Index arrays are unsigned, so that numba omits its check for negative indices.
"""

from typing import NamedTuple

from genlore_core.kernels.arrays import Array, Bools, Floats, Ints

BATCH_SIZE = 32
"""Moves evaluated at once. Move m uses lane m for its source group and `BATCH_SIZE + m` for its target."""
LANE_COUNT = 2 * BATCH_SIZE
NO_GROUP = 2**32 - 1
UNREACHABLE_COUNT = 2**30
"""The required count of an item that has no requests, so that it never counts as satisfied."""
ROOM_CUTOFF = -1
"""In a market, the cutoff of a group that has room. It is below every priority."""
TOP_PRIORITY = 2**31 - 1
"""In a market, the priority of a pinned item, and the cutoff of a group that admits nobody."""
HISTOGRAM_BIN_COUNT = 1024
"""A delta's bin is the top bits of its float32 representation, which gives four bins per power of two."""


class CsrArrays(NamedTuple):
    """Sparse tables in CSR format. Row i of table t is `entries[starts[t, i]:starts[t, i + 1]]`."""

    starts: Ints
    entries: Ints
    values: Floats


class AccumulatorOffsets(NamedTuple):
    """The index of the first accumulator of each type. The group size and the column sums precede them."""

    dense_pairs: int
    sparse_pairs: int
    labels: int
    requests: int
    preferences: int
    group_columns: int
    end: int


class ProblemData(NamedTuple):
    """The immutable problem arrays. Item `item_count` is the sentinel, with no values and no partners."""

    item_count: int
    group_count: int
    """Groups per round, including the group of unassigned items."""
    unassigned_group: int
    """The index of the group of unassigned items, or -1."""
    item_sections: Ints
    section_starts: Ints
    """The first group of each section, and then the number of groups that are in a section."""
    offsets: AccumulatorOffsets
    movable_indices: Ints
    """The item-round indices that are not pinned."""
    is_pinned: Bools
    member_offsets: Ints
    group_columns: Floats
    item_columns: Floats
    dense_pairs: Floats
    sparse_pairs: CsrArrays
    labels: Ints
    """For each label table and item: its index in a row of `SolutionState.label_counts`, or -1."""
    requests: CsrArrays
    """The partners that each item requests."""
    requesters: CsrArrays
    """The transpose of `requests`. A value is the requester's weight."""
    required_counts: Ints
    """For each request table and item: how many of its requested partners must be in its group."""
    request_weights: Floats
    """For each request table and item: what it counts for when it is satisfied."""
    preferences: CsrArrays
    """For each item-round index: groups, and the value of being in each."""
    cooccurrence_costs: Floats
    """For each table: the cost of a pair of items, by the number of rounds in which they share a group."""
    visit_tables: Bools
    """For each count of repeated visits: whether it covers the group of unassigned items, or the others."""
    candidate_partners: CsrArrays
    """For each item: the items whose groups a guided move may target."""
    candidate_groups: CsrArrays
    """For each item-round index: the groups that a guided move may target."""


class BlockingTracker(NamedTuple):
    """The markets of the `stable` terms, and their state in one solution. See `blocking_pairs.py`.

    Applicants, entries and slots are numbered across the markets. Each market is a table.
    """

    item_count: int
    member_offsets: Ints
    applicants: Ints
    """For each table and item-round index."""
    copies: Ints
    """For each applicant: its item-round indices."""
    unlisted_ranks: Ints
    default_priorities: Ints
    entry_starts: Ints
    """For each applicant: its first entry. Its entries are sorted by group."""
    entry_groups: Ints
    entry_ranks: Ints
    entry_priorities: Ints
    entry_slots: Ints
    slot_starts: Ints
    """For each table and group: its first slot."""
    slot_priorities: Ints
    capacities: Ints
    can_open: Bools
    is_envious: Array
    """For each slot. This field and the later ones belong to the solution."""
    member_priorities: Ints
    """For each table and item-round index: its priority in its own group."""
    min_priorities: Ints
    first_slots: Ints
    """For each table and group: the first slot above its cutoff."""
    counts: Floats


class SolutionState(NamedTuple):
    """One solution and its incrementally maintained tables."""

    group_indices: Ints
    """The group of each item-round index."""
    positions: Ints
    """The position of each item-round index among its group's members."""
    members: Ints
    """Group g's items are `members[member_offsets[g]:][:sizes[g]]`."""
    sizes: Ints
    min_sizes: Ints
    max_sizes: Ints
    accumulators: Floats
    item_group_weights: Floats
    """For each dense table, group and item: the total weight between the item and the group's members."""
    label_counts: Ints
    request_surplus: Ints
    """For each request table and item-round index: its satisfied requests minus its required count."""
    cooccurrence_counts: Array
    """For each pair of items: the number of rounds in which they share a group."""
    cooccurrence_totals: Floats
    """The cost of each co-occurrence table, and then each count of repeated visits."""
    repeat_counts: Ints
    """For each group: the number of its pairs that share a group again, and of its members' returns."""
    blocking: BlockingTracker | None
    """None without `stable`, so that its kernels are not compiled."""


class MoveBatch(NamedTuple):
    """Candidate moves, and scratch arrays. A move swaps `item`, in `source`, with `other`, in `target`."""

    round_offset: Ints
    """The first item-round index of the move's round."""
    item: Ints
    other: Ints
    source: Ints
    target: Ints
    last_requested: Ints
    """For each request table and item: the most recently evaluated moving item that it requests."""
    last_modified: Ints
    """For each group: the index of the last batch that changed it."""
    violated_groups: Ints
    cursor: Ints
    """The item-round index and the neighbour at which an exhaustive scan resumes."""
    delta_histogram: Ints
    """Counts of worsening moves, by the magnitude of their delta."""
    request_bonuses: Floats
    """For each request table and item: what annealing gains, beyond fitness, by satisfying its request."""
    bonus_deltas: Floats
    """For each move: the change in the total bonus of the satisfied requests."""


class PoolEvaluator(NamedTuple):
    """The program that maps one pool's sums, maxima and constants to its values. Empty without `per`.

    A row is an input of the program, in that order, or after those an output. Pools are numbered from 1
    in each row, since rows may pool by different columns. Pool 0 holds the groups that are in no pool.
    """

    code: Ints
    registers: Floats
    outputs: Ints
    pool_counts: Ints
    """For each output: the number of pools."""
    sum_count: int
    pool_indices: Ints
    """For each row and group: its pool."""
    successors: Ints
    """For each sum or maximum, and group: the next group in a circular list of its pool."""
    values: Floats
    """For each row and pool: its current value."""
    group_operands: Floats
    """For each sum or maximum, and group: the group's current value."""
    operand_registers: Ints
    """For each sum or maximum: the register in which the group program leaves the group's value."""
    first_value_register: int
    """The group program's input register for the first output."""
    first_total: int
    """The index in `IncrementalEvaluator.aggregate_values` of the first output's total."""


class IncrementalEvaluator(NamedTuple):
    """Two compiled programs, with their registers and cached outputs.

    The group program maps one group's accumulators to its values. The global program maps the sums and
    maxima of those values to `results`.
    """

    group_code: Ints
    group_registers: Floats
    group_outputs: Ints
    sum_count: int
    """Group outputs below this index are summed."""
    aggregate_count: int
    """Group outputs from `sum_count` up to this index are maximised. Later ones are only stored."""
    global_code: Ints
    global_registers: Floats
    global_outputs: Ints
    pass_count: int
    """More than 1 if the group program reads aggregates."""
    is_separable: bool
    """Whether moves on disjoint groups leave each other's deltas unchanged."""
    group_values: Floats
    """Each group's outputs of the group program."""
    aggregate_values: Floats
    """The aggregates, followed by the co-occurrence totals, the totals over pools and the blocking pairs."""
    top_groups: Ints
    """For each maximised output: the three groups with the highest values."""
    results: Floats
    pools: PoolEvaluator | None
    """None without `per`, so that the kernels for pools are not compiled."""
