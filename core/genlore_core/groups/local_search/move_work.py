"""The time that the formula evaluator takes for a move, estimated from the problem's structure.

It is in the units of work by which improvement operators are scheduled, about 30 ns each.
"""

from dataclasses import dataclass
from typing import NamedTuple

from genlore_core.groups.local_search.evaluator_factory import EvaluatorFactory


@dataclass(frozen=True)
class MoveWorkParams:
    """The work of each part of evaluating a move, and of applying one.

    Attributes:
        base: Sampling a move and testing its delta.
        instruction: One instruction of the group program.
        accumulator: One accumulator's new values.
        partner: One sparse partner of an average item, one member of a group that counts co-occurrences, or
            one round that counts visits.
        request: One request of an average item.
        market: The lookups in one market of `stable`.
        choice: One choice of an average item in a market.
        applicant: One applicant of an average group in a market.
        cache_miss: A lookup in a pair matrix with more than `cached_cells` cells.
        cached_cells: See `cache_miss`.
        apply_factor: Applying a move costs this many evaluations, plus the following.
        apply_cell: For each item of a pair matrix, and each group of a maximum.
    """

    base: float = 1.0
    instruction: float = 0.02
    accumulator: float = 0.05
    partner: float = 0.2
    request: float = 1.0
    market: float = 4.0
    choice: float = 0.2
    applicant: float = 0.002
    cache_miss: float = 3.0
    cached_cells: int = 500_000
    apply_factor: float = 2.0
    apply_cell: float = 0.08


_PARAMS = MoveWorkParams()


class MoveWork(NamedTuple):
    evaluation: float
    application: float


def estimate_move_work(factory: EvaluatorFactory) -> MoveWork:
    model, data = factory.model, factory.model.data
    partner_count = len(data.sparse_pairs.entries) / data.item_count
    partner_count += len(model.cooccurrences) * data.item_count / data.group_count
    partner_count += len(model.visit_counts) * model.structure.round_count
    evaluation = (
        _PARAMS.base
        + _PARAMS.instruction * len(factory.group_program.code)
        + _PARAMS.accumulator * len(model.accumulators)
        + _PARAMS.partner * partner_count
        + _PARAMS.request * len(data.requests.entries) / data.item_count
        + _PARAMS.cache_miss * len(data.dense_pairs) * (data.item_count**2 > _PARAMS.cached_cells)
    )
    for market in model.markets:
        entry_count = len(market.cells) / len(market.applicants)
        evaluation += _PARAMS.market + _PARAMS.choice * entry_count / data.item_count
        evaluation += _PARAMS.applicant * entry_count / data.group_count
    maximum_count = len(factory.aggregates) - factory.sum_count
    cell_count = len(data.dense_pairs) * data.item_count + maximum_count * data.group_count
    return MoveWork(evaluation, _PARAMS.apply_factor * evaluation + _PARAMS.apply_cell * cell_count)
